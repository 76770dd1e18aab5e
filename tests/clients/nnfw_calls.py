"""Usage: nnfw_calls.py LIBRARY FOLDER

Makes each call of a script, valid or not, in each state of a session, and prints what came of it
as JSON. Every call gets a process of its own, so a crash is one more result.
"""

import ctypes as c
import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
from model_file import ADD, Node, Subgraph, Tensor, encode

FLOAT32, NCHW, INTERNAL_OUTPUTS = 0, 2, 1
ADD_OPTIONS = (11, [])
MANGLED = {
    "get_config": "_Z15nnfw_get_configP12nnfw_sessionPKcPcm",
    "set_config": "_Z15nnfw_set_configP12nnfw_sessionPKcS2_",
    "get_output": "_Z15nnfw_get_outputP12nnfw_sessionjP15nnfw_tensorinfoPPKv",
    "load_circle_from_buffer": "_Z28nnfw_load_circle_from_bufferP12nnfw_sessionPhm",
}


class Info(c.Structure):
    _fields_ = [("dtype", c.c_int32), ("rank", c.c_int32), ("dims", c.c_int32 * 6)]


def info(*dims, rank=None):
    return c.pointer(Info(FLOAT32, len(dims) if rank is None else rank, dims))


def doubling(shape, dtype="float32", identifier=b"TFL3", **fields):
    tensors = [Tensor(name, shape, dtype, **fields) for name in "xy"]
    add = Subgraph(tensors, [0], [1], [Node(ADD, [0, 0], [1], ADD_OPTIONS)])
    return encode(add, identifier=identifier)


def write_models():
    model = doubling([1, 4])
    for name in ("add.tflite", "add.TFLITE", "add", "add.bin"):
        Path(name).write_bytes(model)
    Path("add.circle").write_bytes(doubling([1, 4], identifier=b"CIR0"))
    Path("open.tflite").write_bytes(doubling([1, 4], shape_signature=[-1, 4]))
    Path("image.tflite").write_bytes(doubling([1, 2, 3, 4]))
    Path("uint8.tflite").write_bytes(doubling([1, 4], "uint8", quantization=(0.5, 8)))
    Path("noise.tflite").write_bytes(bytes(range(64)))
    Path("folder").mkdir(exist_ok=True)
    Path("package/metadata").mkdir(parents=True, exist_ok=True)
    Path("package/add.tflite").write_bytes(model)
    manifest = {"models": ["add.tflite"], "model-types": ["tflite"], "configs": ["a.cfg"]}
    Path("package/metadata/MANIFEST").write_text(json.dumps(manifest))
    Path("package/metadata/a.cfg").write_text("EXECUTOR = Dataflow # comment\nBACKENDS=cpu\n")


class Session:
    """`session.prepare()` is nnfw_prepare(session), and its status goes into `seen`."""

    def __init__(self, library):
        self.library, self.handle, self.seen = library, c.c_void_p(), []
        self.x, self.y = np.arange(32, dtype=np.float32), np.zeros(32, np.float32)

    def __getattr__(self, name):
        def call(*arguments):
            function = self.library[MANGLED.get(name, f"nnfw_{name}")]
            self.seen.append(function(self.handle, *map(self._convert, arguments)))
            return self

        return call

    @staticmethod
    def _convert(value):
        if isinstance(value, np.ndarray):
            return c.c_void_p(value.ctypes.data)
        if isinstance(value, int):
            return c.c_size_t(value)
        return value.encode() if isinstance(value, str) else value

    def note(self, value):
        self.seen.append(value)
        return self

    def create(self):
        return self.note(self.library.nnfw_create_session(c.byref(self.handle)))

    def load(self, path="add.tflite"):
        return self.load_model_from_file(path)

    def bind(self, input_bytes=16, output_bytes=16):
        self.set_input(0, FLOAT32, self.x, input_bytes)
        return self.set_output(0, FLOAT32, self.y, output_bytes)

    def resize(self, *dims):
        return self.set_input_tensorinfo(0, info(*dims))

    def values(self, count=8):
        return self.note(self.y[:count].tolist())

    def shapes(self):
        for call in (self.input_tensorinfo, self.output_tensorinfo):
            found = Info()
            call(0, c.pointer(found)).note([found.dtype, *found.dims[: found.rank]])
        return self

    def number(self, name, *arguments):
        found = c.c_uint32(77)
        return getattr(self, name)(*arguments, c.pointer(found)).note(found.value)

    def config(self, key, size=128):
        text = c.create_string_buffer(128)
        return self.get_config(key, text, size).note(text.value.decode())

    def fetch(self, index=0):
        return self.get_output(index, info(), c.pointer(c.c_void_p()))


STATES = {
    "null": lambda s: s,
    "I": lambda s: s.create(),
    "L": lambda s: s.create().load(),
    "P": lambda s: s.create().load().prepare().bind(),
    "R": lambda s: s.create().load().prepare().bind().run_async(),
    "F": lambda s: s.create().load().prepare().bind().run(),
}


