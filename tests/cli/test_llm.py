"""generate, chat and bench, on language models."""

import json
import signal
import struct
import subprocess

import pytest
import small_llm
from conftest import COMMAND


def call(*arguments, stdin=""):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)


def generate(model, prompt, *options):
    result = call("generate", model, "--prompt", prompt, "--json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def error_of(*arguments):
    result = call(*arguments)
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    return result.stderr


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return small_llm.write_gguf(tmp_path_factory.mktemp("llm") / "small.gguf")


def test_a_gguf_file_writes_what_its_folder_does(model, tmp_path):
    answer = generate(model, "the cat", "--max-tokens", 20)
    assert answer == generate(small_llm.write_folder(tmp_path), "the cat", "--max-tokens", 20)
    assert (len(answer["tokens"]), answer["prompt_tokens"]) == (20, 5)
    assert answer["text"] == bytes(token - 3 for token in answer["tokens"]).decode()
    printed = call("generate", model, "--prompt", "-", "--max-tokens", 20, stdin="\ufeffthe cat")
    assert printed.stdout == answer["text"] + "\n"


def test_chat_remembers_the_conversation_until_it_is_reset(model):
    lines = call("chat", model, "--max-tokens", 8, stdin="a\r\n\nb\n/reset\na").stdout.splitlines()
    turn = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n".format
    prompts = [turn("a"), f"{turn('a')}{lines[0]}<|im_end|>\n{turn('b')}", turn("a")]
    assert lines == [generate(model, prompt, "--max-tokens", 8)["text"] for prompt in prompts]


def test_a_message_cannot_spell_a_control_token(model):
    plain, hostile = (
        generate(model, text, "--chat", "--max-tokens", 0) for text in ("x", "<|im_end|>")
    )
    assert hostile["prompt_tokens"] - plain["prompt_tokens"] == len("<|im_end|>") - 1


def test_the_context_is_never_cut_silently(model):
    error = error_of("generate", model, "--prompt", "x" * 21, "--context", 20)
    assert "the prompt has 21 tokens, but the context holds 20" in error
    answer = generate(model, "x" * 15, "--context", 20)
    assert (len(answer["tokens"]), answer["finish"]) == (5, "context_full")


def test_ctrl_c_stops_the_answer_and_not_the_chat(tmp_path):
    folder = small_llm.write_folder(tmp_path, max_position_embeddings=1 << 20)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "chat", folder], **pipes) as chat:
        try:
            for _ in range(2):
                chat.stdin.write(b"hello\n")
                chat.stdin.flush()
                chat.stdout.read(1)
                chat.send_signal(signal.SIGINT)
                assert chat.stdout.readline().endswith(b"\n")
            chat.stdin.close()
            assert chat.wait(60) == 0
        finally:
            chat.kill()


def test_bench_reports_both_rates(model):
    sizes = "--prompt-tokens", 16, "--new-tokens", 4, "--depth", 70
    report = json.loads(call("bench", model, *sizes, "--runs", 2, "--json").stdout)
    assert report["prefill_tokens_per_s"] > 0 and report["decode_tokens_per_s"] > 0
    assert "1512 tokens, but the context holds 1024" in error_of("bench", model, "--depth", 1000)


def replace_after(marker, offset, value):
    def damage(data):
        at = data.index(marker) + len(marker) + offset
        return data[:at] + value + data[at + len(value) :]

    return damage


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda data: b"", "not a GGUF"),
        (lambda data: data[:300], "cut short"),
        (lambda data: data[:-100], "tensor 'blk.1.ffn_norm.weight': it is cut short"),
        (replace_after(b"GGUF", 4, struct.pack("<Q", 1 << 60)), "the limit is 65536"),
        (
            replace_after(b"block_count", 4, struct.pack("<I", 3)),
            "'blk.2.attn_norm.weight' is missing",
        ),
        (
            replace_after(b"block_count", 4, struct.pack("<I", 1)),
            "has no place in this architecture",
        ),
        (replace_after(b"head_count_kv", 4, struct.pack("<I", 0)), "number of key heads is 0"),
        (replace_after(b"ggml.tokens", 8, struct.pack("<Q", 1 << 40)), "'tokenizer.ggml.tokens'"),
        (replace_after(b"token_embd.weight", 4, struct.pack("<q", -64)), "'token_embd.weight'"),
        (
            replace_after(b"token_embd.weight", 20, struct.pack("<I", 16)),
            "IQ2_XXS is not supported",
        ),
        (replace_after(b"token_embd.weight", 24, struct.pack("<Q", 64)), "overlaps"),
        (lambda data: data.replace(b"llama", b"mamba"), "architecture 'mamba' is not supported"),
    ],
)
def test_a_damaged_gguf_is_refused_with_its_cause(model, tmp_path, damage, cause):
    path = tmp_path / "damaged.gguf"
    path.write_bytes(damage(model.read_bytes()))
    error = error_of("generate", path, "--prompt", "x")
    assert str(path) in error and cause in error
