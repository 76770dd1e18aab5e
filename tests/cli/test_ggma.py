"""libggma_api.so, on a package of one attention layer that NumPy can follow."""

import ctypes
import json
from ctypes import byref, c_int32, c_size_t, c_void_p

import model_file as m
import numpy as np
import pytest
import sentencepiece
import small_llm
from conftest import PROGRAM

HEADS, DEPTH, HIDDEN, SLOTS, VOCABULARY = 2, 4, 8, 32, 400
ATTENTION, SOFTMAX, TRANSPOSE = -9, 25, 39
random = np.random.default_rng(1)
EMBEDDINGS, UNEMBEDDINGS = random.normal(size=(2, VOCABULARY, HIDDEN))
WQ, WK, WV = random.normal(size=(3, HIDDEN, HIDDEN)) * 0.5
MASK = np.triu(np.full((SLOTS, SLOTS), -1e30), 1)


def next_token(tokens):
    x = EMBEDDINGS[tokens]
    q, k, v = ((x @ w.T).reshape(-1, HEADS, DEPTH) for w in (WQ, WK, WV))
    weights = np.exp(np.einsum("hd,thd->th", q[-1], k) / DEPTH**0.5)
    hidden = x[-1] + np.einsum("th,thd->hd", weights / weights.sum(0), v).ravel() * 3
    return int(np.argmax(UNEMBEDDINGS @ hidden))


def prefill():
    g = small_llm.GraphMaker()
    ids = g.input("ids", [1, SLOTS], "int32")
    swap = g.constant([0, 2, 1, 3], "int32")

    def heads(weights):
        rows = g.op(m.GATHER, g.constant(EMBEDDINGS @ weights.T), ids)
        return g.op(TRANSPOSE, g.reshape(rows, 1, SLOTS, HEADS, DEPTH), swap)

    q, k, v = heads(WQ / DEPTH**0.5), heads(WK), heads(WV)
    scores = g.op(m.BATCH_MATMUL, q, g.op(TRANSPOSE, k, g.constant([0, 1, 3, 2], "int32")))
    beta = (9, [np.float32(1).view(np.int32)])
    weights = g.op(SOFTMAX, g.op(m.ADD, scores, g.constant(MASK)), options=beta)
    mixed = g.op(TRANSPOSE, g.op(m.BATCH_MATMUL, weights, heads(WV * 3)), swap)
    x = g.op(m.GATHER, g.constant(EMBEDDINGS), ids)
    g.output(v, "v", [1, HEADS, SLOTS, DEPTH])
    g.output(k, "k", [1, HEADS, SLOTS, DEPTH])
    g.output(g.op(m.ADD, x, g.reshape(mixed, 1, SLOTS, HIDDEN)), "hidden", [1, SLOTS, HIDDEN])
    return g


def decode():
    g = small_llm.GraphMaker()
    x = g.op(m.GATHER, g.constant(EMBEDDINGS), g.input("id", [1, 1], "int32"))
    caches = [g.input(name, [1, SLOTS, HEADS, DEPTH]) for name in "kv"]
    position = g.input("position", [1], "int64")
    unturned = np.ones((1, 1, DEPTH)), np.zeros((1, 1, DEPTH))
    constants = map(g.constant, (WQ, WK, WV, np.eye(HIDDEN) * 3, *unturned))
    mask = g.op(m.GATHER, g.constant(MASK), position)
    attended = g.op(ATTENTION, x, *constants, mask, *caches, position)
    g.output(g.op(m.ADD, x, attended), "hidden", [1, 1, HIDDEN])
    return g


def unemb():
    g = small_llm.GraphMaker()
    logits = g.op(m.BATCH_MATMUL, g.input("hidden", [1, SLOTS, HIDDEN]), g.constant(UNEMBEDDINGS.T))
    g.output(logits, "logits", [1, SLOTS, VOCABULARY])
    return g


@pytest.fixture
def package(tmp_path):
    for stage in (prefill, decode, unemb):
        folder = tmp_path / stage.__name__
        (folder / "metadata").mkdir(parents=True)
        (folder / "model.circle").write_bytes(m.encode(stage().subgraph, identifier=b"CIR0"))
        manifest = {"major-version": "1", "minor-version": "0", "patch-version": "0"}
        manifest |= {"models": ["model.circle"], "model-types": ["circle"]}
        (folder / "metadata/MANIFEST").write_text(json.dumps(manifest))
    (tmp_path / "tokenizer").mkdir()
    (tmp_path / "tokenizer/tokenizer.model").write_bytes(small_llm.sentencepiece_model())
    return tmp_path


@pytest.fixture(scope="module")
def ggma():
    return ctypes.CDLL(str(PROGRAM.parents[1] / "lib/libggma_api.so"))


def test_generates_greedily_until_the_count_the_context_or_the_end(ggma, package):
    expected = [1, 270, 300, 280]
    while len(expected) < SLOTS:
        expected.append(next_token(expected))
    assert 0 not in expected

    def generate(wanted, end=None):
        (package / "config.json").write_text(json.dumps({"eos_token_id": end}))
        context, count, tokens = c_void_p(), c_size_t(wanted), (c_int32 * 64)(*expected[:4])
        assert ggma.ggma_create_context(byref(context), bytes(package)) == 0
        assert ggma.ggma_generate(context, tokens, c_size_t(33), c_size_t(64), byref(count)) == 1
        assert ggma.ggma_generate(context, tokens, c_size_t(4), c_size_t(64), byref(count)) == 0
        assert ggma.ggma_free_context(context) == 0
        return count.value, [token for token in tokens if token]

    assert generate(10) == (10, expected[:14])
    assert generate(50) == (28, expected)
    end = expected.index(expected[8], 4)
    assert generate(10, end=expected[8]) == (end - 4, expected[: end + 1])


def test_tokenizes_as_sentencepiece_and_refuses_short_buffers(ggma, package):
    text = "Here it's 12 <s>, é 🙂"
    oracle = sentencepiece.SentencePieceProcessor(str(package / "tokenizer/tokenizer.model"))
    expected = [1, *oracle.encode(text)]
    tokenizer, count, tokens = c_void_p(), c_size_t(), (c_int32 * 64)(*[7] * 64)
    assert ggma.ggma_create_tokenizer(byref(tokenizer), bytes(package)) == 1
    assert ggma.ggma_create_tokenizer(byref(tokenizer), None) == 2
    assert ggma.ggma_create_tokenizer(byref(tokenizer), bytes(package / "tokenizer")) == 0
    for room, status in ((len(expected) - 1, 1), (64, 0)):
        arguments = text.encode(), c_size_t(0), tokens, c_size_t(room), byref(count)
        assert ggma.ggma_tokenize(tokenizer, *arguments) == status
    assert (count.value, list(tokens)) == (len(expected), expected + [0] * (64 - len(expected)))
    written = ctypes.create_string_buffer(64)
    for room, status in ((len(text.encode()), 1), (64, 0)):
        assert ggma.ggma_detokenize(tokenizer, tokens, count, written, c_size_t(room)) == status
    assert written.value.decode() == text
    assert ggma.ggma_free_tokenizer(tokenizer) == 0