def call(name, *arguments):
    return lambda s: getattr(s, name)(*arguments)


def port_calls(port):
    buffer = np.zeros(4, np.float32)
    return {
        f"{port}_size": call("number", f"{port}_size"),
        f"{port}_size null": call(f"{port}_size", None),
        f"{port}_tensorinfo null": call(f"{port}_tensorinfo", 0, None),
        f"{port}_tensorinfo index": call(f"{port}_tensorinfo", 1, info()),
        f"{port}_tensorindex": call("number", f"{port}_tensorindex", "xy"[port == "output"]),
        f"{port}_tensorindex unknown": call("number", f"{port}_tensorindex", "z"),
        f"{port}_tensorindex long": call("number", f"{port}_tensorindex", "x" * 64),
        f"{port}_tensorindex null name": call("number", f"{port}_tensorindex", None),
        f"{port}_tensorindex null index": call(f"{port}_tensorindex", "x", None),
        f"set_{port}": call(f"set_{port}", 0, FLOAT32, buffer, 16),
        f"set_{port} short": call(f"set_{port}", 0, FLOAT32, buffer, 15),
        f"set_{port} null": call(f"set_{port}", 0, FLOAT32, None, 16),
        f"set_{port} empty": call(f"set_{port}", 0, FLOAT32, None, 0),
        f"set_{port} index": call(f"set_{port}", 1, FLOAT32, buffer, 16),
        f"set_{port} other type": call(f"set_{port}", 0, 1, buffer, 16),
        f"set_{port}_layout": call(f"set_{port}_layout", 0, 1),
        f"set_{port}_layout unknown": call(f"set_{port}_layout", 0, 3),
        f"set_{port}_layout index": call(f"set_{port}_layout", 1, 1),
    }


def load_circle(session, size=None):
    session.circle = Path("add.circle").read_bytes()
    session.load_circle_from_buffer(session.circle, len(session.circle) if size is None else size)


FILES = ["add.tflite", "add.TFLITE", "add.circle", "add", "add.bin", "noise.tflite", "none.tflite"]
CALLS = {
    **port_calls("input"),
    **port_calls("output"),
    **{f"load {path}": call("load", path) for path in [*FILES, "package", "folder", None]},
    "load long": call("load", "./" * 512 + "add.tflite"),
    "load_circle": load_circle,
    "load_circle empty": lambda s: load_circle(s, 0),
    "load_circle cut": lambda s: load_circle(s, 40),
    "load_circle null": call("load_circle_from_buffer", None, 8),
    **{name: call(name) for name in ("prepare", "run", "run_async", "await", "close_session")},
    **{name: call(name) for name in ("reset_prepare_config", "reset_execute_config", "shapes")},
    **{f"set_workspace {path}": call("set_workspace", path) for path in (".", "", None)},
    **{
        f"set_available_backends {names}": call("set_available_backends", names)
        for names in ("cpu", "none", "c" * 31, "c" * 32, None)
    },
    **{
        f"set_backends_per_operation {text}": call("set_backends_per_operation", text)
        for text in ("0=cpu", "9=none;", "", "cpu", "x=cpu", "0=cpu=1", None)
    },
    "resize": call("resize", 2, 4),
    "resize zero": call("resize", 0, 4),
    "resize negative": call("resize", -1, 4),
    "resize scalar": call("resize"),
    "resize null": call("set_input_tensorinfo", 0, None),
    "resize index": call("set_input_tensorinfo", 1, info(1)),
    "resize rank 7": call("set_input_tensorinfo", 0, info(*[1] * 6, rank=7)),
    "resize rank -1": call("set_input_tensorinfo", 0, info(rank=-1)),
    "query": lambda s: s.query_info_u32(0, c.pointer(c.c_uint32())),
    "query unknown": call("number", "query_info_u32", 1),
    "query null": call("query_info_u32", 0, None),
    "apply_tensorinfo": call("apply_tensorinfo", 0, Info()),
    "set_op_backend": call("set_op_backend", "ADD", "cpu"),
    "prepare_pipeline": call("prepare_pipeline", None),
    "push_pipeline_input": call("push_pipeline_input", None, None),
    "pop_pipeline_output": call("pop_pipeline_output", None),
    "register": call("register_custom_op_info", "op", c.pointer(c.c_void_p(8))),
    "register null id": call("register_custom_op_info", None, c.pointer(c.c_void_p(8))),
    "register null info": call("register_custom_op_info", "op", None),
    **{f"set_prepare_config {key}": call("set_prepare_config", key, None) for key in range(3)},
    **{f"set_execute_config {key}": call("set_execute_config", key, None) for key in range(4)},
    **{
        f"set_config {key} {value}": call("set_config", key, value)
        for key, value in [
            ("EXECUTOR", "Parallel"),
            ("EXECUTOR", None),
            ("NUM_THREADS", "2"),
            ("USE_SCHEDULER", "0"),
            ("PROFILING_MODE", "0"),
            ("GRAPH_DOT_DUMP", "0"),
            ("ENABLE_LOG", "0"),
            ("BACKENDS", "cpu"),
            ("NONE", "1"),
            (None, "1"),
        ]
    },
    **{f"get_config {key}": call("config", key) for key in ("EXECUTOR", "NUM_THREADS", None)},
    "get_config short": call("config", "EXECUTOR", 6),
    "get_config null": call("get_config", "EXECUTOR", None, 8),
    "get_output": call("fetch"),
    "get_output null info": call("get_output", 0, None, c.pointer(c.c_void_p())),
    "get_output null buffer": call("get_output", 0, info(), None),
}


