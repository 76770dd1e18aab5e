"""A loaded language model."""

import operator
import os
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from circlet import _native
from circlet.llm._answer import Answer
from circlet.llm._hub import local_path

if TYPE_CHECKING:
    from circlet.llm._template import ChatTemplate

Message = Mapping[str, Any]

# Some templates make a control token of the role's name.
_ROLES = ("system", "user", "assistant", "tool")


def _token_list(ids: Iterable[SupportsIndex]) -> list[int]:
    tokens = [operator.index(token) for token in ids]
    for token in tokens:
        if not 0 <= token < 2**31:
            raise ValueError(f"token {token} is not in the vocabulary")
    return tokens


def _checked_text(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"expected text, not {type(text).__name__}")
    text.encode()  # A lone surrogate raises a ValueError that says where it is.
    return text


def _plain_message(message: Message) -> dict[str, Any]:
    if message.get("role") not in _ROLES:
        raise ValueError(f"the role {message.get('role')!r} is not one of {', '.join(_ROLES)}")
    content = message.get("content") or ""
    if isinstance(content, list):
        if any(part.get("type") != "text" for part in content):
            raise NotImplementedError("a message can hold only text")
        content = "".join(part["text"] for part in content)
    return {**message, "content": _checked_text(content)}


class LanguageModel:
    """Any threads may use it at once. Each call in progress has a cache of its own, and the cache
    of the last one to end serves the next, which computes only what follows their shared tokens."""

    def __init__(self, native: _native.LanguageModel) -> None:
        self._native = native
        self._idle: deque[_native.Generator] = deque(maxlen=1)

    @property
    def context_length(self) -> int:
        return self._native.context_length()

    @property
    def vocabulary_size(self) -> int:
        return self._native.vocabulary_size()

    def tokenize(self, text: str, *, special: bool = True, add_start: bool = True) -> list[int]:
        """Hugging Face's ids. For text that you do not trust, pass `special=False`: a control
        token's name is then plain text."""
        return self._native.tokenize([(_checked_text(text), special)], add_start)

    def detokenize(self, ids: Iterable[SupportsIndex]) -> str:
        """The text, without control tokens."""
        return self._native.detokenize(_token_list(ids))

    def logits(self, ids: Iterable[SupportsIndex]) -> NDArray[np.float32]:
        """A row for each position: the logits of the token that follows it."""
        tokens = _token_list(ids)
        # A text beyond the context is refused, and needs no room.
        count = len(tokens) if len(tokens) <= self.context_length else 0
        rows = np.empty((count, self.vocabulary_size), np.float32)
        generator = self._take_generator()
        try:
            generator.logits(tokens, rows)
        finally:
            self._idle.append(generator)
        return rows

    def generate(
        self,
        prompt: str | Iterable[SupportsIndex],
        max_tokens: int | None = None,
        *,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        min_p: float | None = None,
        repetition_penalty: float | None = None,
        presence_penalty: float = 0.0,
        frequency_penalty: float = 0.0,
        seed: int | None = None,
        stop: str | Sequence[str] | None = None,
        prompt_lookup: bool = True,
        should_stop: Callable[[], bool] | None = None,
    ) -> Answer:
        """Continues a text, which is trusted as in `tokenize`, or a list of ids.

        A setting left as None is as the model's files recommend. Where they are silent, the
        likeliest token is taken. `should_stop` is polled, also within a long prompt.
        """
        tokens = self.tokenize(prompt) if isinstance(prompt, str) else _token_list(prompt)
        options = _native.GenerateOptions()
        if max_tokens is not None:
            options.max_tokens = min(max_tokens, 2**62)
        stops = [stop] if isinstance(stop, str) else stop or []
        options.stop = [_checked_text(text) for text in stops]
        options.prompt_lookup = prompt_lookup
        sampling = _native.Sampling(
            temperature,
            top_k,
            top_p,
            min_p,
            repetition_penalty,
            presence_penalty,
            frequency_penalty,
            None if seed is None else seed % 2**64,
        )
        generator = self._take_generator()
        try:
            generator.start(tokens, options, sampling)
        except BaseException:
            self._idle.append(generator)
            raise
        return Answer(generator, self._idle.append, should_stop)

    def chat_prompt(self, messages: Sequence[Message], **variables: Any) -> list[int]:
        """The ids that ask for the assistant's next message, by the model's own template, which
        also gets `variables`. No text of either can become a control token."""
        turns = [_plain_message(message) for message in messages]
        if not turns:
            raise ValueError("there are no messages")
        if self._template is None:
            return self._native.chat_prompt([(turn["role"], turn["content"]) for turn in turns])
        variables = {"add_generation_prompt": True, "tools": None, **variables, "messages": turns}
        return self._native.tokenize(self._template.render(variables), False)

    def chat(
        self,
        messages: Sequence[Message],
        max_tokens: int | None = None,
        *,
        template_variables: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Answer:
        """Answers messages, each with a "role" and a "content". It takes `generate`'s options."""
        prompt = self.chat_prompt(messages, **(template_variables or {}))
        return self.generate(prompt, max_tokens, **options)

    @cached_property
    def _template(self) -> "ChatTemplate | None":
        native = self._native
        if not native.chat_template():
            return None
        from circlet.llm._template import ChatTemplate  # Jinja2 is slow to import.

        return ChatTemplate(
            native.chat_template(), native.added_tokens(), native.start_token(), native.end_token()
        )

    def _take_generator(self) -> _native.Generator:
        try:
            return self._idle.pop()
        except IndexError:
            return _native.Generator(self._native)


def load(
    path: str | os.PathLike[str],
    *,
    threads: int = 0,
    context_length: int | None = None,
    quantize: str | None = None,
    tokenizer: str | os.PathLike[str] | None = None,
    map_file: bool = False,
    backends: str | Sequence[str] = (),
) -> LanguageModel:
    """Loads a GGUF file, a Hugging Face folder, a .litertlm, a .task or litert-torch's .tflite.
    A string that names no path here may be a Hub id: OWNER/NAME, or OWNER/NAME/FILE.

    threads: 0 is the machine's fast cores.
    context_length: the most tokens in a prompt and its answer; by default, the model's own limit.
    quantize: "q8_0" or "q4_0" quantizes float weights while loading.
    tokenizer: a file or folder, for a bare .tflite that has none beside it.
    map_file: use the files themselves, which then must not change, and not private copies.
    backends: in order of preference, as for circlet.load.
    """
    native = _native.LanguageModel.load(
        os.fsencode(local_path(path) if isinstance(path, str) else path),
        threads,
        context_length or 0,
        (quantize or "").lower(),
        os.fsencode(tokenizer or ""),
        map_file,
        backends.split(",") if isinstance(backends, str) else list(backends),
    )
    return LanguageModel(native)
