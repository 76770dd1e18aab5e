"""Fetching a model from the Hugging Face Hub."""

import os
import re

_ID = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(/(?P<file>\w[\w./-]*))?")
_MODEL_FILES = (".gguf", ".litertlm", ".task", ".tflite")
_FOLDER_FILES = [
    "chat_template.jinja",
    "config.json",
    "generation_config.json",
    "model*.safetensors",
    "model.safetensors.index.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
]


def local_path(name: str) -> str:
    """Fetches OWNER/NAME or OWNER/NAME/FILE. What may be a mistyped path stays as it is."""
    match = _ID.fullmatch(name)
    if match is None or os.path.lexists(match["owner"]):
        return name
    if name.endswith(_MODEL_FILES) != (match["file"] is not None):
        return name
    try:
        import huggingface_hub
    except ImportError as error:
        raise ImportError(
            f"there is no file {name!r}; to fetch it from the Hub, pip install 'circlet[llm]'"
        ) from error
    if match["file"]:
        return str(huggingface_hub.hf_hub_download(match["repository"], match["file"]))
    return str(huggingface_hub.snapshot_download(name, allow_patterns=_FOLDER_FILES))
