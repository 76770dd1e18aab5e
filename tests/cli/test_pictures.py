import struct
import zlib
from pathlib import Path

import model_file as m
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)


def feed(cli, subgraph, *options, name="x.png"):
    if not Path(name).exists():
        Image.fromarray(PIXELS).save(name)
    return cli.run(cli.model(subgraph), "--input", name, *options)


def test_the_demo_names_its_picture(cli):
    demo = cli.root / "examples/demo"
    options = ["--input", demo / "picture.png", "--labels", demo / "labels.txt"]
    lines = cli.output("run", demo / "model.tflite", *options).splitlines()
    assert len(lines) == 5 and lines[0].startswith("Ankle boot")


@pytest.mark.parametrize(
    ("dtype", "options", "expected"),
    [
        ("uint8", "", PIXELS),
        ("int8", "", PIXELS - 128.0),
        ("float32", "--std 255", PIXELS / 255),
        ("float32", "--mean 127.5 --std 127.5", PIXELS / 127.5 - 1),
        ("float32", "--mean -1,2,3 --std 4,5,6", (PIXELS - np.array([-1, 2, 3])) / [4, 5, 6]),
        ("int8", "--mean 100", np.clip((PIXELS - 100.0) * 2 + 3, -128, 127)),
    ],
)
def test_pixels_are_scaled(cli, dtype, options, expected):
    model = m.identity([1, 6, 8, 3], dtype, quantization=None if dtype == "float32" else (0.5, 3))
    np.testing.assert_allclose(feed(cli, model, *options.split())[0], expected, atol=1e-5)


def test_fits_channels_first_grey_and_open_sizes(cli):
    assert (feed(cli, m.identity([1, 3, 6, 8], "uint8"))[0] == PIXELS.transpose(2, 0, 1)).all()
    grey = np.asarray(Image.fromarray(PIXELS).convert("L"))
    np.testing.assert_allclose(feed(cli, m.identity([1, 6, 8], "uint8"))[0] * 1.0, grey, atol=2)
    open_sizes = m.identity([1, 1, 1, 3], "uint8", shape_signature=[-1, -1, -1, 3])
    assert (feed(cli, open_sizes)[0] == PIXELS).all()