def ready(s, path="add.tflite"):
    return s.load(path).prepare()


def internal(s):
    return s.load().set_prepare_config(INTERNAL_OUTPUTS, None).prepare()


def channels_first(s):
    ready(s, "image.tflite").bind(96, 96).set_input_layout(0, NCHW).run().values(24).shapes()
    s.set_input_layout(0, 1).set_output_layout(0, NCHW).run().values(24).shapes()


STORIES = {
    "no input": lambda s: ready(s).set_output(0, FLOAT32, s.y, 16).run(),
    "no output": lambda s: ready(s).set_input(0, FLOAT32, s.x, 16).run(),
    "short input": lambda s: ready(s).bind(15, 16).run().bind().run().values(),
    "short output": lambda s: ready(s).bind(16, 15).run().bind().run().values(),
    "long buffers": lambda s: ready(s).bind(128, 128).run().values(),
    "resize first": lambda s: s.load().resize(2, 4).shapes().prepare().shapes(),
    "resize later": lambda s: ready(s).resize(2, 4).shapes().bind(32, 32).run().shapes().values(),
    "resize after binding": lambda s: ready(s).bind(32, 32).resize(8).run().shapes().values(),
    "resize back": lambda s: ready(s).resize(8).bind(32, 32).run().resize(1, 4).shapes().run(),
    "resize, short input": lambda s: ready(s).bind(16, 32).resize(2, 4).run(),
    "resize, short output": lambda s: ready(s).resize(2, 4).bind(32, 16).run().shapes(),
    "resize first, short output": lambda s: s.load().resize(2, 4).prepare().bind(32, 16).run(),
    "open size": lambda s: s.load("open.tflite").shapes().prepare().shapes(),
    "open size, run": lambda s: ready(s, "open.tflite").bind().run().values().shapes(),
    "open size, given": lambda s: s.load("open.tflite").resize(2, 4).prepare().shapes(),
    "await": lambda s: getattr(ready(s).bind().run_async(), "await")().values().run(),
    "await a failure": lambda s: getattr(ready(s).bind(16, 4).run_async(), "await")(),
    "internal": lambda s: internal(s).set_input(0, FLOAT32, s.x, 16).fetch().run().fetch().fetch(1),
    "internal and bound": lambda s: internal(s).bind().run().values().fetch(),
    "channels first": channels_first,
    "floats for uint8": lambda s: ready(s, "uint8.tflite").bind().run().values().shapes(),
    "no back end": lambda s: s.load().set_available_backends("none").prepare(),
    "no back end, retry": lambda s: (
        s.load().set_available_backends("none").prepare().set_available_backends("cpu").prepare()
    ),
    "skipped back end": lambda s: (
        s.load().set_available_backends("none;cpu").config("BACKENDS").prepare().bind().run()
    ),
    "placed nowhere": lambda s: s.load().set_backends_per_operation("0=none").prepare(),
    "no such operation": lambda s: s.load().set_backends_per_operation("9=cpu").prepare(),
    **{
        f"executor {name}": lambda s, name=name: s.load().set_config("EXECUTOR", name).prepare()
        for name in ("Linear", "Dataflow", "Parallel", "None")
    },
    "profile alone": lambda s: s.load().set_prepare_config(0, None).prepare(),
    "package config": lambda s: s.load("package").config("EXECUTOR").config("BACKENDS"),
    "no workspace": lambda s: ready(s.set_workspace("")).set_execute_config(1, None),
    "create null": lambda s: s.note(s.library.nnfw_create_session(None)),
}


def in_child(library, start, script):
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        signal.alarm(20)
        session = start(Session(library))
        assert not any(session.seen), session.seen
        session.seen.clear()
        script(session)
        os.write(writer, json.dumps(session.seen).encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        text = pipe.read()
    _, status = os.waitpid(child, 0)
    return "crash" if os.WIFSIGNALED(status) else json.loads(text)


def main():
    library = c.CDLL(sys.argv[1])
    os.chdir(sys.argv[2])
    write_models()
    results = {name: in_child(library, STATES["I"], story) for name, story in STORIES.items()}
    for name, script in CALLS.items():
        for state, start in STATES.items():
            results[f"{name} @{state}"] = in_child(library, start, script)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
