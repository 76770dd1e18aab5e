"""Writes small seeded language models, in each kind of file."""

import io
import json
import struct
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gguf
import model_file as m
import numpy as np
import sentencepiece
from numpy.typing import NDArray

Floats = NDArray[np.float32]

CONTROLS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]
# A byte's token is 3 more than the byte.
_BYTES = [chr(byte if byte in _VISIBLE else 256 + _HIDDEN.index(byte)) for byte in range(256)]
MERGES = ["t h", "th e"]
TOKENS = [*CONTROLS, *_BYTES, "th", "the"]
CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
_PLAIN = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
TOKENIZER = {
    "added_tokens": [
        {"id": i, "content": text, "special": True, **_PLAIN} for i, text in enumerate(CONTROLS)
    ],
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False},
    "model": {"type": "BPE", "vocab": {t: i for i, t in enumerate(TOKENS)}, "merges": MERGES},
}
HEADS, KEY_HEADS, LAYERS = 4, 2, 2


def llama_weights(hidden: int = 64, endless: bool = True) -> dict[str, Floats]:
    """By Hugging Face's names. An `endless` model writes only printable ASCII."""
    random = np.random.default_rng(0)
    keys = hidden // HEADS * KEY_HEADS
    shapes = {"model.embed_tokens": (len(TOKENS), hidden), "lm_head": (len(TOKENS), hidden)}
    rows = {"self_attn.q": hidden, "self_attn.k": keys, "self_attn.v": keys, "self_attn.o": hidden}
    rows |= {"mlp.gate": hidden, "mlp.up": hidden, "mlp.down": hidden}
    norms = ["model.norm"]
    for layer in (f"model.layers.{i}" for i in range(LAYERS)):
        shapes |= {f"{layer}.{name}_proj": (count, hidden) for name, count in rows.items()}
        norms += [f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm"]
    weights = {name: random.normal(0, hidden**-0.5, shape) for name, shape in shapes.items()}
    weights |= {name: random.uniform(0.5, 1.5, hidden) for name in norms}
    weights["lm_head"] *= 10
    weights["model.embed_tokens"] *= 10
    if endless:
        weights["lm_head"][: 3 + 32] = weights["lm_head"][3 + 127 :] = 0
    return {f"{name}.weight": values.astype(np.float32) for name, values in weights.items()}


def safetensors_file(weights: dict[str, Floats]) -> bytes:
    header, end = {}, 0
    for name, values in weights.items():
        begin, end = end, end + values.nbytes
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    text += b" " * ((1 - len(text)) % 4)  # The format promises no alignment.
    return struct.pack("<Q", len(text)) + text + b"".join(v.tobytes() for v in weights.values())


def write_folder(
    folder: Path, weights: dict[str, Floats] | None = None, template: str = CHATML, **config: Any
) -> Path:
    weights = weights or llama_weights()
    config = {
        "model_type": "llama",
        "hidden_size": len(weights["model.norm.weight"]),
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KEY_HEADS,
        "max_position_embeddings": 1024,
        **config,
    }
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors").write_bytes(safetensors_file(weights))
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    (folder / "chat_template.jinja").write_text(template)
    return folder


def write_gguf(
    path: Path,
    weights: dict[str, Floats] | None = None,
    kind: str = "F32",
    family: str = "llama",
    tokenizer: Sequence[gguf.ReaderField] = (),
) -> Path:
    """The model of `write_folder`, converted as llama.cpp does."""
    weights = weights or llama_weights()
    writer = gguf.GGUFWriter(path, family)
    writer.add_block_count(LAYERS)
    writer.add_context_length(1024)
    writer.add_embedding_length(len(weights["model.norm.weight"]))
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-6)
    for field in tokenizer:
        writer.add_key_value(field.name, field.contents(), *field.types)
    if not tokenizer:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("gpt-2")
        writer.add_token_list(TOKENS)
        writer.add_token_types([3 if token in CONTROLS else 1 for token in TOKENS])
        writer.add_token_merges(MERGES)
        writer.add_chat_template(CHATML)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, LAYERS)
    for name, values in weights.items():
        if heads := {"q_proj": HEADS, "k_proj": KEY_HEADS}.get(name.split(".")[-2]):
            halves = values.reshape(heads, 2, -1, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        stored = gguf.GGMLQuantizationType[kind if values.ndim == 2 else "F32"]
        renamed = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(renamed, gguf.quants.quantize(values, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def corpus() -> list[str]:
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("aeioustnrlhHW"), n)) for n in random.integers(1, 8, 200)]
    return [" ".join(random.choice(words, 12)) + ", it's 12.  é\n" for _ in range(100)]


