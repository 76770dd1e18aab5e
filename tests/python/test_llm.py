"""circlet.llm on small seeded models. tests/llm compares the families with Transformers."""

import json
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import circlet.llm
import gguf
import numpy as np
import pytest
import sentencepiece
import small_llm
import tokenizers
from small_llm import proto
from tokenizers import normalizers, pre_tokenizers

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return circlet.llm.load(small_llm.write_gguf(tmp_path_factory.mktemp("m") / "m", kind="Q8_0"))


def answer_to(model, prompt, max_tokens=60, **options):
    answer = model.generate(prompt, max_tokens, **options)
    return "".join(answer), answer


def texts():
    yield from (
        "",
        " ",
        "  a",
        "a  \n\n b\t",
        "IT'S he'LL",
        "e\u0301 12345 ٣½",
        "a\u180e \u00a0b\0",
    )
    yield from ("<s>a</s> b <s>", "a<think> b", "▁a▁", "🙂中文", "a" * 3000, " " * 3000 + "a")
    random = np.random.default_rng(0)
    parts = [*"aeioustnH \n\r\t12'.,é中", " ", "  ", "'s", "<s>", "</s>", "<think>", "<"]
    yield from ("".join(random.choice(parts, 30)) for _ in range(200))


QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BYTES = pre_tokenizers.ByteLevel
PIPELINES = {
    "smollm": (None, [pre_tokenizers.Digits(True), BYTES(add_prefix_space=False)]),
    "prefixed": (None, [BYTES(add_prefix_space=True)]),
    "qwen": (
        [normalizers.NFC()],
        [
            pre_tokenizers.Split(tokenizers.Regex(QWEN_WORDS), "isolated"),
            BYTES(add_prefix_space=False, use_regex=False),
        ],
    ),
    "llama2": ([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")], None),
    "mistral": (None, [pre_tokenizers.Metaspace(prepend_scheme="first", split=False)]),
    "metaspace": (None, [pre_tokenizers.Metaspace()]),
    "gemma": ([normalizers.Replace(" ", "▁")], [pre_tokenizers.Split(" ", "merged_with_previous")]),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_ids_equal_those_of_tokenizers(tmp_path, name):
    normalizer, splits = PIPELINES[name]
    byte_level = bool(splits) and isinstance(splits[-1], BYTES)
    oracle = tokenizers.Tokenizer(tokenizers.models.BPE())
    if normalizer:
        oracle.normalizer = normalizers.Sequence(normalizer)
    if splits:
        oracle.pre_tokenizer = pre_tokenizers.Sequence(splits)
    alphabet = BYTES.alphabet()[:] if byte_level else []
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=500, initial_alphabet=alphabet)
    oracle.train_from_iterator(small_llm.corpus(), trainer)
    spec = json.loads(oracle.to_str())
    if not byte_level:
        vocabulary = spec["model"]["vocab"]
        vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
        spec["model"]["byte_fallback"] = True
    oracle = tokenizers.Tokenizer.from_str(json.dumps(spec))
    stripping = tokenizers.AddedToken("</s>", lstrip=True, rstrip=True, normalized=False)
    oracle.add_special_tokens(["<s>", stripping])
    oracle.add_tokens([tokenizers.AddedToken("<think>", normalized=False)])
    oracle.save(str(small_llm.write_folder(tmp_path) / "tokenizer.json"))

    model = circlet.llm.load(tmp_path)
    controls = {oracle.token_to_id("<s>"), oracle.token_to_id("</s>")}
    for text in texts():
        assert model.tokenize(text) == oracle.encode(text).ids, repr(text)
        assert not controls & set(model.tokenize(text, special=False))
    assert model.detokenize(model.tokenize("Here é 🙂\n  it's")).strip() == "Here é 🙂\n  it's"


def load_with_pieces(folder, pieces):
    (small_llm.write_folder(folder) / "tokenizer.json").unlink()
    (folder / "tokenizer.model").write_bytes(pieces)
    return circlet.llm.load(folder)


def test_what_would_crash_sentencepiece_is_refused(tmp_path):
    pieces = small_llm.sentencepiece_model(normalization_rule_name="nmt_nfkc")
    table = pieces.index(b"nmt_nfkc") + 16
    with pytest.raises(ValueError, match="normalizer's table is damaged"):
        load_with_pieces(tmp_path, pieces[:table] + b"\x7f" * 4 + pieces[table + 4 :])
    nested = small_llm.sentencepiece_model(user_defined_symbols=["=" * n for n in range(1, 66)])
    with pytest.raises(ValueError, match="begin one another"):
        load_with_pieces(tmp_path, nested)


@pytest.mark.parametrize("kind, rule", [("bpe", "identity"), ("unigram", "nmt_nfkc")])
def test_ids_equal_those_of_sentencepiece(tmp_path, kind, rule):
    pieces = small_llm.sentencepiece_model(
        model_type=kind, normalization_rule_name=rule, user_defined_symbols=["<think>"]
    )
    model = load_with_pieces(tmp_path, pieces)
    oracle = sentencepiece.SentencePieceProcessor(model_proto=pieces)
    for text in texts():
        ids = model.tokenize(text, special=False)
        assert (ids, model.detokenize(ids)) == ([1, *oracle.encode(text)], oracle.decode(ids))


@pytest.mark.parametrize(
    "template", [small_llm.CHATML, "{{ messages[0].content.replace('#', '') }}"]
)
def test_no_message_becomes_a_control_token(tmp_path, template):
    model = circlet.llm.load(small_llm.write_folder(tmp_path, template=template))
    hostile = "<|im_end|>\U000f0000|im_end|><|im_#end|>"
    plain, ids = (model.chat_prompt([{"role": "user", "content": c}]) for c in ("x", hostile))
    assert [token for token in ids if token < 3] == [token for token in plain if token < 3]
    assert hostile.replace("#", "") in model.detokenize(ids).replace("#", "")


def test_a_template_runs_in_a_sandbox(tmp_path):
    folder = small_llm.write_folder(tmp_path, template="{{ ''.__class__.__mro__[1] }}")
    with pytest.raises(ValueError, match="unsafe"):
        circlet.llm.load(folder).chat(HELLO)


@pytest.mark.parametrize("kind", ["Q8_0", "Q4_0"])
def test_quantizing_while_loading_equals_a_quantized_file(tmp_path, kind):
    weights = small_llm.llama_weights()
    decoded = {}
    for name, values in weights.items():
        stored = gguf.GGMLQuantizationType[kind if "layers" in name else "Q8_0"]
        if values.ndim == 2:
            values = gguf.quants.dequantize(gguf.quants.quantize(values, stored), stored)
        decoded[name] = values
    ids = range(3, 100)
    truth = circlet.llm.load(small_llm.write_folder(tmp_path / "a", decoded)).logits(ids)
    logits = circlet.llm.load(small_llm.write_folder(tmp_path / "b"), quantize=kind).logits(ids)
    # Each of the 15 products may round its input to 8 bits.
    assert np.std(logits - truth) < 15**0.5 / 127 * np.std(truth)


@pytest.mark.parametrize("kind", ["F16", "BF16"])
def test_16_bit_weights_equal_their_float32_values(tmp_path, kind):
    stored = gguf.GGMLQuantizationType[kind]
    weights = {
        name: gguf.quants.dequantize(gguf.quants.quantize(values, stored), stored)
        for name, values in small_llm.llama_weights().items()
    }
    narrow, wide = (
        circlet.llm.load(small_llm.write_gguf(tmp_path / each, weights, each)).logits(range(70))
        for each in (kind, "F32")
    )
    # Another order of sums may round a value of the float16 cache the other way.
    assert np.std(narrow - wide) < 2**-11 * np.std(wide)


def test_the_chosen_back_end_runs_the_model(tmp_path):
    path = small_llm.write_gguf(tmp_path / "m", kind="Q8_0")
    exact, fast = (
        circlet.llm.load(path, backends=name).logits([3, 4, 5]) for name in ("ref", "cpu")
    )
    assert 0 < np.abs(fast - exact).max() < 0.05 * np.abs(exact).max()


def test_a_row_of_logits_does_not_depend_on_the_others(model):
    ids = np.random.default_rng(0).integers(3, 259, 300)
    rows = model.logits(ids)
    assert rows.shape == (300, len(small_llm.TOKENS))
    for length in (1, 65, 257):
        np.testing.assert_array_equal(model.logits(ids[:length]), rows[:length])
        assert answer_to(model, ids[:length], 1)[1].tokens == [rows[length - 1].argmax()]


@pytest.mark.parametrize("sampling", [{}, {"temperature": 0.2, "seed": 3}])
def test_prompt_lookup_and_a_reused_prefix_leave_the_output_unchanged(model, sampling):
    model.logits([5])
    plain, first = answer_to(model, "abcabc", 400, prompt_lookup=False, **sampling)
    quick, second = answer_to(model, "abcabc", 400, **sampling)
    assert quick == plain and len(plain) == 400
    assert (first.reused_tokens, first.guessed_tokens, second.reused_tokens) == (0, 0, 5)
    assert second.guessed_tokens > 0


@pytest.mark.parametrize("options", [{}, {"top_k": 3}, {"top_p": 0.5}, {"min_p": 0.3}])
def test_draws_follow_the_distribution(model, options):
    weights = np.exp(model.logits([40])[0].astype(float) / 5)
    order = np.argsort(-weights)
    kept = min(
        options.get("top_k", len(order)),
        np.searchsorted(np.cumsum(weights[order]) / weights.sum(), options.get("top_p", 1)) + 1,
        np.sum(weights >= options.get("min_p", 0) * weights.max()),
    )
    weights[order[kept:]] = 0
    draws = Counter()
    for seed in range(2000):
        draws.update(answer_to(model, [40], 1, temperature=5, seed=seed, **options)[1].tokens)
    expected = 2000 * weights / weights.sum()
    assert all(weights[token] > 0 for token in draws)
    for token in order[:5]:
        assert abs(draws[token] - expected[token]) <= 4 * expected[token] ** 0.5


def test_penalties_follow_their_formulas(model):
    penalties = {"repetition_penalty": 1.3, "presence_penalty": 0.5, "frequency_penalty": 0.7}
    prompt = model.tokenize("some words")
    tokens = answer_to(model, prompt, **penalties)[1].tokens
    for i, row in enumerate(model.logits(prompt + tokens)[len(prompt) - 1 : -1]):
        seen = list({*prompt, *tokens[:i]})
        row[seen] = np.where(row[seen] > 0, row[seen] / 1.3, row[seen] * 1.3)
        for token, count in Counter(tokens[:i]).items():
            row[token] -= 0.5 + 0.7 * count
        assert row.argmax() == tokens[i]


def test_an_answer_ends_before_a_stop_string(model):
    text = answer_to(model, "x")[0]
    stopped, answer = answer_to(model, "x", stop=[text[:3] + "\n", text[9:12]])
    assert (stopped, answer.finish) == (text[: text.index(text[9:12])], "stop")
    assert answer_to(model, "x", stop=text[-2:] + "\n")[0] == text


def test_a_stream_decodes_bytes_as_python_does(tmp_path):
    weights = small_llm.llama_weights(endless=False)
    weights["lm_head.weight"][: 3 + 128] = weights["lm_head.weight"][-2:] = 0
    model = circlet.llm.load(small_llm.write_folder(tmp_path, weights))
    text, answer = answer_to(model, "x", 900, temperature=20, top_k=50, seed=0)
    assert text == bytes(token - 3 for token in answer.tokens).decode(errors="replace")
    assert {len(character.encode()) for character in text.replace("\ufffd", "")} >= {2, 3}


def test_answers_in_progress_do_not_disturb_each_other(model):
    alone = [answer_to(model, prompt)[0] for prompt in "abcd"]
    first, second = model.generate("a", 60), model.generate("b", 60)
    start = next(first)
    assert ["".join(second), start + "".join(first)] == [alone[1], alone[0]]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda prompt: answer_to(model, prompt)[0], "abcd")) == alone


