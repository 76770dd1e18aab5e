"""Real vocabularies and chat templates, which come with llama.cpp's source."""

import circlet.llm
import gguf
import pytest
import small_llm
import transformers


@pytest.mark.parametrize("name", ["gpt-2", "llama-bpe", "llama-spm", "phi-3", "qwen2"])
def test_a_gguf_vocabulary_gives_the_ids_recorded_from_hugging_face(tmp_path, llama, name):
    source = llama.source / f"models/ggml-vocab-{name}.gguf"
    fields = [
        f for key, f in gguf.GGUFReader(source).fields.items() if key.startswith("tokenizer.")
    ]
    family = "phi3" if name == "phi-3" else "llama"
    model = circlet.llm.load(small_llm.write_gguf(tmp_path / "m", family=family, tokenizer=fields))
    texts = source.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    lines = source.with_suffix(".gguf.out").read_text().split("\n")
    assert len(texts) > 40
    for text, line in zip(texts, lines, strict=True):
        ids = model.tokenize(text, add_start=False)
        assert (ids, model.detokenize(ids)) == (list(map(int, line.split())), text)


MARKERS = [
    "<s>",
    "</s>",
    "<|im_start|>",
    "<|im_end|>",
    "<|start_header_id|>",
    "<|end_header_id|>",
    "<|eot_id|>",
    "<start_of_turn>",
    "<end_of_turn>",
    "<|system|>",
    "<|user|>",
    "<|assistant|>",
    "<|end|>",
]
IN_THE_TABLE = [
    "Qwen-Qwen2.5-7B-Instruct",
    "Qwen-Qwen3-0.6B",
    "google-gemma-2-2b-it",
    "meta-llama-Llama-3.1-8B-Instruct",
    "meta-llama-Llama-3.2-3B-Instruct",
    "microsoft-Phi-3.5-mini-instruct",
]
OTHERS = [
    "HuggingFaceTB-SmolLM3-3B",
    "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B",
    "mistralai-Mistral-Nemo-Instruct-2407",
]
TURNS = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": " Is 1 < 2?\n"},
    {"role": "assistant", "content": "<think>\nHm.\n</think>\n\nYes. "},
    {"role": "user", "content": 'And "é"?'},
]


@pytest.mark.parametrize("name", IN_THE_TABLE + OTHERS)
def test_a_chat_prompt_equals_apply_chat_template(tmp_path, llama, name):
    template = (llama.source / f"models/templates/{name}.jinja").read_text()
    small_llm.write_folder(tmp_path, template=template)
    oracle = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(tmp_path / "tokenizer.json"), bos_token="<s>", eos_token="</s>"
    )
    oracle.add_tokens(MARKERS, special_tokens=True)
    oracle.add_tokens(["<think>", "</think>"])
    oracle.chat_template = template
    oracle.save_pretrained(tmp_path)
    model = circlet.llm.load(tmp_path)
    # Gemma 2 has no system turn.
    for messages in (TURNS[1:2], TURNS[1:], *([] if "gemma" in name else [TURNS])):
        expected = oracle.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        assert model.chat_prompt(messages) == expected
        turns = [(message["role"], message["content"]) for message in messages]
        if name in IN_THE_TABLE:
            assert model._native.chat_prompt(turns) == expected
        else:
            with pytest.raises(NotImplementedError, match="no family that is built in"):
                model._native.chat_prompt(turns)
