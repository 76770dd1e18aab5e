"""The interpreter of `ai_edge_litert` and `tflite_runtime`, running on circlet.

`circlet.litert.compiled_model` has LiteRT's newer API.
"""

import os
from pathlib import Path

import circlet
from circlet.litert import _redirect
from circlet.litert._interpreter import (
    Delegate,
    Interpreter,
    InterpreterWithCustomOps,
    OpResolverType,
    SignatureRunner,
    load_delegate,
)

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "install",
    "library_path",
    "load_delegate",
]


def install() -> None:
    """Makes later imports of LiteRT's and TFLite's interpreters give circlet's.

    It holds in this process and, through PYTHONPATH, in the Python processes that it starts. Where
    one of those packages is installed, its other modules stay as they are.
    """
    _redirect.redirect()
    site = str(Path(__file__).with_name("_site"))
    paths = os.environ.get("PYTHONPATH", "")
    if site not in paths.split(os.pathsep):
        os.environ["PYTHONPATH"] = site + os.pathsep + paths if paths else site


def library_path(name: str = "libtensorflowlite_c.so") -> Path:
    """Where this package has TFLite's C library or, by name, `libLiteRt.so`."""
    path = Path(circlet.__file__).parent / "lib" / name
    path.stat()  # For FileNotFoundError.
    return path
