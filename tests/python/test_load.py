import copy
import gc
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import circlet
import metadata_file
import model_file as files
import numpy as np
import pytest
import small_models
from model_file import NEG, RELU, Node, Subgraph, Tensor, encode, identity, unary
from numpy.testing import assert_array_equal

A, B = np.float32([[5, 1, 7]]), np.float32([[2, 3, 3]])
DIFFERENCE = encode(files.difference(), signatures=["main"])


def test_inputs_and_outputs_go_by_position_signature_name_or_tensor_name():
    model = circlet.load(DIFFERENCE)
    for outputs in (model(A, B), model(A, in1=B), model(in1=B, in0=A), model(b=B, a=A)):
        (y,) = outputs
        assert y.tolist() == [[3, 0, 4]]
        assert y is outputs[0] is outputs["out0"] is dict(outputs)["out0"]
    assert [(tensor.name, tensor.shape) for tensor in model.outputs] == [("out0", (1, 3))]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda model: model(A), TypeError, r"takes \['in0', 'in1'\], but 1"),
        (lambda model: model(A, B, B), TypeError, "but 3"),
        (lambda model: model(A, c=B), TypeError, "no input 'c'"),
        (lambda model: model(A, a=B), TypeError, "'a' was given twice"),
        (lambda model: model(A, B.astype("uint8")), TypeError, "'in1': expected float32"),
        (lambda model: model(A, None), TypeError, "'in1': expected float32"),
        (lambda model: model(A, np.ones((2, 2))), ValueError, r"'in1' has shape \[2,2\]"),
        (lambda model: model.resize([1, 3], [2, 2]), ValueError, "node 0 .* do not broadcast"),
        (lambda model: model(A, B)["z"], KeyError, "no output 'z'"),
        (lambda model: model.signature("z"), ValueError, "no signature 'z'"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_model_usable(call, kind, message):
    model = circlet.load(DIFFERENCE)
    model(A, B)
    with pytest.raises(kind, match=message):
        call(model)
    assert model(A, B)[0].tolist() == [[3, 0, 4]]


@pytest.mark.parametrize(
    ("source", "options", "kind", "message"),
    [
        ("absent.tflite", {}, FileNotFoundError, "absent.tflite"),
        (b"", {}, ValueError, "."),
        (DIFFERENCE[:90], {}, ValueError, "."),
        (encode(unary("Unheard")), {}, NotImplementedError, "Unheard"),
        (DIFFERENCE, {"threads": -1}, ValueError, "threads is -1"),
        (DIFFERENCE, {"executor": "fast"}, ValueError, "executor"),
        (DIFFERENCE, {"timeout": float("nan")}, ValueError, "timeout"),
        (DIFFERENCE, {"backends": "absent"}, RuntimeError, "absent"),
    ],
    ids=range(8),
)
def test_loading_fails_with_the_cause(source, options, kind, message):
    with pytest.raises(kind, match=message):
        circlet.load(source, **options)


def test_any_layout_and_precision_is_accepted():
    model = circlet.load(encode(unary(NEG)))
    grid = np.arange(24, dtype=np.float32).reshape(4, 6)
    misaligned = np.frombuffer(b"\0" + grid.tobytes(), np.float32, offset=1)
    layouts = [grid.T, grid[::-1, ::2], np.broadcast_to(grid, (2, 4, 6)), misaligned, grid[:0]]
    for value in [*layouts, grid.astype(">f4"), grid.astype("f8"), [1, 2], 3.5, np.float32(2)]:
        model.resize(np.shape(value))
        assert_array_equal(model(value)[0], -np.array(value, np.float32), strict=True)


def test_integers_are_converted_only_where_they_keep_their_meaning():
    assert circlet.load(encode(identity([1], "int32")))(np.int64([7]))[0].dtype == np.int32
    quantized = circlet.load(encode(identity([1], "int8", quantization=(0.5, 0))))
    assert quantized([-3])[0].tolist() == [-3]
    for value in ([200], [0.5], np.uint8([3])):
        with pytest.raises(TypeError, match="expected int8"):
            quantized(value)


@pytest.mark.parametrize("dtype", sorted(files.TYPE_CODES.keys() - {"string", "resource", "int4"}))
def test_every_type_comes_back_as_a_new_array(dtype):
    value = np.array([1, 0], dtype)
    (result,) = circlet.load(encode(identity([2], dtype)))(value)
    assert_array_equal(result, value, strict=True)
    assert not np.shares_memory(result, value)


def test_strings_are_bytes_and_may_be_given_as_text():
    model = circlet.load(encode(identity([2, 2], "string")))
    assert model([["é", b"a\0"], ["", "x"]])[0].tolist() == [["é".encode(), b"a\0"], [b"", b"x"]]
    model.resize(())
    assert model("one")[0].item() == b"one"
    with pytest.raises(TypeError, match="expected str or bytes"):
        model(np.array([1], object))


def test_results_outlive_later_calls_the_model_and_its_bytes():
    content = bytearray(small_models.true_positions())
    model = circlet.load(content)
    content[:] = bytes(len(content))
    results = [model(np.arange(size) % 2 == 1)[0] for size in (4, 1, 6)]
    del model
    gc.collect()
    assert [result.tolist() for result in results] == [[[1], [3]], [], [[1], [3], [5]]]


def test_a_call_keeps_no_array():
    model, value = circlet.load(encode(unary(NEG))), np.float32([1, 2])
    references = [weakref.ref(value), weakref.ref(model(value)[0])]
    del value
    assert [reference() for reference in references] == [None, None]


def test_signatures_keep_their_own_shapes():
    model = circlet.load(encode(unary(NEG), unary(RELU), signatures=["neg", "relu"]))
    relu = model.signature("relu")
    assert model.signatures == ("neg", "relu")
    for _ in range(2):
        assert model([1, -2, 3])[0].tolist() == [-1, 2, -3]
        assert relu(in0=[-1])[0].tolist() == [0]
    assert pickle.loads(pickle.dumps(relu))([-1])[0].tolist() == [0]


def test_state_lasts_until_reset_and_is_not_copied():
    model = circlet.load(encode(*files.accumulator(10)))
    assert [model([1, 1])[0][0] for _ in range(2)] == [11, 12]
    for other in (model.clone(), copy.deepcopy(model)):
        assert other([1, 1])[0][0] == 11
    assert model([1, 1])[0][0] == 13
    model.reset()
    assert model([1, 1])[0][0] == 11


def test_a_pickle_needs_no_file(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(DIFFERENCE)
    model = circlet.load(path, threads=2)
    path.unlink()
    outputs = pickle.loads(pickle.dumps(model))(A, B)
    assert pickle.loads(pickle.dumps(outputs))["out0"].tolist() == [[3, 0, 4]]


def test_a_package_folder_pickles(tmp_path):
    (tmp_path / "metadata").mkdir()
    manifest = '{"major-version": "1", "models": ["m.tflite"], "model-types": ["tflite"]}'
    (tmp_path / "metadata/MANIFEST").write_text(manifest)
    (tmp_path / "m.tflite").write_bytes(DIFFERENCE)
    assert pickle.loads(pickle.dumps(circlet.load(tmp_path)))(A, B)[0].tolist() == [[3, 0, 4]]


@pytest.mark.parametrize("shared", [True, False])
def test_threads_get_their_own_results(shared):
    model = circlet.load(encode(unary(NEG)))

    def work(size):
        mine, value = model if shared else model.clone(), np.full(size * 999, size, np.float32)
        return all(np.array_equal(mine(value)[0], -value) for _ in range(200))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(1, 5)))


