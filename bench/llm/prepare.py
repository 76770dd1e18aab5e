"""Makes the benchmark's models, once: prepare.py FOLDER"""

import sys
import types
from pathlib import Path

from bench.llm.llama_cpp import LlamaCpp

SIZES = ("135M", "360M")
KINDS = ("Q4_0", "Q8_0", "Q4_K_M")
EXPORTS = {"int8": "dynamic_wi8_afp32", "int4": "dynamic_wi4b32_afp32"}
EXPORTED_CONTEXT = 1024


def checkpoint(folder: Path, size: str) -> Path:
    return folder / f"SmolLM2-{size}-Instruct"


def export(source: Path, target: Path, recipe: str) -> None:
    import litert_torch  # noqa: F401
    from ai_edge_litert import schema_py_generated as schema

    # The exporter asks TensorFlow for the schema alone, which LiteRT has too.
    parent = types.ModuleType("python")
    vars(parent)["schema_py_generated"] = schema
    stand_ins = dict.fromkeys(["tensorflow", "tensorflow.lite", "tensorflow.lite.python"], parent)
    sys.modules.update(stand_ins)
    from litert_torch.generative.export_hf import export as exporter

    for name in stand_ins:
        del sys.modules[name]
    exporter.export(
        model=str(source),
        output_dir=str(target),
        prefill_lengths=[128],
        cache_length=EXPORTED_CONTEXT,
        quantization_recipe=recipe,
    )


def main() -> None:
    import huggingface_hub

    folder = Path(sys.argv[1])
    llama = LlamaCpp(folder)
    for size in SIZES:
        source, halves = checkpoint(folder, size), folder / f"{size}-F16.gguf"
        if not halves.exists():
            huggingface_hub.snapshot_download(
                f"HuggingFaceTB/{source.name}",
                local_dir=source,
                allow_patterns=["*.json", "model.*"],
            )
            llama.convert(source, halves)
        for kind in KINDS:
            if not (file := folder / f"{size}-{kind}.gguf").exists():
                llama.quantize(halves, file, kind)
    for name, recipe in EXPORTS.items():
        if not (folder / name / "model.litertlm").exists():
            export(checkpoint(folder, "135M"), folder / name, recipe)


if __name__ == "__main__":
    main()
