"""A loaded model depends on no file, and on no thread of a parent process."""

import io
import json
import os
import pickle
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import circlet
import model_file as m
import numpy as np
import pytest
import small_models


def scaling(factor, size):
    tensors = [m.Tensor(name, [size]) for name in "xy"]
    tensors.append(m.Tensor("factor", [size], data=np.full(size, factor)))
    return m.encode(m.Subgraph(tensors, [0], [1], [m.Node(m.MUL, [0, 2], [1])]))


def python(program, *arguments):
    """What the program prints, in a process that may crash or hang alone."""
    source = "import os, sys, threading, time, circlet, numpy as np\n" + textwrap.dedent(program)
    command = [sys.executable, "-W", "ignore", "-c", source, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=60, check=True).stdout


@pytest.mark.parametrize("size", [4, 1 << 19])
@pytest.mark.parametrize("room_for_a_copy", [True, False])
def test_nothing_that_happens_to_the_file_matters(tmp_path, monkeypatch, size, room_for_a_copy):
    path = tmp_path / "model.tflite"
    path.write_bytes(scaling(2, size))
    monkeypatch.setenv("TMPDIR", str(tmp_path if room_for_a_copy else tmp_path / "missing"))
    model, x = circlet.load(path), np.ones(size, np.float32)
    assert os.listdir(tmp_path) == ["model.tflite"]
    for content in (scaling(3, size), b""):
        path.write_bytes(content)
        for each in (model, model.clone(), pickle.loads(pickle.dumps(model))):
            assert (each(x)[0] == 2).all()


def test_mapping_is_an_option(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(scaling(2, 4))
    models = [circlet.load(path)]
    assert str(path) not in Path("/proc/self/maps").read_text()
    models.append(circlet.load(path, map_file=True))
    assert str(path) in Path("/proc/self/maps").read_text()


PEAK = """
    def peak():
        return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
    start = peak()
"""


def test_packed_weights_take_the_place_of_the_copy(tmp_path):
    count, size = 16, 768
    tensors = [m.Tensor(f"x{i}", [1, size]) for i in range(count + 1)]
    tensors += [m.Tensor("w", [size, size], data=np.eye(size)) for _ in range(count)]
    nodes = [m.Node(m.FULLY_CONNECTED, [i, count + 1 + i, -1], [i + 1]) for i in range(count)]
    path = tmp_path / "model.tflite"
    path.write_bytes(m.encode(m.Subgraph(tensors, [0], [count], nodes)))
    added = python(PEAK + "    model = circlet.load(sys.argv[1]); print(peak() - start)", path)
    assert int(added) < 1.5 * path.stat().st_size


def test_an_interpreter_does_not_copy_the_scales_of_blocks(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(small_models.blockwise_product(4096))
    program = """
    from circlet.litert import Interpreter
    interpreter = Interpreter(sys.argv[1])
    interpreter.get_tensor_details()
    print(peak() - start)
    """
    assert int(python(PEAK + program, path)) < path.stat().st_size


def test_a_pickled_package_is_what_was_loaded_and_no_more(tmp_path):
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/MANIFEST").write_text(json.dumps({"models": ["a.tflite"]}))
    (tmp_path / "a.tflite").write_bytes(scaling(2, 4))
    (tmp_path / ".env").write_text("TOKEN=private")
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in ("metadata/MANIFEST", "a.tflite", ".env"):
            archive.write(tmp_path / name, name)
    models = [circlet.load(tmp_path), circlet.load(content.getvalue())]
    (tmp_path / "a.tflite").write_bytes(scaling(3, 4))
    for pickled in map(pickle.dumps, models):
        assert b"private" not in pickled
        assert pickle.loads(pickled)([1.0] * 4)[0].tolist() == [2] * 4


def test_a_child_forked_during_a_call_can_call(tmp_path):
    (tmp_path / "loop").write_bytes(small_models.endless_loop())
    program = """
    model = circlet.load(sys.argv[1])
    threading.Thread(target=model, args=([True],), daemon=True).start()
    time.sleep(0.2)
    if os.fork() == 0:
        import signal; signal.alarm(20)
        print(model([False])[0], flush=True)
    else:
        os.wait()
    os._exit(0)
    """
    assert python(program, tmp_path / "loop") == "[False]\n"


def test_a_child_forked_at_any_moment_of_the_first_load_and_run_works(demo):
    program = """
    import signal
    def use():
        model = circlet.load(sys.argv[1], threads=2)
        model(np.zeros(model.inputs[0].shape, np.int8))
    def fork(action):
        if (child := os.fork()) == 0:
            signal.alarm(20)
            os._exit(action() or 0)
        return child
    def trial():
        (thread := threading.Thread(target=use)).start()
        children = []
        while thread.is_alive() and len(children) < 8:
            children.append(fork(use))
        return int(any(os.waitpid(child, 0)[1] for child in children))
    print(sum(os.waitpid(fork(trial), 0)[1] for _ in range(10)))
    """
    assert python(program, demo) == "0\n"


def test_ctrl_c_stops_compiling(tmp_path):
    (tmp_path / "wide").write_bytes(m.encode(m.fan_out(20_000)))
    program = """
    import signal
    from circlet._options import Options
    from circlet._source import ModelFile
    def interrupt(*_):
        raise KeyboardInterrupt
    native = ModelFile(sys.argv[1]).native
    start = time.process_time()
    Options().compile(native)
    whole = time.process_time() - start
    signal.signal(signal.SIGPROF, interrupt)
    try:
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 0.001)
        Options().compile(native)
    except KeyboardInterrupt:
        print(time.process_time() - start < whole / 2)
    """
    assert python(program, tmp_path / "wide") == "True\n"