def test_a_run_times_out():
    model = circlet.load(small_models.endless_loop(), timeout=0.05)
    with pytest.raises(TimeoutError):
        model([True])


def run_with_endless_model(script):
    start = "import circlet, os, signal, sys, threading, time\n"
    start += "model = circlet.load(sys.stdin.buffer.read())\n"
    command, content = [sys.executable, "-c", start + script], small_models.endless_loop()
    done = subprocess.run(command, input=content, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def test_another_thread_runs_meanwhile_and_its_ctrl_c_stops_the_model():
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    model([True])
except KeyboardInterrupt:
    print(model([False])[0])
"""
    assert run_with_endless_model(script) == b"[False]\n"


def test_python_exits_cleanly_while_a_daemon_thread_calls():
    script = """
def spin():
    while True:
        model([False])
threading.Thread(target=spin, daemon=True).start()
time.sleep(0.1)
"""
    assert run_with_endless_model(script) == b""


def with_custom(op, **options):
    """-Mine(x), for two values."""
    tensors = [Tensor(name, [2]) for name in ("x", "mine", "y")]
    graph = Subgraph(tensors, [0], [2], [Node("Mine", [0, -1], [1]), Node(NEG, [1], [2])])
    return circlet.load(encode(graph), custom_ops={"Mine": op}, **options)


@pytest.mark.parametrize("executor", ["linear", "parallel"])
def test_a_custom_operator_may_keep_its_inputs(executor):
    seen = []

    def double(x, absent, options):
        seen.append((x, absent, options))
        return x * 2

    model = with_custom(circlet.CustomOp(double, lambda x, _: [x]), executor=executor)
    assert model([1, 2])[0].tolist() == [-2, -4]
    assert model([3, 4, 5])[0].tolist() == [-6, -8, -10]
    assert (seen[0][0].tolist(), *seen[0][1:]) == ([1, 2], None, b"")


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (lambda x, _: 1 // 0, ZeroDivisionError, "node 0 'mine'"),
        (lambda x, _: x[:1], ValueError, r"shape \(1,\), but \(2,\)"),
        (lambda x, _: (x, x), ValueError, "has 1 outputs"),
        (lambda x, _: x * 1j, TypeError, "complex"),
    ],
)
def test_a_custom_operators_fault_reaches_the_caller(function, kind, message):
    with pytest.raises(kind, match=message):
        with_custom(function)([1, 2])


def test_a_custom_operator_cannot_reenter_its_model_nor_keep_it_alive():
    owner = []
    owner.append(with_custom(lambda x, _, owner=owner: owner[0](x)[0]))
    with pytest.raises(RuntimeError, match="already running"):
        owner[0]([1, 2])
    reference = weakref.ref(owner[0])
    del owner
    gc.collect()
    assert reference() is None


def test_the_wheel_loads_no_library_that_a_system_may_lack():
    package = Path(circlet.__file__).parent
    listing = subprocess.check_output(["ldd", package / "bin/circlet"], text=True)
    found = [line.split() for line in listing.splitlines() if "=>" in line]
    outside = {name.split(".")[0] for name, _, path, *_ in found if str(package) not in path}
    assert "libc" in outside
    assert outside <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}


@pytest.mark.parametrize("shape", [(1, 6), (4, 1), (4,)])
def test_fixed_sizes_change_only_by_a_resize(shape):
    model, x = circlet.load(encode(unary(NEG, (1, 4)))), np.ones(shape, np.float32)
    with pytest.raises(ValueError, match=r"input 0 'x' has shape .* expects \[1,4\]"):
        model(x)
    model.resize(x=shape)
    for each in (model, model.clone(), pickle.loads(pickle.dumps(model))):
        assert each(x)[0].shape == shape


def test_a_batch_that_the_outputs_do_not_follow_is_refused_every_time():
    model = circlet.load(encode(files.flattener()))
    for _ in range(2):
        with pytest.raises(ValueError, match="not a batch"):
            model(np.ones((3, 4), np.float32))
        assert model(np.ones((1, 4), np.float32))[0].shape == (1, 4)


def test_options_of_the_wrong_type_are_named(demo):
    circlet.load(demo, memory_limit=1e9, threads=np.int64(1))
    wrong = {"threads": "2", "memory_limit": "1G", "timeout": "1", "backends": [1]}
    for name, value in (*wrong.items(), ("threads", 1.5), ("placement", {"ADD": 1})):
        with pytest.raises((TypeError, ValueError), match=f"^{name} "):
            circlet.load(demo, **{name: value})


def test_outputs_answer_as_a_mapping_does():
    outputs = circlet.load(encode(unary(NEG)))([1.0, 2.0])
    assert "y" in outputs and "x" not in outputs and outputs.get("x") is None
    assert [(name, value.tolist()) for name, value in outputs.items()] == [("y", [-1, -2])]


def test_a_model_shows_its_metadata_and_labels():
    content = metadata_file.labelled(identity([1, 3]), ["cat", "dog", "eel"])
    model = circlet.load(content)
    assert model.labels == model.labels_of("x") == ["cat", "dog", "eel"]
    assert list(model.metadata) == ["TFLITE_METADATA"]
    assert circlet.load(encode(identity([1, 3]))).labels == []
