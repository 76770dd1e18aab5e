"""Writes TFLite metadata."""

import io
import zipfile

import model_file as m
import numpy as np

AXIS_LABELS, VALUE_LABELS = 2, 3


def metadata(mean=(0,), std=(1,), kind=AXIS_LABELS, files=(), inputs=1):
    """The slots are those of src/formats/tflite/metadata.fbs."""
    unknown = {0: np.uint8(3), 1: {}}
    normalization = {0: np.uint8(1), 1: {0: np.float32(mean), 1: np.float32(std)}}
    output = {6: [{0: name, 2: np.int8(kind)} for name in files]}
    subgraph = {2: [{4: [unknown, normalization]}] * inputs, 3: [output]}
    return m.flatbuffer({3: [subgraph]}, b"M001")


def labelled(subgraph, labels):
    content = io.BytesIO(m.encode(subgraph, metadata=metadata(files=["labels.txt"])))
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("labels.txt", "\n".join(labels))
    return content.getvalue()
