"""Uses LiteRT's CompiledModel as its guide does, and prints JSON: compiled_model_script.py MODEL"""

import json
import sys

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, CpuOptions, Options
from ai_edge_litert.hardware_accelerator import HardwareAccelerator

options = Options(HardwareAccelerator.CPU, CpuOptions(num_threads=2))
with CompiledModel.from_file(sys.argv[1], options=options) as model:
    report = {"signatures": str(model.get_signature_list())}
    for rows in (8, 3):
        model.resize_input_tensor(0, [rows, 64])
        inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
        inputs[0].write(np.arange(rows * 64, dtype=np.float32) % 7 - 3)
        model.run_by_index(0, inputs, outputs)
        report[f"{rows} rows"] = outputs[0].read(rows * 64, np.float32).tolist()
print(json.dumps(report | {"circlet": "circlet" in sys.modules}))
