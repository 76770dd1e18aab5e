"""Each family and block type, on small seeded models, against Transformers and llama.cpp."""

import json

import circlet.llm
import gguf
import numpy as np
import pytest
import sentencepiece
import small_llm
import torch
import transformers

IDS = np.random.default_rng(0).integers(3, 400, 90).tolist()
SIZES = {
    "vocab_size": 400,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
ORIGINAL = {"original_max_position_embeddings": 64}
LLAMA3 = {"rope_type": "llama3", "factor": 4.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
YARN = {"rope_type": "yarn", "factor": 4.0, **ORIGINAL}
LONG = {"type": "longrope", "short_factor": [1.0, 1.1, 1.2, 1.3, 1.4, 1.5]}
LONG["long_factor"] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
GEMMA = {"num_hidden_layers": 7, "head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": 20}
# As Transformers 4 spells them, which is how the Hub's models do.
CONFIGS = {
    "llama": ("llama", {"tie_word_embeddings": True, "rope_theta": 500.0}),
    "llama3": ("llama", {"rope_scaling": LLAMA3 | ORIGINAL, "attention_bias": True}),
    "qwen2": ("qwen2", {"sliding_window": 20, "use_sliding_window": False, "rope_scaling": YARN}),
    "qwen3": ("qwen3", {"head_dim": 32}),
    "gemma3": ("gemma3_text", GEMMA | {"rope_scaling": {"rope_type": "linear", "factor": 8.0}}),
    "phi3": ("phi3", {"rope_scaling": LONG, "partial_rotary_factor": 0.75, **ORIGINAL}),
}
# llama.cpp has none of these.
FOLDER_CONFIGS = {
    "phi3_window": ("phi3", {"sliding_window": 20}),
    "qwen2_window": (
        "qwen2",
        {"sliding_window": 20, "use_sliding_window": True, "max_window_layers": 1},
    ),
    "gemma3_capped": (
        "gemma3_text",
        GEMMA | {"final_logit_softcapping": 2.0, "query_pre_attn_scalar": 9},
    ),
}


def save_model(folder, family, settings):
    """Returns the model, and its configuration as Transformers 4 spells it."""
    torch.manual_seed(0)
    settings = SIZES | settings
    config = transformers.AutoConfig.for_model(family, **json.loads(json.dumps(settings)))
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, weights in model.named_parameters():
        mean = 1 if "norm" in name and "gemma" not in family else 0
        torch.nn.init.normal_(weights, mean, 0.2 if weights.ndim == 1 else weights.shape[1] ** -0.5)
    model.save_pretrained(folder, max_shard_size="150KB")
    (folder / "tokenizer.model").write_bytes(small_llm.sentencepiece_model())
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    return model, {"model_type": family, **settings}


def logits_of(model, ids=IDS):
    with torch.no_grad():
        return model(torch.tensor([ids])).logits[0].numpy()


def error(logits, truth):
    return np.std(logits - truth) / np.std(truth)


# The cache's float16 rounds each key and value by up to 2^-11, in each of up to 7 layers.
TOLERANCE = 7 * 2**-11


@pytest.mark.parametrize("name", CONFIGS | FOLDER_CONFIGS)
def test_a_folder_gives_the_logits_of_transformers(tmp_path, name):
    original, older_config = save_model(tmp_path, *(CONFIGS | FOLDER_CONFIGS)[name])
    for _ in range(2):
        model = circlet.llm.load(tmp_path)
        for ids in (IDS[:50], IDS, IDS[:50]):  # LongRoPE changes in between.
            assert error(model.logits(ids), logits_of(original, ids)) < TOLERANCE
        (tmp_path / "config.json").write_text(json.dumps(older_config))


@pytest.mark.parametrize("name", CONFIGS)
def test_a_gguf_file_gives_the_logits_of_transformers_and_llama_cpp(tmp_path, llama, name):
    original, older_config = save_model(tmp_path, *CONFIGS[name])
    saved = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(saved | older_config))
    llama.convert(tmp_path, tmp_path / "model.gguf", "f32")
    model = circlet.llm.load(tmp_path / "model.gguf")
    assert error(model.logits(IDS), logits_of(original)) < TOLERANCE
    assert error(model.logits(IDS), llama.logits(tmp_path / "model.gguf", IDS)) < 2 * TOLERANCE

    pieces = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    for text in small_llm.corpus()[:20] if name == "llama" else ():
        assert model.tokenize(text + "🙂", add_start=False) == pieces.encode(text + "🙂")


@pytest.fixture(scope="module")
def wide_model(tmp_path_factory, llama):
    folder = tmp_path_factory.mktemp("wide")
    original, _ = save_model(folder, "qwen2", {"hidden_size": 256, "intermediate_size": 512})
    llama.convert(folder, folder / "model.gguf", "f32")
    return original, folder / "model.gguf"


KINDS = [
    "F16",
    "BF16",
    "Q4_0",
    "Q4_1",
    "Q5_0",
    "Q5_1",
    "Q8_0",
    "Q2_K",
    "Q3_K",
    "Q4_K",
    "Q5_K",
    "Q6_K",
    "IQ4_NL",
    "IQ4_XS",
]


@pytest.mark.parametrize("kind", KINDS)
def test_each_type_is_as_close_to_its_decoded_weights_as_llama_cpp(
    tmp_path, llama, wide_model, kind
):
    original, source = wide_model
    file = tmp_path / "model.gguf"
    llama.quantize(source, file, kind, "--pure")
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(file).tensors}
    assert tensors["blk.0.ffn_down.weight"].tensor_type.name == kind
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN2, SIZES["num_hidden_layers"])
    for name, weights in original.named_parameters():
        tensor = tensors[names.get_name(name, try_suffixes=[".weight", ".bias"])]
        weights.data = torch.tensor(gguf.quants.dequantize(tensor.data, tensor.tensor_type))
    truth = logits_of(original)
    allowed = max(1.2 * error(llama.logits(file, IDS), truth), TOLERANCE)
    assert error(circlet.llm.load(file).logits(IDS), truth) < allowed
