"""Runs the same calls on LiteRT's CompiledModel and on ours, and compares their public names."""

import inspect
import re

import model_file as files
import numpy as np
import pytest
from ai_edge_litert import compiled_model as real
from ai_edge_litert import interpreter as real_interpreter
from circlet import litert
from circlet.litert import compiled_model as ours
from conftest import ROOT
from test_litert import DIFFERENCE, X, plain

SCRIPT = """
it.get_signature_list(), it.get_signature_by_index(0), it.get_num_signatures()
it.get_signature_index(key), it.get_signature_index("absent")
it.get_input_tensor_details(key), it.get_output_tensor_details(key)
it.get_input_tensor_details("absent")
it.get_input_buffer_requirements(1), it.get_output_buffer_requirements(0)
it.create_input_buffer_by_name(key, "absent")
a.get_tensor_details(), host(X).get_tensor_details()
a.write(X.astype("f8"))
a.write(X.tolist())
a.write(np.zeros(4, "f4"))
y.read(4, np.float32)
a.write(X), b.write(X[:, ::-1]), it.run_by_index(0, [a, b], [y]), y.read(3, np.float32)
it.run_by_index(0, [b, a], [y]), y.read(2, "f4"), y.read(3, np.uint8)
it.run_by_index(0, [a], [y])
it.run_by_name(key, dict(zip(names["inputs"], [a, b])), {names["outputs"][0]: y}), y.read(3, "f4")
it.run_by_name(key, {}, {})
it.resize_input_tensor(0, [2, 3])
it.resize_input_tensor_by_name(key, "absent", [2, 3])
it.resize_input_tensor(0, [2, 3], strict=False), it.get_input_tensor_details(key)
it.run_by_index(0, [a, b], [y])
module.CompiledModel.from_file("absent.tflite")
module.CompiledModel.from_buffer(content, module.HardwareAccelerator.CPU, options=module.Options())
"""


def outcomes(module, content):
    it = module.CompiledModel.from_buffer(content)
    (a, b), (y,) = it.create_input_buffers(0), it.create_output_buffers(0)
    ((key, names),) = it.get_signature_list().items()
    scope = locals() | {"np": np, "X": X, "host": module.TensorBuffer.create_from_host_memory}
    for line in SCRIPT.strip().splitlines():
        try:
            yield line, plain(eval(line, scope))
        except (ValueError, RuntimeError) as error:
            yield line, type(error)


@pytest.mark.parametrize(
    "content", [DIFFERENCE, files.encode(files.difference())], ids=["named", "unnamed"]
)
def test_behaves_as_litert(content):
    assert list(outcomes(ours, content)) == list(outcomes(real, content))


def test_a_buffer_may_be_both_input_and_output():
    model = ours.CompiledModel.from_buffer(DIFFERENCE)
    state, step = X.copy(), np.full(3, 2, np.float32)
    buffers = [ours.TensorBuffer.create_from_host_memory(array) for array in (state, step)]
    for _ in range(2):
        model.run_by_index(0, buffers, buffers[:1])
    assert state.tolist() == [[1, 0, 3]]


def test_an_npu_alone_is_refused():
    with pytest.raises(RuntimeError, match="a CPU or a GPU"):
        ours.CompiledModel.from_buffer(DIFFERENCE, ours.HardwareAccelerator.NPU)


def public_names(module):
    for name, value in vars(module).items():
        if name.startswith("_") or not getattr(value, "__module__", "").startswith("ai_edge"):
            continue
        yield name
        if inspect.isclass(value) and not name.startswith(("Qualcomm", "IntelOpenVino")):
            yield from (f"{name}.{member}" for member in vars(value) if member[0] != "_")


def test_each_public_name_is_here_or_in_the_docs():
    made = {
        "Interpreter": litert.Interpreter(model_content=DIFFERENCE),
        "CompiledModel": ours.CompiledModel.from_buffer(DIFFERENCE),
        "Environment": ours.Environment.create(),
        "Options": ours.Options(),
    }
    missing = set()
    for module, real_module in ((litert, real_interpreter), (ours, real)):
        for path in public_names(real_module):
            name, _, member = path.partition(".")
            owner = made.get(name, getattr(module, name, None))
            if owner is None or (member and not hasattr(owner, member)):
                missing.add(path)
    (row,) = re.findall(r"^\| Absent \|.*", (ROOT / "docs/migrating.md").read_text(), re.MULTILINE)
    assert missing == set(re.findall(r"`(\w+\.\w+)`", row))
