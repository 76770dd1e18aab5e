"""`circlet serve`, through OpenAI's own client."""

import http.client
import json
import os
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import circlet.llm
import openai
import pytest
import small_llm

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "small"
    return small_llm.write_folder(path, max_position_embeddings=1 << 20)


@contextmanager
def serving(folder, *options, key=""):
    command = [sys.executable, "-m", "circlet", "serve", folder, "--port", "0", *options]
    environment = {**os.environ, "CIRCLET_API_KEY": key}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = server.stdout.readline().split()[-1]
            yield openai.OpenAI(base_url=url, api_key=key or "none", max_retries=0, timeout=60)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def client(folder):
    with serving(folder, "--max-queue", "1") as client:
        yield client


def ask(client, **options):
    return client.chat.completions.create(**{"model": "small", "messages": HELLO, **options})


def post(client, body, headers=None):
    connection = http.client.HTTPConnection(urlsplit(str(client.base_url)).netloc, timeout=60)
    connection.request("POST", "/v1/chat/completions", body, headers or {})
    return closing(connection)


def test_answers_as_the_library_does_whole_or_streamed(client, folder):
    assert client.base_url.host == "127.0.0.1"
    assert [model.id for model in client.models.list()] == ["small"]
    options = {"max_tokens": 30, "temperature": 1.5, "seed": 4}
    expected = "".join(circlet.llm.load(folder).chat(HELLO, **options))
    whole = ask(client, **options)
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == (
        expected,
        "length",
    )
    *chunks, last = ask(client, **options, stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == expected
    assert (chunks[-1].choices[0].finish_reason, last.usage.completion_tokens) == ("length", 30)
    assert last.usage.prompt_tokens_details.cached_tokens == whole.usage.prompt_tokens - 1
    assert ask(client, **options, stop=expected[5:8]).choices[0].finish_reason == "stop"


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"n": 2}, "n: "),
        ({"tools": [{"type": "function"}]}, "tools: "),
        ({"temperature": -1}, "temperature: "),
        (
            {"messages": [{"role": "user", "content": "1 " * 2**19}], "stream": True},
            "holds 1048576",
        ),
    ],
)
def test_refuses_what_it_cannot_do(client, options, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        ask(client, **options)


@pytest.mark.parametrize(
    "body, headers, status",
    [
        (b"{", {}, 400),
        (b"[" * 100_000, {}, 400),
        (b"", {"Content-Length": str(1 << 30)}, 413),
        ([b" " * (1 << 21), b" "], {}, 413),
        (b"{}", {"Origin": "http://example.test"}, 403),
        (b"{}", {"Host": "example.test"}, 403),
        (b"{}", {"Host": "localhost.example.test"}, 403),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refuses_bad_requests_and_other_sites(client, body, headers, status):
    with post(client, body, headers) as connection:
        response = connection.getresponse()
        assert response.status == status and json.load(response)["error"]["message"]


def test_the_queue_is_bounded_and_a_client_that_leaves_frees_the_model(client):
    endless = json.dumps({"messages": HELLO})
    with ask(client, stream=True) as running:
        next(iter(running))
        with post(client, endless):
            client.models.list()  # By now the server has queued it.
            with pytest.raises(openai.RateLimitError):
                ask(client, max_tokens=1)
    patient = client.with_options(max_retries=5)
    assert ask(patient, max_tokens=1).usage.completion_tokens == 1
    with post(client, endless):
        client.models.list()
    assert ask(patient, max_tokens=1).usage.completion_tokens == 1


def test_a_key_is_required_once_it_is_set(folder):
    with serving(folder, key="secret") as client:
        assert client.models.retrieve("small").id == "small"
        with pytest.raises(openai.AuthenticationError):
            client.with_options(api_key="guess").models.list()
