"""Writes the seeds of llm_fuzzer: llm_seeds.py FOLDER, with tests/cli on the path."""

import sys
from pathlib import Path

import numpy as np
import small_llm
from small_llm import proto


def main() -> None:
    folder = Path(sys.argv[1])
    rope = {"rope_type": "yarn", "factor": 2, "original_max_position_embeddings": 8}
    small_llm.write_folder(folder, small_llm.llama_weights(8), rope_scaling=rope)
    small_llm.write_gguf(folder / "floats.gguf", small_llm.llama_weights(8))
    small_llm.write_gguf(folder / "blocks.gguf", small_llm.llama_weights(32), "Q4_0")

    graph = small_llm.summing_graph(np.eye(4, dtype=np.float32))
    pieces = small_llm.sentencepiece_model()
    turns = proto((1, proto((1, "a"), (2, "b"))), (2, proto((2, "c"))))
    stop = proto((1, proto((1, 2))))
    metadata = proto(
        (1, proto((2, "a"))), (2, stop), (3, turns), (4, proto((2, 5))), (7, "<|end|>")
    )
    parameters = proto((4, 1), (5, "</s>"), (7, 1), (17, turns))
    files = {
        "pieces": pieces,
        "metadata": metadata,
        "parameters": parameters,
        "litertlm": small_llm.litertlm_file(graph, metadata),
        "task": small_llm.task_file(graph, pieces, parameters),
    }
    for name, contents in files.items():
        (folder / name).write_bytes(contents)


if __name__ == "__main__":
    main()
