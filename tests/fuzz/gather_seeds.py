"""Sorts the files that the pytest suites wrote into seeds: gather_seeds.py WRITTEN SEEDS"""

import json
import shutil
import struct
import sys
import zipfile
from pathlib import Path

LARGEST_SEED = 16384
MANIFEST = {
    "models": ["a.tflite", "b.tflite"],
    "model-types": ["tflite", "tflite"],
    "configs": ["config.cfg"],
    "pkg-inputs": ["0:0:0"],
    "pkg-outputs": ["1:0:0"],
    "model-connect": [{"from": "0:0:0", "to": ["1:0:0"]}],
}
BACKEND = {"device": "d", "whole_us": 9, "transfer_us": 1, "transfer_us_per_mib": 2}
TIMINGS = {"format": "circlet timings", "version": 1, "model": "", "threads": 1, "mixed_us": 1}


def main():
    written, seeds = map(Path, sys.argv[1:])
    shutil.rmtree(seeds, ignore_errors=True)
    for name in ("models", "model", "graph", "npy", "nnpackage", "timings", "package/metadata"):
        (seeds / name).mkdir(parents=True)
    models = sorted(written.rglob("*.tflite"))
    for i, path in enumerate(models):
        shutil.copy(path, seeds / f"models/{i}.tflite")
        (seeds / f"graph/{i}").write_bytes(struct.pack("<I4B", i, 6, 1, 0, 1))
        if path.stat().st_size <= LARGEST_SEED:
            shutil.copy(path, seeds / f"model/{i}")
    for i, path in enumerate(sorted(written.rglob("*.npy"))[::10]):
        shutil.copy(path, seeds / f"npy/{i}")

    unary = next(path for path in models if "ABS" in path.parent.name)
    files = {"a.tflite": unary.read_bytes(), "b.tflite": unary.read_bytes()}
    files |= {"metadata/MANIFEST": json.dumps(MANIFEST).encode(), "metadata/config.cfg": b"A=1\n"}
    with zipfile.ZipFile(seeds / "nnpackage/zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
            (seeds / "package" / name).write_bytes(contents)
    (seeds / "nnpackage/manifest").write_text(json.dumps(MANIFEST))

    backends = {name: BACKEND | {"node_us": {"0": 1, "1": len(name)}} for name in ("cpu", "opencl")}
    (seeds / "timings/0").write_text(json.dumps(TIMINGS | {"backends": backends}))


if __name__ == "__main__":
    main()
