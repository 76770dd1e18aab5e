"""Import hooks that answer to LiteRT's and TFLite's module names. They import circlet on demand."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, FrameType, ModuleType

_INTERPRETER = "circlet.litert"
_COMPILED_MODEL_PARTS = (
    "compiled_model",
    "cpu_kernel_mode",
    "cpu_options",
    "environment",
    "gpu_options",
    "hardware_accelerator",
    "options",
    "tensor_buffer",
)
# These replace the real modules.
_REPLACED = {
    "ai_edge_litert.interpreter": _INTERPRETER,
    "tflite_runtime.interpreter": _INTERPRETER,
    **{f"ai_edge_litert.{part}": "circlet.litert.compiled_model" for part in _COMPILED_MODEL_PARTS},
}
# These stand in for packages that are not installed, with the attributes that are listed.
_STAND_INS: dict[str, dict[str, str]] = {
    "ai_edge_litert": {"__version__": "2.4.1"},
    "tflite_runtime": {"__version__": "2.19.1"},
    "tensorflow": {"__version__": "2.19.1"},
    "tensorflow.lite": {},
    "tensorflow.lite.python": {},
}
_TENSORFLOW_MODULES = ("tensorflow.lite.experimental", "tensorflow.lite.python.interpreter")


def _mentions_lite(code: CodeType) -> bool:
    return any("lite" in name.split(".") for name in code.co_names) or any(
        _mentions_lite(inner) for inner in code.co_consts if isinstance(inner, CodeType)
    )


def _importer_wants_lite() -> bool:
    """Libraries import TensorFlow to learn whether all of it is there, and must still hear no."""
    frame: FrameType | None = sys._getframe()
    while frame and (
        frame.f_globals is globals() or frame.f_globals.get("__name__", "").startswith("importlib")
    ):
        frame = frame.f_back
    if frame is None:
        return False
    is_script = frame.f_globals.get("__name__") in ("__main__", "__mp_main__")
    return is_script or _mentions_lite(frame.f_code)


def _fill_stand_in(module: ModuleType) -> None:
    def attribute(name: str) -> object:
        path = f"{module.__name__}.{name}"
        if path in _STAND_INS or path in _TENSORFLOW_MODULES or path in _REPLACED:
            return importlib.import_module(path)
        if path == "tensorflow.lite.Interpreter":
            return importlib.import_module(_INTERPRETER).Interpreter
        raise AttributeError(f"{path} is not among what circlet.litert stands in for")

    vars(module).update(_STAND_INS[module.__name__], __getattr__=attribute)


class _CircletFinder:
    """The finder and loader of `names`."""

    def __init__(self, *names: str) -> None:
        self._names = names

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._names or not importlib.util.find_spec("circlet"):
            return None
        if name == "tensorflow" and not _importer_wants_lite():
            return None
        return ModuleSpec(name, self, is_package=name in _STAND_INS)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name in _STAND_INS:
            _fill_stand_in(module)
        else:
            sys.modules[name] = importlib.import_module(_REPLACED.get(name, _INTERPRETER))


def redirect() -> None:
    # By name, since a child process runs this file a second time when it imports circlet.
    if any(type(finder).__name__ == _CircletFinder.__name__ for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _CircletFinder(*_REPLACED))
    sys.meta_path.append(_CircletFinder(*_STAND_INS, *_TENSORFLOW_MODULES))
    for name in _REPLACED:
        if sys.modules.pop(name, None):
            importlib.import_module(name)
