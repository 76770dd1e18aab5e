"""Estimates a language model's cycles in circlet and in llama.cpp, by armsim.py's method.

    python -m bench.arm.llmsim WORK LLM_DIR MODEL.gguf... [--cores a76] [--steps decode]

WORK is the folder that `make bench-arm-llm` filled. llama.cpp is cross-built under LLM_DIR.
"""

import argparse
import itertools
import os
from pathlib import Path

import numpy as np

from bench.arm import armsim
from bench.llm import llama_cpp

ROOT = Path(__file__).resolve().parents[2]
DEBIAN = ROOT / "build/arm64-root"
# The C library must be that of armsim.py's dynamic loader, so its folder comes first.
LIBRARIES = (
    f"{armsim.SYSROOT}/lib:{DEBIAN}/lib/aarch64-linux-gnu:{DEBIAN}/usr/lib/aarch64-linux-gnu"
)
# What llama.cpp's native build would find on each core.
DOT = "armv8.2-a+dotprod+fp16"
ARCHITECTURES = {
    "a53": "armv8-a",
    "a72": "armv8-a",
    "a55": DOT,
    "a76": DOT,
    "a710": f"{DOT}+i8mm",
    "x3": f"{DOT}+i8mm",
}
# A whole trace would take gigabytes. One part in so many is kept of each step's.
THINNING = {"prefill": 200, "decode": 4}
# Each runtime's driver, and whether it is asked for flash attention.
RUNTIMES = {
    "circlet": ("llm-circlet", 0),
    "llama": ("llm-llama", 0),
    "llama-flash": ("llm-llama", 1),
}


def cross_build(source: Path, folder: Path, architecture: str, target: str) -> Path:
    """Builds one of llama.cpp's libraries, and returns the folder that holds it."""
    tree = folder / architecture
    if not (tree / f"bin/lib{target}.so").exists():
        options = (
            f"--toolchain={ROOT}/cmake/aarch64.cmake",
            "-DGGML_NATIVE=OFF",
            f"-DGGML_CPU_ARM_ARCH={architecture}",
        )
        llama_cpp.build(source, tree, [target], options)
    return tree / "bin"


def build_peer(work: Path, folder: Path, cores: list[str]) -> dict[str, Path]:
    """Builds llama.cpp's driver. Only ggml-cpu depends on the core: returns its folder for each."""
    source = llama_cpp.fetch(folder)
    common = cross_build(source, folder, DOT, "llama")
    llama_cpp.run(
        "aarch64-linux-gnu-g++", "-O2", "-std=c++20", "-DUSE_LLAMA",
        Path(__file__).with_name("llm_driver.cc"), *llama_cpp.link_flags(source, common),
        f"-Wl,-rpath,{common}", "-o", work / "llm-llama",
    )  # fmt: skip
    return {core: cross_build(source, folder, ARCHITECTURES[core], "ggml-cpu") for core in cores}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--cores", default="a76,a710", help=f"of {','.join(ARCHITECTURES)}")
    parser.add_argument("--steps", default=",".join(THINNING))
    parser.add_argument("--runtimes", default=",".join(RUNTIMES))
    parser.add_argument("--tokens", type=int, default=128, help="in the prompt")
    parser.add_argument("--samples", type=int, default=400, help="windows given to llvm-mca")
    parser.add_argument("--profile", type=int, default=0, help="show so many hot functions")
    parser.add_argument("--listing", action="store_true", help="and each one's hottest block")
    args = parser.parse_args()
    cores, steps, runtimes = (text.split(",") for text in (args.cores, args.steps, args.runtimes))
    if unknown := {*cores, *steps, *runtimes} - {*ARCHITECTURES, *THINNING, *RUNTIMES}:
        parser.error(f"unknown: {', '.join(unknown)}")
    work = args.work.resolve()
    (work / "runs").mkdir(exist_ok=True)
    peers = [runtime for runtime in runtimes if runtime != "circlet"]
    kernels = build_peer(work, args.folder.resolve(), cores) if peers else {}

    print("model\tcore\tstep\truntime\tinstructions\tcycles")
    for model, core, step in itertools.product(args.models, cores, steps):
        totals, logits = {}, {}
        for runtime in runtimes:
            driver, flash = RUNTIMES[runtime]
            libraries = kernels[core] if runtime in peers else LIBRARIES
            os.environ["QEMU_SET_ENV"] = (
                f"LD_LIBRARY_PATH={libraries},STEP={step},TOKENS={args.tokens},FLASH={flash}"
            )
            stem = str(work / "runs" / f"{model.stem}.{core}.{step}.{runtime}")
            armsim.record(work, driver, model, armsim.CORES[core], stem, THINNING[step])
            trace = armsim.Trace(f"{stem}.trace")
            cycles = armsim.estimate_cycles(trace, armsim.CORES[core], args.samples, raw=False)
            totals[runtime], logits[runtime] = cycles.total(), np.fromfile(f"{stem}.out", "f4")
            row = model.stem, core, step, runtime, trace.instructions, cycles.total()
            print(*row, sep="\t", flush=True)
            armsim.print_profile(trace, cycles, args.profile, args.listing)
        if peers and "circlet" in runtimes:
            best = min(peers, key=lambda runtime: totals[runtime])
            correlation = np.corrcoef(logits["circlet"], logits[best])[0, 1]
            ratio = totals[best] / totals["circlet"]
            print(f"  {best} over circlet: {ratio:.2f}; the logits correlate by {correlation:.4f}")


if __name__ == "__main__":
    main()
