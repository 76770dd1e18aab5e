"""Runs language models.

model = circlet.llm.load("model.gguf")
for text in model.chat([{"role": "user", "content": "Why is the sky blue?"}]):
    print(text, end="", flush=True)
"""

from circlet.llm._answer import Answer
from circlet.llm._model import LanguageModel, load

__all__ = ["Answer", "LanguageModel", "load"]
