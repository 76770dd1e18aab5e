import json
import zipfile
from pathlib import Path

import model_file as m
import pytest

MANIFEST = "metadata/MANIFEST"
NEG = m.encode(m.unary(m.NEG))
CHAIN = {
    "models": ["a.tflite", "b.circle"],
    "pkg-inputs": ["0:0:0"],
    "pkg-outputs": ["1:0:0"],
    "model-connect": [{"from": "0:0:0", "to": ["1:0:0"]}],
}


def folder(manifest, **models):
    text = manifest if isinstance(manifest, bytes) else json.dumps(manifest).encode()
    files = {"a.tflite": models.get("a", NEG), "b.circle": models.get("b", NEG), MANIFEST: text}
    Path("package/metadata").mkdir(parents=True)
    for name, contents in files.items():
        Path("package", name).write_bytes(contents)
    return "package"


def archive(prefix="", compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile("package.zip", "w", compression) as file:
        file.writestr(prefix + MANIFEST, '{"models": ["a.tflite"]}')
        file.writestr(prefix + "a.tflite", NEG)
    return "package.zip"


@pytest.mark.parametrize(
    "manifest",
    [
        b'{"major-version": "1", "models": ["a.tflite"], "model-types": ["tflite"]}',
        b'\xef\xbb\xbf{\r\n"major-version": 1, // a note\r\n"models": [".\\\\a.tflite"]\r\n}',
        b'{"models": "a.tflite", "model-types": "TFLite", "configs": ["absent.cfg"]}',
        b'{"models": ["a.tflite", "unused.tflite"]}',
        b'{"note": ",]\\",}", "models": ["a.tflite", /* , */ ], // "\n}',
    ],
)
def test_runs_a_folder(cli, manifest):
    assert cli.run(folder(manifest), *cli.inputs([1, -2])).tolist() == [-1, 2]


@pytest.mark.parametrize("prefix", ["", "./", "top/", "top\\"])
@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_runs_an_archive(cli, prefix, compression):
    assert cli.run(archive(prefix, compression), *cli.inputs([1, -2])).tolist() == [-1, 2]


def test_connections_decide_the_order_and_convert_values(cli):
    backwards = {
        "models": CHAIN["models"],
        "pkg-inputs": ["1:0:0"],
        "pkg-outputs": ["0:0:0"],
        "model-connect": [{"from": "1:0:0", "to": ["0:0:0"]}],
    }
    quantized = m.encode(m.identity([1, 2], "int8", quantization=(0.5, 1)))
    assert cli.run(folder(backwards, a=quantized), *cli.inputs([1, -2])).tolist() == [[-1, 5]]


def test_each_model_keeps_its_own_subgraphs_and_variables(cli):
    second = m.encode(*m.accumulator(100), identifier=b"CIR0")
    package = folder(CHAIN, a=m.encode(*m.accumulator(10)), b=second)
    output = cli.run(package, "--sequence", *cli.inputs([[1, 2], [1, 2]]))
    assert output.tolist() == [[111, 112], [123, 126]]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (b'{"models": ["a.tflite"],\n]', "MANIFEST: it is not valid JSON: parse error at line 2"),
        ('{"models": ["a.tflite"]}'.encode("utf-16"), "save it as UTF-8"),
        ([], "expected an object"),
        ({}, '"models" is missing'),
        ({"models": [1]}, "expected strings"),
        ({"models": ["c.tflite"]}, "'c.tflite', which is not in the package"),
        ({"models": ["a.tflite"], "model-types": ["tvn"]}, "type 'tvn' is not supported"),
        ({"models": ["x/../../model.tflite"]}, "leaves the package"),
        ({"models": ["/model.tflite"]}, "leaves the package"),
        ({"models": ["link.tflite"]}, "a link that leaves the package"),
        ({"models": ["a.tflite"], "configs": ["../../model.tflite"]}, "leaves the package"),
        (CHAIN | {"pkg-inputs": ["0:0"]}, "port '0:0' is malformed"),
        (CHAIN | {"pkg-inputs": ["2:0:0"]}, "names model 2, but there are 2"),
        (CHAIN | {"pkg-outputs": ["1:0:4"]}, "names output 4, but b.circle has 1"),
        (CHAIN | {"pkg-inputs": ["0:0:0", "1:0:0"]}, "input 1:0:0 is fed twice"),
        (CHAIN | {"model-connect": []}, "input 1:0:0 is in neither"),
        (CHAIN | {"model-connect": [{"from": "1:0:0", "to": ["1:0:0"]}]}, "form a cycle"),
    ],
)
def test_a_bad_manifest_names_the_cause(cli, manifest, message):
    package = folder(manifest)
    Path(package, "link.tflite").symlink_to(Path("..", cli.model(m.unary(m.NEG))))
    assert message in cli.error("inspect", package)


def test_a_connection_must_fit(cli):
    package = folder(CHAIN, b=m.encode(m.identity([2], "int32")))
    assert "float32[2], which does not fit input 1:0:0" in cli.error("inspect", package)


def test_a_bad_archive_or_folder_names_the_cause(cli):
    assert "it has no metadata/MANIFEST" in cli.error("inspect", ".")
    path = Path(archive())
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert "zip archive is truncated" in cli.error("inspect", path)
    path.write_bytes(whole.replace(b"TFL3", b"TFL4"))
    assert "a.tflite: it is damaged" in cli.error("inspect", path)
    path.write_bytes(whole.replace(len(NEG).to_bytes(4, "little") * 2, b"\0\1\0\0\0\0\0\x7f"))
    assert "expands past the limit" in cli.error("inspect", path)
