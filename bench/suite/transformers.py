"""all-MiniLM-L6-v2 and distilgpt2 as TensorFlow functions over their published weights.

The layers are spelled as Keras spells them, so the converter leaves the operators that it leaves
for any exported transformer. Both models are Apache-2.0 and come from the Hugging Face Hub.
"""

from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

from bench.suite.models import Array
from bench.suite.traced import Traced

TOKENS = 128
# Both models have 6 layers of 12 heads.
LAYERS = 6
HEADS = 12
# Added to the score of a token that must not be attended to.
MASKED = -1e4
TEXT = (
    "The harbour was quiet when the first boats came back. Gulls followed them in, and the market "
    "opened its shutters one by one. By noon the catch was sold, the nets were hung out to dry, "
    "and the crews had gone up the hill to eat. "
) * 4

Tensor = Any


class _Checkpoint:
    def __init__(self, repository: str, epsilon: float) -> None:
        self.weights = load_file(hf_hub_download(repository, "model.safetensors"))
        self._epsilon = epsilon
        tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
        tokenizer.truncation = Truncation(max_length=TOKENS)
        self.tokens = np.array([tokenizer.compile().encode(TEXT).ids], np.int32)

    def normalize(self, x: Tensor, name: str) -> Tensor:
        mean, variance = tf.nn.moments(x, axes=[-1], keepdims=True)
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return tf.nn.batch_normalization(x, mean, variance, shift, scale, self._epsilon)

    def dense(self, x: Tensor, name: str, *, rows_are_outputs: bool) -> Tensor:
        kernel = self.weights[f"{name}.weight"]
        product = tf.matmul(x, kernel.T if rows_are_outputs else kernel)
        return product + self.weights[f"{name}.bias"]


def _split_heads(x: Tensor) -> Tensor:
    return tf.transpose(tf.reshape(x, [1, x.shape[1], HEADS, -1]), [0, 2, 1, 3])


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    scores = tf.matmul(query, key, transpose_b=True) * query.shape[-1] ** -0.5
    mixed = tf.matmul(tf.nn.softmax(scores if mask is None else scores + mask), value)
    return tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [1, query.shape[2], -1])


def _bert_layer(bert: _Checkpoint, x: Tensor, mask: Tensor, layer: str) -> Tensor:
    def dense(x: Tensor, name: str) -> Tensor:
        return bert.dense(x, f"{layer}.{name}", rows_are_outputs=True)

    query, key, value = (
        _split_heads(dense(x, f"attention.self.{part}")) for part in ("query", "key", "value")
    )
    x += dense(_attend(query, key, value, mask), "attention.output.dense")
    x = bert.normalize(x, f"{layer}.attention.output.LayerNorm")
    x += dense(tf.nn.gelu(dense(x, "intermediate.dense")), "output.dense")
    return bert.normalize(x, f"{layer}.output.LayerNorm")


def _minilm() -> Traced:
    """Token ids and their mask to the sentence's unit-length embedding."""
    bert = _Checkpoint("sentence-transformers/all-MiniLM-L6-v2", epsilon=1e-12)
    words, positions, types = (
        bert.weights[f"embeddings.{table}_embeddings.weight"]
        for table in ("word", "position", "token_type")
    )

    def embed(input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        present = tf.cast(attention_mask, tf.float32)
        mask = tf.reshape((1 - present) * MASKED, [1, 1, 1, TOKENS])
        x = tf.gather(words, input_ids) + (positions[:TOKENS] + types[0])
        x = bert.normalize(x, "embeddings.LayerNorm")
        for layer in range(LAYERS):
            x = _bert_layer(bert, x, mask, f"encoder.layer.{layer}")
        total = tf.reduce_sum(x * tf.reshape(present, [1, TOKENS, 1]), axis=1)
        return tf.math.l2_normalize(total, axis=-1)

    return Traced(embed, [{"input_ids": bert.tokens, "attention_mask": np.ones_like(bert.tokens)}])


def _gpt_layer(
    gpt: _Checkpoint, x: Tensor, past: list[Tensor], mask: Tensor | None, layer: str
) -> tuple[Tensor, list[Tensor]]:
    def dense(x: Tensor, name: str) -> Tensor:
        return gpt.dense(x, f"{layer}.{name}", rows_are_outputs=False)

    packed = dense(gpt.normalize(x, f"{layer}.ln_1"), "attn.c_attn")
    query, key, value = (_split_heads(part) for part in tf.split(packed, 3, axis=-1))
    if past:
        key, value = tf.concat([past[0], key], axis=2), tf.concat([past[1], value], axis=2)
    x += dense(_attend(query, key, value, mask), "attn.c_proj")
    hidden = tf.nn.gelu(dense(gpt.normalize(x, f"{layer}.ln_2"), "mlp.c_fc"), approximate=True)
    return x + dense(hidden, "mlp.c_proj"), [key, value]


def _distilgpt2() -> Traced:
    """One token and the keys and values of the 127 before it, to logits and the longer cache."""
    gpt = _Checkpoint("distilbert/distilgpt2", epsilon=1e-5)
    words, positions = gpt.weights["transformer.wte.weight"], gpt.weights["transformer.wpe.weight"]

    def decode(ids: Tensor, places: Tensor, *past: Tensor, mask: Tensor = None) -> list[Tensor]:
        x = tf.gather(words, ids) + tf.gather(positions, places)
        present = []
        for layer in range(LAYERS):
            layer_past = list(past[2 * layer : 2 * layer + 2])
            x, entries = _gpt_layer(gpt, x, layer_past, mask, f"transformer.h.{layer}")
            present += entries
        return [tf.matmul(gpt.normalize(x, "transformer.ln_f"), words.T), *present]

    places = np.arange(TOKENS, dtype=np.int32)[np.newaxis]
    causal = np.triu(np.full((TOKENS - 1, TOKENS - 1), MASKED, np.float32), k=1)
    _, *prompt_cache = decode(gpt.tokens[:, :-1], places[:, :-1], mask=causal)
    sample: dict[str, Array] = {"input_ids": gpt.tokens[:, -1:], "position_ids": places[:, -1:]}
    names = [f"past_{part}_{layer}" for layer in range(LAYERS) for part in ("key", "value")]
    sample.update((name, entry.numpy()) for name, entry in zip(names, prompt_cache, strict=True))
    return Traced(decode, [sample])


@cache
def trace(name: str) -> Traced:
    return {"minilm": _minilm, "distilgpt2": _distilgpt2}[name]()