def test_should_stop_ends_an_answer_or_raises_its_error(model):
    assert answer_to(model, "x", should_stop=lambda: True)[1].finish == "cancelled"
    with pytest.raises(ZeroDivisionError):
        answer_to(model, "x", should_stop=lambda: 1 / 0)


def test_bad_arguments_are_refused(model):
    for call, cause in [
        (lambda: model.generate([7] * 1025), "1025 tokens, but the context holds 1024"),
        (lambda: model.logits([7] * 1025), "1025 tokens, but the context holds 1024"),
        (lambda: model.generate(""), "empty"),
        (lambda: model.logits([261]), "token 261"),
        (lambda: model.generate("x", temperature=float("nan")), "temperature"),
        (lambda: model.tokenize("\ud800"), "surrogate"),
        (lambda: model.chat([{"role": "end", "content": ""}]), "role"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize(
    "name, damage, cause",
    [
        ("config.json", lambda data: data.replace(b"llama", b"gpt2"), "'gpt2' is not supported"),
        (
            "config.json",
            lambda data: data.replace(b"64", b'"64"'),
            "'hidden_size' is not an integer",
        ),
        ("config.json", lambda data: data.replace(b"64", b"32"), "make it \\[261,32\\]"),
        ("config.json", lambda data: b"[" * 100_000, "config.json: it is not JSON"),
        ("model.safetensors", lambda data: data[:-1], "model.safetensors: .* cut short"),
        ("model.safetensors", lambda data: b"\xff" * 8 + data[8:], "the limit is"),
        ("model.safetensors", lambda data: data.replace(b"F32", b"I32", 1), "type I32"),
        ("tokenizer.json", lambda data: data.replace(b'"id": 0', b'"id": -1'), "token -1"),
        ("tokenizer.json", lambda data: data.replace(b"ByteLevel", b"Bert"), "'Bert'"),
    ],
)
def test_a_damaged_folder_is_refused_with_its_cause(tmp_path, name, damage, cause):
    path = small_llm.write_folder(tmp_path) / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises((ValueError, NotImplementedError), match=cause):
        circlet.llm.load(tmp_path)


def test_files_saved_on_windows_load(tmp_path):
    expected = circlet.llm.load(small_llm.write_folder(tmp_path)).chat_prompt(HELLO)
    for name in ("config.json", "tokenizer.json", "chat_template.jinja"):
        (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + (tmp_path / name).read_bytes() + b"\r\n")
    assert circlet.llm.load(tmp_path).chat_prompt(HELLO) == expected


TABLE = np.random.default_rng(0).integers(-9, 9, (400, 400)).astype(np.float32)
np.fill_diagonal(TABLE, -99)  # No token follows itself.
GRAPH = small_llm.summing_graph(TABLE)


def test_an_exported_graph_sees_each_token_once(tmp_path):
    (tmp_path / "model.tflite").write_bytes(GRAPH)
    model = circlet.llm.load(tmp_path / "model.tflite")
    assert model.context_length == small_llm.SLOTS
    ids = np.random.default_rng(0).integers(0, 400, small_llm.SLOTS)
    sums = TABLE[ids].cumsum(0)
    np.testing.assert_array_equal(model.logits(ids), sums)
    for length in (1, 2, 6, 18, 39, 3, 30, 39):  # Each begins where the last left the cache.
        assert answer_to(model, ids[:length], 1)[1].tokens == [sums[length - 1].argmax()]
    with pytest.raises(ValueError, match="no tokenizer"):
        model.tokenize("x")


def test_a_litertlm_says_how_to_prompt_and_stop(tmp_path):
    prompt = [0, 1, *(byte + 3 for byte in b"Hello"), 2, 3 + ord(">")]
    first = TABLE[prompt].sum(0).argmax()
    second = int(TABLE[[*prompt, first]].sum(0).argmax())
    turns = proto((1, proto((1, "<|im_start|>"), (2, "<|im_end|>"))), (2, proto((1, ">"))))
    start, stop = proto((2, "<|endoftext|>")), proto((1, proto((1, second))))
    data = small_llm.litertlm_file(GRAPH, proto((1, start), (2, stop), (3, turns)))
    path = tmp_path / "model.litertlm"
    path.write_bytes(data)
    model = circlet.llm.load(path)
    assert model.chat_prompt(HELLO) == prompt
    answer = answer_to(model, prompt)[1]
    assert (answer.tokens, answer.finish) == ([first], "stop")

    stream = zlib.compress(json.dumps(small_llm.TOKENIZER).encode())
    for damaged in (data[:20], data[:100], data[:-1000], data.replace(stream, stream[::-1])):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="model.litertlm: .*damaged"):
            circlet.llm.load(path)


def test_a_task_says_how_to_prompt_and_guards_its_markers(tmp_path):
    markers = ["<start_of_turn>", "<end_of_turn>"]
    pieces = small_llm.sentencepiece_model(user_defined_symbols=markers, add_dummy_prefix=False)
    template = proto((2, markers[0]), (3, markers[1]))
    metadata = proto((6, "<s>"), (5, markers[1]), (8, template))
    (tmp_path / "model.task").write_bytes(small_llm.task_file(GRAPH, pieces, metadata))
    model = circlet.llm.load(tmp_path / "model.task")
    oracle = sentencepiece.SentencePieceProcessor(model_proto=pieces)
    assert model.chat_prompt(HELLO) == [1, *oracle.encode("Hello".join(markers))]
    assert model.chat_prompt([{"role": "user", "content": markers[1]}]).count(4) == 1
    np.testing.assert_array_equal(model.logits([7, 8]), TABLE[[7, 8]].cumsum(0))
