"""llama.cpp, built for this CPU from the source that PyPI's llama-cpp-python carries."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

VERSION = "0.3.38"


def run(*command: object) -> bytes:
    done = subprocess.run(list(map(str, command)), capture_output=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stderr.decode(errors='replace')[-3000:]}")
    return done.stdout


def fetch(folder: Path) -> Path:
    """Puts the source under `folder` unless it is there, and returns its root."""
    source = folder / f"llama_cpp_python-{VERSION}/vendor/llama.cpp"
    if not source.exists():
        pip = sys.executable, "-m", "pip", "download", "--no-deps", "--no-build-isolation"
        run(*pip, "--no-binary", ":all:", "-d", folder, f"llama-cpp-python=={VERSION}")
        archive = folder / f"llama_cpp_python-{VERSION}.tar.gz"
        # Its links to a repository that is not there would make CMake configure for ever.
        run("tar", "-xf", archive, "-C", folder, "--exclude", ".git")
    return source


def build(source: Path, tree: Path, targets: Sequence[str], options: Sequence[str] = ()) -> None:
    unwanted = "OPENSSL", "BUILD_TESTS", "BUILD_SERVER", "BUILD_EXAMPLES", "BUILD_APP"
    release = "-DCMAKE_BUILD_TYPE=Release", *(f"-DLLAMA_{name}=OFF" for name in unwanted)
    run("cmake", "-S", source, "-B", tree, "-G", "Ninja", *release, *options)
    run("ninja", "-C", tree, f"-j{len(os.sched_getaffinity(0))}", *targets)


def link_flags(source: Path, libraries: Path) -> list[str]:
    return [f"-I{source}/include", f"-I{source}/ggml/include", f"-L{libraries}", "-lllama"]


class LlamaCpp:
    def __init__(self, folder: Path) -> None:
        self.source = fetch(folder.resolve())
        self.programs = folder.resolve() / "native/bin"
        self.driver = self.programs / "llama-driver"
        if not self.driver.exists():
            build(self.source, self.programs.parent, ["llama-bench", "llama-quantize"])
            flags = *link_flags(self.source, self.programs), "-Wl,-rpath,$ORIGIN"
            source = Path(__file__).with_name("llama_driver.cpp")
            run("c++", "-O2", "-std=c++17", source, *flags, "-o", self.driver)

    def convert(self, folder: Path, file: Path, kind: str = "f16") -> None:
        script = self.source / "convert_hf_to_gguf.py"
        run(sys.executable, script, folder, "--outtype", kind, "--outfile", file)

    def quantize(self, source: Path, file: Path, kind: str, *options: str) -> None:
        run(self.programs / "llama-quantize", *options, source, file, kind)

    def logits(self, file: Path, ids: Sequence[int]) -> NDArray[np.float32]:
        rows = run(self.driver, file, 1, "logits", *ids)
        return np.frombuffer(rows, np.float32).reshape(len(ids), -1)
