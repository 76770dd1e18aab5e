"""Trains the demo's classifier on Fashion-MNIST, and writes it with its labels and a picture."""

import argparse
import gzip
from pathlib import Path
from typing import Any

import keras
import numpy as np
import numpy.typing as npt
import tensorflow as tf
from PIL import Image

Bytes = npt.NDArray[np.uint8]

LABELS = (
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
)
SIDE = 28
SEED = 2017
EPOCHS = 6
BATCH = 128
CALIBRATION_PICTURES = 200
# What `circlet run` assumes of an int8 input when it is given a picture: pixel - 128.
INPUT_QUANTIZATION = (np.float32(1 / 255), -128)


def read_split(folder: Path, split: str) -> tuple[Bytes, Bytes]:
    """Pictures and labels. An IDX header is a 4-byte tag and 4 bytes for each dimension."""

    def read(name: str, rank: int) -> Bytes:
        data = gzip.decompress((folder / f"{split}-{name}-idx{rank}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=4 + 4 * rank)

    return read("images", 3).reshape(-1, SIDE, SIDE, 1), read("labels", 1)


def train(pictures: npt.NDArray[np.float32], labels: Bytes) -> Any:
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 1)),
            layers.Conv2D(16, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(32, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dropout(0.2),
            layers.Dense(48, activation="relu"),
            layers.Dense(len(LABELS), activation="softmax"),
        ]
    )
    rate = keras.optimizers.schedules.CosineDecay(4e-3, EPOCHS * len(pictures) // BATCH)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
    model.fit(pictures, labels, batch_size=BATCH, epochs=EPOCHS, verbose=2)
    return model


def quantize(model: Any, samples: npt.NDArray[np.float32]) -> bytes:
    spec = tf.TensorSpec((1, SIDE, SIDE, 1), name="picture")
    graph = tf.function(lambda picture: model(picture)).get_concrete_function(spec)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([graph])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample[np.newaxis]] for sample in samples)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def accuracy(flatbuffer: bytes, pictures: Bytes, labels: Bytes) -> float:
    """Of the int8 model, fed as the command line feeds it."""
    interpreter = tf.lite.Interpreter(model_content=flatbuffer)
    interpreter.allocate_tensors()
    (source,), (scores,) = interpreter.get_input_details(), interpreter.get_output_details()
    if source["quantization"] != INPUT_QUANTIZATION:
        raise ValueError(f"input quantized as {source['quantization']}, not {INPUT_QUANTIZATION}")
    right = 0
    for picture, label in zip(pictures.astype(np.int16) - 128, labels, strict=True):
        interpreter.set_tensor(source["index"], picture[np.newaxis].astype(np.int8))
        interpreter.invoke()
        right += int(interpreter.get_tensor(scores["index"]).argmax() == label)
    return right / len(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--output-dir", type=Path, default=Path(__file__).parent)
    args = parser.parse_args()

    keras.utils.set_random_seed(SEED)
    pictures, labels = read_split(args.data, "train")
    scaled = pictures.astype(np.float32) / np.float32(255)
    flatbuffer = quantize(train(scaled, labels), scaled[:CALIBRATION_PICTURES])
    pictures, labels = read_split(args.data, "t10k")
    print(f"{len(flatbuffer)} bytes, test accuracy {accuracy(flatbuffer, pictures, labels):.1%}")

    args.output_dir.mkdir(parents=True, exist_ok=True)
    (args.output_dir / "model.tflite").write_bytes(flatbuffer)
    (args.output_dir / "labels.txt").write_text("\n".join(LABELS) + "\n")
    Image.fromarray(pictures[0, :, :, 0]).save(args.output_dir / "picture.png")
    print(f"picture.png shows: {LABELS[labels[0]]}")


if __name__ == "__main__":
    main()
