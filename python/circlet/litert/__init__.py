"""The interpreter of `ai_edge_litert` and `tflite_runtime`, running on circlet."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any, NoReturn

from circlet.litert._interpreter import Interpreter, OpResolverType, SignatureRunner

__all__ = ["Interpreter", "OpResolverType", "SignatureRunner", "install", "load_delegate"]


def load_delegate(library: str, options: dict[str, Any] | None = None) -> NoReturn:
    """Always raises ValueError, which programs take as the sign to go on without the delegate."""
    raise ValueError(
        f"Failed to load delegate from {library}\n"
        "circlet does not load TFLite delegates; circlet.load(backends=...) reaches accelerators"
    )


def install() -> None:
    """Makes this module `ai_edge_litert.interpreter` and `tflite_runtime.interpreter`.

    It holds for this process, and for the imports that follow. Where one of those packages is
    installed, its other modules stay as they are.
    """
    this = sys.modules[__name__]
    for name in ("ai_edge_litert", "tflite_runtime"):
        sys.modules[f"{name}.interpreter"] = this
        try:
            package = importlib.import_module(name)
        except ImportError:
            package = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        vars(package)["interpreter"] = this
