import zipfile

import model_file as m
import numpy as np
import pytest
from metadata_file import VALUE_LABELS, metadata
from PIL import Image

PIXEL = np.array([10, 200, 60])
LABELS = {"labels.txt": "red\ngreen\nblue\n", "fr.txt": "rouge\nvert\nbleu\n"}


def command(cli, description, packed=LABELS, shape=(1, 1, 1, 3), **tensor):
    """Runs a picture of one colour through a model that changes nothing."""
    model = cli.model(m.identity(list(shape), **tensor), metadata=description)
    with zipfile.ZipFile(model, "a") as archive:
        for name, text in packed.items():
            archive.writestr(name, text)
    Image.new("RGB", (1, 1), tuple(PIXEL)).save("x.png")
    return [model, "--input", "x.png"]


@pytest.mark.parametrize(
    ("options", "tensor", "expected"),
    [
        ("", {}, (PIXEL - [10, 20, 30]) / 2),
        ("--mean 0", {}, PIXEL / 2),
        ("--mean 1 --std 4", {}, (PIXEL - 1) / 4),
        ("", {"dtype": "int8", "quantization": (5, -3)}, [-3, 15, 0]),
        ("", {"dtype": "uint8"}, PIXEL),
    ],
)
def test_a_picture_is_normalized_as_the_model_says(cli, options, tensor, expected):
    arguments = command(cli, metadata([10, 20, 30], [2]), **tensor)
    np.testing.assert_allclose(cli.run(*arguments, *options.split()).ravel(), expected)


def test_the_first_packed_labels_are_used_unless_others_are_given(cli, tmp_path):
    arguments = command(cli, metadata(files=LABELS))
    assert cli.output("run", *arguments).split()[::4] == ["green", "blue", "red"]
    (tmp_path / "own.txt").write_text("r\ng\nb\n")
    assert cli.output("run", *arguments, "--labels", "own.txt").split()[::4] == ["g", "b", "r"]


def test_values_are_named(cli):
    arguments = command(cli, metadata([8, 200, 0], kind=VALUE_LABELS, files=LABELS))
    assert cli.json("run", *arguments)["outputs"][0]["labels"] == ["blue", "red", "60"]
    assert "blue, red, 60" in cli.output("run", *arguments)


def test_a_map_of_classes_is_not_listed(cli):
    arguments = command(cli, metadata(files=LABELS), shape=(1, 4, 4, 3))
    assert cli.output("run", *arguments).count("\n") == 1


@pytest.mark.parametrize(
    ("description", "packed", "cause"),
    [
        (metadata()[:40], LABELS, "damaged"),
        (b"", LABELS, "damaged"),
        (metadata(std=[0]), LABELS, "std of 0"),
        (metadata(inputs=2), LABELS, "describes 2 inputs"),
        (metadata(files=["gone.txt"]), LABELS, "gone.txt is not packed"),
        (metadata(files=["two.txt"]), {"two.txt": "a\nb\n"}, "do not fit output 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_metadata_is_named_and_not_used(cli, description, packed, cause):
    done = cli.start("run", *command(cli, description, packed, dtype="uint8"))
    assert (done.returncode, done.stderr.count("\n")) == (0, 1)
    assert "warning" in done.stderr and cause in done.stderr
    assert done.stdout.startswith("output 0 'x'")
