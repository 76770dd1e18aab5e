"""Renders a model's own chat template, so that no message can spell a control token.

Before rendering, each character of a message that could begin a control token is swapped for a
stand-in from Unicode's private planes. Afterwards the stand-ins are swapped back, marked as
untrusted, and the tokenizer matches no control token across them.
"""

import json
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

_PRIVATE = range(0xF0000, 0x110000)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {_map_strings(k, change): _map_strings(v, change) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(item, change) for item in value]
    return value


class ChatTemplate:
    def __init__(
        self, source: str, added_tokens: Sequence[tuple[str, bool]], start: str, end: str
    ) -> None:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(
            raise_exception=_refuse,
            strftime_now=lambda pattern: datetime.now().strftime(pattern),
            bos_token=start,
            eos_token=end,
        )
        # These tags only mark what training would learn from.
        source = re.sub(r"(\{%-?\s*(?:end)?)generation(?=\s*-?%\})", r"\1with", source)
        try:
            self._template = environment.from_string(source)
        except (jinja2.TemplateError, RecursionError) as error:
            raise ValueError(f"the model's chat template is not valid: {error}") from error
        self._source = source
        self._openers = sorted({text[0] for text, control in added_tokens if control and text})
        # Templates look for ordinary added tokens, such as </think>, so those stay as they are.
        kept = [re.escape(text) for text, control in added_tokens if text and not control]
        openers = "|".join(map(re.escape, self._openers)) or "(?!)"
        self._opener = re.compile(f"(?={openers})(?!{'|'.join(kept) or '(?!)'}).", re.DOTALL)

    def render(self, variables: dict[str, Any]) -> list[tuple[str, bool]]:
        """The prompt in parts, each with whether it is trusted."""
        taken = set(self._source + json.dumps(variables, ensure_ascii=False))
        free = (chr(code) for code in _PRIVATE if chr(code) not in taken)
        stand_ins = dict(zip(self._openers, free, strict=False))
        if len(stand_ins) < len(self._openers):
            raise ValueError("the messages use all of Unicode's private characters")

        def disguise(text: str) -> str:
            return self._opener.sub(lambda match: stand_ins[match[0]], text)

        try:
            text = self._template.render(_map_strings(variables, disguise))
        except Exception as error:  # A template can raise whatever Python's operators do.
            raise ValueError(f"the model's chat template failed: {error}") from error
        originals = {stand_in: opener for opener, stand_in in stand_ins.items()}
        parts = re.split(f"({'|'.join(originals) or '(?!)'})", text)
        return [(originals.get(part, part), part not in originals) for part in parts]