def sentencepiece_model(**settings: Any) -> bytes:
    """By default as Llama 2's, with 400 tokens."""
    model = io.BytesIO()
    defaults = {
        "model_type": "bpe",
        "vocab_size": 400,
        "byte_fallback": True,
        "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False,
    }
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus()), model_writer=model, minloglevel=2, **defaults | settings
    )
    return model.getvalue()


class GraphMaker:
    """Only the declared shapes of outputs matter, since circlet infers the others."""

    def __init__(self) -> None:
        self.subgraph = m.Subgraph([], [], [])

    def _add(self, name: str, shape: Any, dtype: str = "float32", data: Any = None) -> int:
        self.subgraph.tensors.append(m.Tensor(name, list(shape), dtype, data))
        return len(self.subgraph.tensors) - 1

    def input(self, name: str, shape: list[int], dtype: str = "float32") -> int:
        self.subgraph.inputs.append(self._add(name, shape, dtype))
        return len(self.subgraph.tensors) - 1

    def constant(self, values: Any, dtype: str = "float32") -> int:
        return self._add("constant", np.shape(values), dtype, values)

    def op(self, code: int, *inputs: int, options: Any = (0, []), dtype: str = "float32") -> int:
        output = self._add("result", [1], dtype)
        self.subgraph.nodes.append(m.Node(code, list(inputs), [output], options))
        return output

    def reshape(self, tensor: int, *shape: int, dtype: str = "float32") -> int:
        return self.op(22, tensor, self.constant(shape, "int32"), dtype=dtype)

    def output(self, tensor: int, name: str, shape: list[int]) -> None:
        self.subgraph.tensors[tensor].name, self.subgraph.tensors[tensor].shape = name, shape
        self.subgraph.outputs.append(tensor)


EXP, DYNAMIC_UPDATE_SLICE = 47, 151
SLOTS = 40


def summing_graph(table: Floats) -> bytes:
    """With litert-torch's signatures. The logits are the sum of the rows of the tokens so far."""
    size = len(table[0])

    def entry(length: int) -> m.Subgraph:
        g = GraphMaker()
        cache = g.input("kv_cache_k_0", [1, SLOTS, size])
        mask = g.input("mask", [1, 1, length, SLOTS])
        positions = g.input("input_pos", [length], "int32")
        rows = g.op(m.GATHER, g.constant(table), g.input("tokens", [1, length], "int32"))
        first = g.op(m.GATHER, positions, g.constant([0, 0, 0], "int32"), dtype="int32")
        start = g.op(18, first, g.constant([0, 1, 0], "int32"), dtype="int32")  # MUL
        updated = g.op(DYNAMIC_UPDATE_SLICE, cache, rows, start)
        g.output(updated, "kv_cache_k_0", [1, SLOTS, size])
        if length == 1:
            visible = g.reshape(g.op(EXP, mask), 1, 1, SLOTS)
            g.output(g.op(m.BATCH_MATMUL, visible, updated), "logits", [1, 1, size])
        return g.subgraph

    keys = ["prefill_4", "prefill_16", "decode"]
    return m.encode(entry(4), entry(16), entry(1), signatures=keys, by_name=True)


def proto(*fields: tuple[int, int | str | bytes]) -> bytes:
    def varint(value: int) -> bytes:
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    def field(number: int, value: int | str | bytes) -> bytes:
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        data = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(data)) + data

    return b"".join(field(*each) for each in fields)


def litertlm_file(graph: bytes, metadata: bytes) -> bytes:
    text = json.dumps(TOKENIZER).encode()
    sections = {5: metadata, 6: struct.pack("<Q", len(text)) + zlib.compress(text), 3: graph}
    body, listed = b"", []
    for kind, data in sections.items():
        begin = 512 + len(body)
        listed.append({1: np.uint64(begin), 2: np.uint64(begin + len(data)), 3: np.uint8(kind)})
        body += data + bytes(-len(data) % 64)
    listed[-1][0] = [{0: "model_type", 1: np.uint8(9), 2: {0: "TF_LITE_PREFILL_DECODE"}}]
    header = m.flatbuffer({1: {0: listed}}, None)
    start = b"LITERTLM" + struct.pack("<4IQ", 1, 7, 0, 0, 32 + len(header)) + header
    return start.ljust(512, b"\0") + body


def task_file(graph: bytes, tokenizer: bytes, metadata: bytes) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("TF_LITE_PREFILL_DECODE", graph)
        archive.writestr("TOKENIZER_MODEL", tokenizer)
        archive.writestr("METADATA", metadata)
    return bytes(4) + file.getvalue()
