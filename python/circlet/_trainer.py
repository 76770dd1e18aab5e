"""`Trainer`."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from circlet import _native
from circlet._samples import Arrays, Path, arrays_for, save
from circlet._source import ModelFile, Source
from circlet._tensors import Array, TensorInfo


class Score(NamedTuple):
    loss: float
    accuracy: float | None  # Of the first output, with a cross-entropy.


@dataclass(frozen=True)
class Epoch:
    number: int  # From 1.
    loss: float
    accuracy: float | None
    validation_loss: float | None
    validation_accuracy: float | None
    seconds: float


def _described(tensors: list[tuple[Any, ...]]) -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo(name, index, dtype, shape, shape, scales, zero_points, 0, False, False)
        for name, index, dtype, shape, scales, zero_points in tensors
    )


class Trainer:
    """Trains a model as it is, from its path or its bytes.

    Inputs and targets are arrays with the samples along the first axis; where there are several,
    a tuple or a dict of them. `inputs` and `targets` describe one sample.

    loss: "sparse-cross-entropy" takes class numbers, and skips negative ones; "cross-entropy" takes
        probabilities. Both are over an output's last axis: logits, or the result of a SOFTMAX.
    optimizer, and the five settings after it: as PyTorch defines them.
    batch_size: for `fit` and `evaluate`. `step` takes any number of samples.
    trainable: shell patterns for the names of the weights, or of the nodes, to train.
    last_layers: trains only that many layers from the end.
    lora_rank: trains LoRA adapters for the chosen FULLY_CONNECTED layers, and not their weights.
    classes: gives the model a new last layer, for that many classes.
    from_scratch: starts the trained weights from random values.
    outputs: the positions of the outputs that have a target, if not all do.
    input_shapes: of one sample, if not the declared ones.
    """

    inputs: tuple[TensorInfo, ...]
    targets: tuple[TensorInfo, ...]

    def __init__(
        self,
        source: Source,
        *,
        loss: Literal["mse", "cross-entropy", "sparse-cross-entropy"] = "sparse-cross-entropy",
        reduction: Literal["mean", "sum"] = "mean",
        optimizer: Literal["sgd", "adam", "adamw"] = "adam",
        learning_rate: float = 1e-3,
        momentum: float = 0.0,
        weight_decay: float | None = None,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        batch_size: int = 32,
        trainable: str | Sequence[str] = (),
        last_layers: int = 0,
        lora_rank: int = 0,
        lora_alpha: float | None = None,
        classes: int = 0,
        from_scratch: bool = False,
        seed: int = 0,
        signature: str | None = None,
        outputs: Sequence[int] = (),
        input_shapes: Sequence[Sequence[int]] = (),
        threads: int = 1,
        backends: str | Sequence[str] = (),
    ) -> None:
        if reduction not in ("mean", "sum"):
            raise ValueError(f"reduction is {reduction!r}; expected 'mean' or 'sum'")
        options = locals() | {
            "sum_losses": reduction == "sum",
            "beta1": betas[0],
            "beta2": betas[1],
            "trainable": [trainable] if isinstance(trainable, str) else trainable,
            "signature": signature or "",
            "backends": backends.split(",") if isinstance(backends, str) else backends,
        }
        self._source = source
        self._native = _native.Trainer(ModelFile(source).native, options)
        self._learning_rate = learning_rate
        # Re-entrant, so that `on_epoch` can save or evaluate.
        self._lock = threading.RLock()
        self.inputs = _described(self._native.inputs())
        self.targets = _described(self._native.targets())

    def _batch(self, inputs: Arrays, targets: Arrays) -> list[list[Array]]:
        return [arrays_for(inputs, self.inputs) + arrays_for(targets, self.targets)]

    def step(self, inputs: Arrays, targets: Arrays) -> float:
        """Updates the weights from one batch, and returns its loss from before that.

        If the loss or a gradient is not finite it raises RuntimeError, and changes nothing.
        """
        with self._lock:
            return self._native.step(self._batch(inputs, targets))

    def evaluate(self, inputs: Arrays, targets: Arrays) -> Score:
        """The mean over the samples."""
        with self._lock:
            return Score(*self._native.evaluate(self._batch(inputs, targets)))

    def fit(
        self,
        inputs: Arrays,
        targets: Arrays,
        *,
        epochs: int = 1,
        validation_split: float = 0.0,
        shuffle: bool = True,
        checkpoint: Path | None = None,
        on_epoch: Callable[[Epoch], object] | None = None,
    ) -> list[Epoch]:
        """Trains for `epochs` more passes over the samples.

        checkpoint: a file that is written after each epoch. If it is there at the start, training
            goes on from it, and `epochs` includes those that it has made.
        """
        history: list[Epoch] = []

        def record(*values: Any) -> None:
            history.append(Epoch(*values))
            if on_epoch is not None:
                on_epoch(history[-1])

        path = b"" if checkpoint is None else os.fsencode(checkpoint)
        with self._lock:
            batch = self._batch(inputs, targets)
            self._native.fit(batch, epochs, validation_split, shuffle, path, record)
        return history

    @property
    def steps(self) -> int:
        """Updates so far."""
        return self._native.steps()

    @property
    def learning_rate(self) -> float:
        return self._learning_rate

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        with self._lock:
            self._native.set_learning_rate(rate)
            self._learning_rate = rate

    def _by_name(self, gradients: bool) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        with self._lock:
            for name, index, array in self._native.parameters(gradients):
                while name in arrays:
                    name = f"{name}:{index}"
                arrays[name] = array
        return arrays

    def weights(self) -> dict[str, Array]:
        """Copies of the trained weights, by name."""
        return self._by_name(gradients=False)

    def gradients(self) -> dict[str, Array]:
        """Those of the last step's loss."""
        return self._by_name(gradients=True)

    def save_checkpoint(self, path: Path) -> None:
        """Writes the trained weights, the optimizer's state and the number of steps."""
        with self._lock:
            self._native.save_checkpoint(os.fsencode(path))

    def load_checkpoint(self, path: Path) -> None:
        """Raises ValueError for one from another model, other trained weights or optimizer."""
        with self._lock:
            self._native.load_checkpoint(os.fsencode(path))

    @property
    def content(self) -> bytes:
        """The model as it is now: the bytes of a .tflite file, which `circlet.load` takes."""
        with self._lock:
            return _native.encode(self._native.model(), False)

    def save(self, path: Path) -> None:
        """Writes a Circle file if `path` ends in ".circle", and otherwise a TFLite file."""
        with self._lock:
            save(self._native.model(), path, self._source)
