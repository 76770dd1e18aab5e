"""Runs clang-tidy on the given sources: tidy.py BUILD_FOLDER FILE..."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main() -> int:
    build = Path(sys.argv[1])
    wanted = {Path(name).resolve() for name in sys.argv[2:]}
    # A kernel is compiled once for each instruction set; one reading is enough.
    commands = {
        Path(entry["file"]).resolve(): entry
        for entry in json.loads((build / "compile_commands.json").read_text())
    }
    # Without the precompiled header, which is GCC's, a missing #include is found too.
    for entry in commands.values():
        entry["command"] = re.sub(r" -include \S*cmake_pch\S*", "", entry["command"])
    # For a file that this build leaves out, clang-tidy borrows a neighbour's command.
    folders = ["src", "src/api/nnfw", "include", "tests", f"{build}/generated"]
    includes = [f"--extra-arg=-I{Path(folder).resolve()}" for folder in folders]
    files = sorted(wanted)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        tidy = ["clang-tidy", "--quiet", "-p", folder, "--extra-arg=-Wno-unknown-warning-option"]
        tidy += includes
        results = pool.map(
            lambda name: subprocess.run([*tidy, name], capture_output=True, text=True), files
        )
        failures = [result for result in results if result.returncode != 0]
    for failure in failures:
        print(failure.stdout or failure.stderr)
    print(f"clang-tidy: {len(files)} files, {len(failures)} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