@pytest.mark.parametrize("size", [(3, 4), (12, 16)])
def test_resizes_as_pillow_does_away_from_the_edges(cli, size):
    expected = np.asarray(Image.fromarray(PIXELS).resize(size[::-1], Image.BILINEAR), float)
    actual = feed(cli, m.identity([1, *size, 3], "uint8"))[0]
    np.testing.assert_allclose(actual[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright(cli, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PIXELS).save("x.jpg", exif=exif, quality=100, subsampling=0)
    upright = np.asarray(ImageOps.exif_transpose(Image.open("x.jpg")), float)
    actual = feed(cli, m.identity([1, *upright.shape], "uint8"), name="x.jpg")[0]
    np.testing.assert_allclose(actual, upright, atol=3)


def test_a_picture_that_cannot_be_used_is_named(cli):
    command = ["run", cli.model(m.identity([1, 6, 8, 3])), "--input", "x.png"]
    Image.fromarray(PIXELS).save("x.png")
    whole = Path("x.png").read_bytes()
    assert "one for each of 3 channels" in cli.error(*command, "--mean", "1,2")
    assert "does not fit shape [1,640]" in cli.error(*command, "--shape", "1,640")
    Path("x.png").write_bytes(whole[:60])
    assert "x.png, for input 0 'x': the picture is damaged" in cli.error(*command)
    header = whole[12:16] + struct.pack(">II", 15000, 15000) + whole[24:29]
    Path("x.png").write_bytes(
        whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    )
    assert "15000x15000 pixels are outside the limits" in cli.error(*command)


def classify(cli, labels):
    Path("labels.txt").write_bytes(labels)
    model = cli.model(m.identity([1, 3], "int8", quantization=(0.25, -1)))
    return ["run", model, *cli.inputs(np.int8([[0, 2, 0]])), "--labels", "labels.txt"]


@pytest.mark.parametrize(
    "labels",
    [
        "cat\nsea dog\ncafé",
        "\ufeffcat\r\nsea dog\r\ncafé\r\n\r\n",
        "cat\rsea dog\rcafé\r",
        "\ncat \n\n\tsea dog\n\ncafé\n",
    ],
)
def test_labels_are_read_as_people_save_them(cli, labels):
    lines = cli.output(*classify(cli, labels.encode())).splitlines()
    expected = ["sea dog 0.7500 class 1", "cat 0.2500 class 0", "café 0.2500 class 2"]
    assert [" ".join(line.split()) for line in lines] == expected


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (b"cat\ndog\n", "labels.txt has 2 labels"),
        (b"", "labels.txt is empty"),
        ("a\nb\nc".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_labels_that_do_not_fit_are_refused(cli, labels, message):
    assert message in cli.error(*classify(cli, labels))


def png(array):
    """Pillow cannot write 16-bit colour."""
    height, width, channels = array.shape
    kind = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    header = struct.pack(">IIBBBBB", width, height, 8 * array.itemsize, kind, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(f">u{array.itemsize}").tobytes() for row in array)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows, 0), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def test_the_range_of_a_float_input_is_asked_for_and_never_guessed(cli):
    Image.fromarray(PIXELS).save("x.png")
    symmetric = m.identity([1, 6, 8, 3], "int16", quantization=(1 / 32767, 0))
    for model in (m.identity([1, 6, 8, 3]), symmetric):
        assert "--mean 0 --std 255 for 0 to 1" in cli.error(
            "run", cli.model(model), "--input", "x.png"
        )


@pytest.mark.parametrize(("dtype", "scale"), [("int16", 255 / 32767), ("int8", 255 / 127)])
def test_a_symmetric_input_that_reaches_255_gets_the_pixels(cli, dtype, scale):
    values = feed(cli, m.identity([1, 6, 8, 3], dtype, quantization=(scale, 0)))[0]
    np.testing.assert_allclose(values * scale, PIXELS, atol=scale * 0.51)


@pytest.mark.parametrize("channels", [1, 3])
def test_all_16_bits_arrive(cli, channels):
    deep = np.random.default_rng(1).integers(0, 65536, (6, 8, channels), dtype=np.uint16)
    Path("x.png").write_bytes(png(deep))
    values = feed(cli, m.identity([1, 6, 8, channels]), "--std", "255")[0]
    np.testing.assert_allclose(values, deep / 65535, rtol=1e-6)
    assert (feed(cli, m.identity([1, 6, 8, channels], "int32"))[0] == deep).all()


@pytest.mark.parametrize(("ink", "expected"), [(0, [255, 127, 0]), (255, [0, 128, 255])])
def test_ink_shows_on_a_transparent_ground(cli, ink, expected):
    Path("x.png").write_bytes(png(np.uint8([[[ink] * 3 + [alpha] for alpha in (0, 128, 255)]])))
    assert feed(cli, m.identity([1, 1, 3, 1], "uint8")).ravel().tolist() == expected


def test_orientation_is_found_in_a_png_and_after_a_comment(cli):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for name in ("x.png", "x.jpg"):
        Image.fromarray(PIXELS).save(name, exif=exif)
    whole = Path("x.jpg").read_bytes()
    Path("x.jpg").write_bytes(whole[:2] + b"\xff\xfe\x00\x04hi" + whole[2:])
    for name in ("x.png", "x.jpg"):
        upright = np.rot90(np.asarray(Image.open(name), float), -1)
        actual = feed(cli, m.identity([1, 8, 6, 3], "uint8"), name=name)[0]
        np.testing.assert_allclose(actual, upright, atol=1)


@pytest.mark.parametrize(
    ("mode", "name"), [("CMYK", "x.jpg"), ("L", "x.jpg"), ("P", "x.png"), ("1", "x.png")]
)
def test_other_colour_modes_become_rgb(cli, mode, name):
    Image.fromarray(PIXELS).convert(mode).save(name)
    expected = np.asarray(Image.open(name).convert("RGB"), float)
    actual = feed(cli, m.identity([1, 6, 8, 3], "uint8"), name=name)[0]
    np.testing.assert_allclose(actual, expected, atol=1)


def test_damage_inside_the_pixels_is_refused(cli):
    large = np.random.default_rng(2).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    Image.fromarray(large).save("x.jpg")
    jpeg, flipped = Path("x.jpg").read_bytes(), bytearray(png(large))
    flipped[200] ^= 1
    model = cli.model(m.identity([1, 64, 64, 3], "uint8"))
    for content in (jpeg[:1500], jpeg[:1500] + jpeg[-2:], flipped, png(large)[:-12]):
        Path("x.jpg").write_bytes(content)
        assert "the picture is damaged" in cli.error("run", model, "--input", "x.jpg")
