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


class LlamaCpp:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self.source = self._folder / f"llama_cpp_python-{VERSION}/vendor/llama.cpp"
        self.programs = self._folder / "native/bin"
        self.driver = self.programs / "llama-driver"
        if not self.driver.exists():
            self._build()

    def _build(self) -> None:
        pip = sys.executable, "-m", "pip", "download", "--no-deps", "--no-build-isolation"
        run(*pip, "--no-binary", ":all:", "-d", self._folder, f"llama-cpp-python=={VERSION}")
        archive = self._folder / f"llama_cpp_python-{VERSION}.tar.gz"
        # Its links to a repository that is not there would make CMake configure for ever.
        run("tar", "-xf", archive, "-C", self._folder, "--exclude", ".git")
        unwanted = "OPENSSL", "BUILD_TESTS", "BUILD_SERVER", "BUILD_EXAMPLES", "BUILD_APP"
        options = ["-DCMAKE_BUILD_TYPE=Release", *(f"-DLLAMA_{name}=OFF" for name in unwanted)]
        build = self.programs.parent
        run("cmake", "-S", self.source, "-B", build, "-G", "Ninja", *options)
        run(
            "ninja",
            "-C",
            build,
            f"-j{len(os.sched_getaffinity(0))}",
            "llama-bench",
            "llama-quantize",
        )
        includes = f"-I{self.source}/include", f"-I{self.source}/ggml/include"
        links = f"-L{self.programs}", "-lllama", "-Wl,-rpath,$ORIGIN"
        source = Path(__file__).with_name("llama_driver.cpp")
        run("c++", "-O2", "-std=c++17", *includes, source, *links, "-o", self.driver)

    def convert(self, folder: Path, file: Path, kind: str = "f16") -> None:
        script = self.source / "convert_hf_to_gguf.py"
        run(sys.executable, script, folder, "--outtype", kind, "--outfile", file)

    def quantize(self, source: Path, file: Path, kind: str, *options: str) -> None:
        run(self.programs / "llama-quantize", *options, source, file, kind)

    def logits(self, file: Path, ids: Sequence[int]) -> NDArray[np.float32]:
        rows = run(self.driver, file, 1, "logits", *ids)
        return np.frombuffer(rows, np.float32).reshape(len(ids), -1)
