"""Sorts the files that the tests wrote into seeds: gather_seeds.py WRITTEN SEEDS"""

import json
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

LARGEST_SEED = 16384
METADATA_SCHEMA = Path(__file__).parents[2] / "src/formats/tflite/metadata.fbs"
MANIFEST = {
    "models": ["a.tflite", "b.tflite"],
    "model-types": ["tflite", "tflite"],
    "configs": ["config.cfg"],
    "pkg-inputs": ["0:0:0"],
    "pkg-outputs": ["1:0:0"],
    "model-connect": [{"from": "0:0:0", "to": ["1:0:0"]}],
}
CONFIG = b"A = 1 # one\r\nB=\n"
BACKEND = {"device": "d", "whole_us": 9, "transfer_us": 1, "transfer_us_per_mib": 2}
TIMINGS = {"format": "circlet timings", "version": 1, "model": "", "threads": 1, "mixed_us": 1}


def gather_graphs(models, seeds):
    """An input names its model by number, and starts with one harmless mutation."""
    for i, path in enumerate(models):
        shutil.copy(path, seeds / f"models/{i:05}{path.suffix}")
        (seeds / f"graph/{i}").write_bytes(struct.pack("<H2B4B", i, 0, i % 256, 6, 0, 0, 1))


def gather_files(paths, folder):
    for i, path in enumerate(paths):
        if path.stat().st_size <= LARGEST_SEED:
            shutil.copy(path, folder / str(i))


def write_package(model, seeds):
    manifest = json.dumps(MANIFEST).encode()
    files = {"a.tflite": model, "b.tflite": model}
    files |= {"metadata/MANIFEST": manifest, "metadata/config.cfg": CONFIG}
    with zipfile.ZipFile(seeds / "nnpackage/zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
            (seeds / "package" / name).write_bytes(contents)
    (seeds / "nnpackage/folder").write_bytes(manifest + b"\0" + CONFIG)


def write_metadata(folder):
    unit = {"options_type": "NormalizationOptions", "options": {"mean": [1, 2, 3], "std": [4]}}
    outputs = [
        {"associated_files": [{"name": name, "type": f"TENSOR_{name}_LABELS"}]}
        for name in ("AXIS", "VALUE")
    ]
    subgraphs = [{"inputs": [{"process_units": [unit]}], "outputs": outputs}, {"outputs": [{}]}]
    source = folder / "0.json"
    source.write_text(json.dumps({"subgraphs": subgraphs}))
    subprocess.run(["flatc", "--binary", "-o", folder, METADATA_SCHEMA, source], check=True)
    source.unlink()
    with zipfile.ZipFile(folder / "0.bin", "a") as archive:
        archive.writestr("AXIS", "red\r\n green\n\nblue", zipfile.ZIP_DEFLATED)
        archive.writestr("VALUE", "\ufeffno\nyes\n")


def write_timings(folder):
    backends = {name: BACKEND | {"node_us": {"0": 1, "1": len(name)}} for name in ("cpu", "opencl")}
    (folder / "0").write_text(json.dumps(TIMINGS | {"backends": backends}))


def main():
    written, seeds = map(Path, sys.argv[1:])
    shutil.rmtree(seeds, ignore_errors=True)
    targets = ("graph", "metadata", "model", "nnpackage", "npy", "timings", "weights")
    for name in (*targets, "models", "package/metadata"):
        (seeds / name).mkdir(parents=True)
    models = sorted(written.rglob("*.tflite"))
    gather_graphs(models + sorted(written.rglob("*.graph")), seeds)
    gather_files(models + sorted(written.rglob("*.model")), seeds / "model")
    gather_files(sorted(written.rglob("*.npy"))[::10], seeds / "npy")
    with zipfile.ZipFile(seeds / "npy/archive", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(min(written.rglob("*.npy")), "x.npy")
    write_package(next(path for path in models if "ABS" in path.parent.name).read_bytes(), seeds)
    write_metadata(seeds / "metadata")
    write_timings(seeds / "timings")


if __name__ == "__main__":
    main()
