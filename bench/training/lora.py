"""LoRA on a Llama-style model from Hugging Face, in 8 bits: the loss, the time and the memory."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import circlet
import numpy as np
from compare import measured, train_command
from networks import ONE, File

TOKENS = 128


class Llama(File):
    """From tokens to logits, with no cache."""

    def __init__(self, folder: Path) -> None:
        from safetensors.torch import load_file

        super().__init__([TOKENS])
        self.graph.tensors[0].dtype = "int32"
        self.config = json.loads((folder / "config.json").read_text())
        self.weights = load_file(folder / "model.safetensors")
        self.depth = self.config["hidden_size"] // self.config["num_attention_heads"]
        rates = self.config["rope_theta"] ** (-np.arange(0, self.depth, 2) / self.depth)
        angles = np.tile(np.outer(np.arange(TOKENS), rates), 2)[None, None]
        signs = np.repeat([-1, 1], self.depth // 2)
        self.cos, self.sin = self.constant(np.cos(angles)), self.constant(np.sin(angles) * signs)
        self.mask = self.constant(np.triu(np.full((TOKENS, TOKENS), -1e9), 1))

    def constant(self, values: Any) -> int:
        return self._tensor(list(np.shape(values)), data=values)

    def stored(self, name: str) -> int:
        return self.constant(self.weights.pop(f"model.{name}.weight").float().numpy())

    def times(self, x: int, other: int) -> int:
        return self._node(18, [x, other], self.shape(x))

    def project(self, x: int, weights: int) -> int:
        return self._node(9, [x, weights, -1], [1, TOKENS, self.shape(weights)[0]], 8, 0, 0, 1)

    def rms_norm(self, x: int, name: str) -> int:
        rows = [1, TOKENS, 1]
        squares = self._node(40, [self.times(x, x), self._ints([-1])], rows, 27, 1)
        factor = self._node(
            76, [self.add(squares, self.constant(self.config["rms_norm_eps"]))], rows
        )
        return self.times(self.times(x, factor), self.stored(name))

    def swap_heads(self, x: int) -> int:
        _, a, b, depth = self.shape(x)
        return self._node(39, [x, self._ints([0, 2, 1, 3])], [1, b, a, depth])

    def rotate(self, x: int) -> int:
        halves = [*self.shape(x)[1:-1], 2, self.depth // 2]
        swapped = self._node(105, [self.reshape(x, halves), self._ints([2])], halves)
        return self.add(
            self.times(x, self.cos), self.times(self.reshape(swapped, self.shape(x)), self.sin)
        )

    def attention(self, x: int, prefix: str) -> int:
        def heads(name: str) -> int:
            y = self.project(x, self.stored(f"{prefix}.{name}_proj"))
            return self.swap_heads(
                self.reshape(y, [1, TOKENS, self.shape(y)[-1] // self.depth, self.depth])
            )

        q, k, v = self.rotate(heads("q")), self.rotate(heads("k")), heads("v")
        count, groups = self.shape(q)[1], self.shape(k)[1]
        grouped = [1, groups, count // groups * TOKENS]
        q = self.reshape(self.times(q, self.constant(self.depth**-0.5)), [*grouped, self.depth])
        scores = self._node(126, [q, k], [*grouped, TOKENS], 101, 0, 1)
        scores = self.add(self.reshape(scores, [1, count, TOKENS, TOKENS]), self.mask)
        shares = self.reshape(
            self._node(25, [scores], self.shape(scores), 9, ONE), [*grouped, TOKENS]
        )
        mixed = self._node(126, [shares, v], self.shape(q), 101)
        mixed = self.swap_heads(self.reshape(mixed, [1, count, TOKENS, self.depth]))
        return self.project(self.reshape(mixed, self.shape(x)), self.stored(f"{prefix}.o_proj"))

    def build(self) -> bytes:
        table = self.stored("embed_tokens")
        x = self._node(36, [table, 0], [1, TOKENS, self.shape(table)[1]], 23, 0)
        for layer in (f"layers.{i}" for i in range(self.config["num_hidden_layers"])):
            y = self.rms_norm(x, f"{layer}.input_layernorm")
            x = self.add(x, self.attention(y, f"{layer}.self_attn"))
            y = self.rms_norm(x, f"{layer}.post_attention_layernorm")
            gate, up = (
                self.project(y, self.stored(f"{layer}.mlp.{n}_proj")) for n in ("gate", "up")
            )
            y = self.times(self.times(gate, self._node(14, [gate], self.shape(gate))), up)
            x = self.add(x, self.project(y, self.stored(f"{layer}.mlp.down_proj")))
        return self.encode(self.project(self.rms_norm(x, "norm"), table))


def prepare(source: Path, folder: Path) -> None:
    from tokenizers import Tokenizer

    circlet.quantize(Llama(source).build(), "dynamic8", output=folder / "m.tflite")
    text = (Path(__file__).resolve().parents[2] / "docs/training.md").read_text()
    tokens = np.array(
        [Tokenizer.from_file(str(source / "tokenizer.json")).encode(text).ids], np.int32
    )
    np.save(folder / "x", tokens[:, :TOKENS])
    np.save(folder / "y", tokens[:, 1 : TOKENS + 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder of SmolLM2-135M, or the like")
    parser.add_argument("--program", default="build/release/bin/circlet")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prepare(arguments.source, Path(folder))
        options = "m.tflite --input x.npy --target y.npy --validation-split 0 --lora-rank 8"
        printed, peak = measured(train_command(arguments.program, options), folder)
        print(f"{printed}peak memory: {peak} MB")


if __name__ == "__main__":
    main()
