"""What `circlet.litert.install()` and `python -m circlet.litert` make a program import."""

import ctypes
import os
import subprocess
import sys

import pytest
from circlet import litert


@pytest.fixture
def run(tmp_path):
    def run_script(script, *before, **modules):
        for name, text in (modules | {"script": script}).items():
            (tmp_path / f"{name}.py").write_text(text)
        paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(tmp_path)]))
        command = [sys.executable, *before, tmp_path / "script.py", "--flag", "-m"]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": paths})

    return run_script


def test_install_answers_to_litert_and_tflite_names_and_only_when_asked(run):
    run("""
import importlib.util, sys, circlet.litert
assert not {"tflite_runtime", "ai_edge_litert"} & sys.modules.keys()
import ai_edge_litert.interpreter
circlet.litert.install()
circlet.litert.install()
import tflite_runtime.interpreter as tflite
from ai_edge_litert import interpreter, schema_py_generated
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tensor_buffer import TensorBuffer
assert tflite.Interpreter is interpreter.Interpreter is Interpreter is circlet.litert.Interpreter
assert TensorBuffer is circlet.litert.compiled_model.TensorBuffer
assert importlib.util.find_spec("tflite_runtime")
""")


def test_install_reaches_child_processes(run):
    run("""
import multiprocessing, subprocess, sys

def owner():
    from ai_edge_litert.interpreter import Interpreter
    return Interpreter.__module__.split(".")[0]

if __name__ == "__main__":
    import circlet.litert
    circlet.litert.install()
    for method in ("spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply(owner) == "circlet"
    check = "import script, sys; assert 'numpy' not in sys.modules and script.owner() == 'circlet'"
    subprocess.run([sys.executable, "-c", check], check=True)
""")


def test_a_script_runs_as_itself_and_finds_tf_lite(run):
    script = """
import sys, probing
assert __name__ == "__main__" and sys.argv[1:] == ["--flag", "-m"] and sys.customized
assert not probing.HAS_TENSORFLOW
import using, tensorflow as tf
from tensorflow.lite.python.interpreter import Interpreter
assert using.kind() is tf.lite.Interpreter is Interpreter and "circlet" in Interpreter.__module__
assert tf.lite.experimental.OpResolverType.AUTO and not hasattr(tf, "keras")
"""
    run(
        script,
        "-m",
        "circlet.litert",
        sitecustomize="import sys; sys.customized = True",
        probing="import importlib.util; HAS_TENSORFLOW = importlib.util.find_spec('tensorflow')",
        using="import tensorflow as tf\ndef kind(): return tf.lite.Interpreter",
    )


def test_the_package_carries_the_c_library():
    version = ctypes.CDLL(str(litert.library_path())).TfLiteVersion
    version.restype = ctypes.c_char_p
    assert version() == b"2.19.1"
    told = subprocess.check_output([sys.executable, "-m", "circlet.litert", "--library"], text=True)
    assert told == f"{litert.library_path()}\n"
