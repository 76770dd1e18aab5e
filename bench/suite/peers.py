"""The other runtimes, each behind one interface and set up for latency as its manual advises.

A runtime is imported only by the process that runs it. Inputs are bound before timing and outputs
are read after it, so that a timed run is one call from Python into the runtime.
"""

import os
import sys
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import ClassVar

import numpy as np

from bench.suite import models
from bench.suite.models import Array
from bench.suite.results import CIRCLET_PYTHON


@dataclass(frozen=True)
class Job:
    """One model on a number of threads. Tensors are named as in the .tflite file, in its order."""

    folder: Path
    threads: int
    dynamic_range: bool
    input_names: list[str]
    output_names: list[str]
    # Asks for the runtime's slower, more accurate arithmetic, if it has a choice.
    precise: bool = False

    @property
    def tflite(self) -> str:
        return str(self.folder / models.MODEL_FILE)

    def onnx(self) -> Path:
        path = self.folder / models.ONNX_FILE
        if not path.exists():
            raise FileNotFoundError("tf2onnx has not converted this model")
        return path


class Peer(ABC):
    title: ClassVar[str]
    package: ClassVar[str]

    def __init__(self, job: Job) -> None:
        """Imports the runtime, which is no part of a model's load time or memory."""
        self.job = job

    def convert(self) -> None:
        """Writes the model in the runtime's own format, unless it is there or is not needed."""
        return

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def bind(self, inputs: list[Array]) -> None: ...

    @abstractmethod
    def invoke(self) -> None: ...

    @abstractmethod
    def outputs(self) -> list[Array]: ...

    def timed_invoke_ms(self) -> float:
        start = time.perf_counter_ns()
        self.invoke()
        return (time.perf_counter_ns() - start) / 1e6


class LiteRt(Peer):
    title = "LiteRT"
    package = "ai-edge-litert"
    module = "ai_edge_litert.interpreter"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._api = import_module(self.module)

    def load(self) -> None:
        # XNNPACK is the default delegate; allocate_tensors applies it.
        self._interpreter = self._api.Interpreter(self.job.tflite, num_threads=self.job.threads)
        self._interpreter.allocate_tensors()

    def bind(self, inputs: list[Array]) -> None:
        for detail, value in zip(self._interpreter.get_input_details(), inputs, strict=True):
            self._interpreter.set_tensor(detail["index"], value)

    def invoke(self) -> None:
        self._interpreter.invoke()

    def outputs(self) -> list[Array]:
        details = self._interpreter.get_output_details()
        return [self._interpreter.get_tensor(detail["index"]) for detail in details]


class CircletPython(LiteRt):
    """No peer, but timed as one, so that a call from Python counts on both sides."""

    title = "circlet from Python"
    package = "circlet"
    module = "circlet.litert"


class OpenVino(Peer):
    title = "OpenVINO"
    package = "openvino"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        # The package would import its converter, which reports usage over the network.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        self._api = import_module("openvino")
        self._core = self._api.Core()

    def load(self) -> None:
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": self.job.threads,
            "INFERENCE_PRECISION_HINT": "f32",
        }
        compiled = self._core.compile_model(self.job.tflite, "CPU", config)
        self._request = compiled.create_infer_request()

    def bind(self, inputs: list[Array]) -> None:
        for name, value in zip(self.job.input_names, inputs, strict=True):
            self._request.set_tensor(name, self._api.Tensor(value))

    def invoke(self) -> None:
        self._request.infer(share_outputs=True)

    def timed_invoke_ms(self) -> float:
        # Its Python wrapper costs tens of microseconds; `latency` is measured inside that.
        self.invoke()
        return float(self._request.latency)

    def outputs(self) -> list[Array]:
        return [self._request.get_tensor(name).data for name in self.job.output_names]


class OnnxRuntime(Peer):
    title = "ONNX Runtime"
    package = "onnxruntime"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        self._api = import_module("onnxruntime")
        self._path = job.folder / "model.dynamic.onnx" if job.dynamic_range else job.onnx()

    def convert(self) -> None:
        if self._path.exists():
            return
        quantize = import_module("onnxruntime.quantization").quantize_dynamic
        options = {"DefaultTensorType": import_module("onnx").TensorProto.FLOAT}
        with models.staged(self._path) as draft:
            # reduce_range is its manual's remedy for int8 products that saturate without VNNI.
            quantize(
                self.job.onnx(), draft, per_channel=True, reduce_range=True, extra_options=options
            )

    def load(self) -> None:
        options = self._api.SessionOptions()
        options.intra_op_num_threads = self.job.threads
        if self.job.precise:
            # Without VNNI its default int8 products saturate.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = self._api.InferenceSession(self._path, options, ["CPUExecutionProvider"])

    def bind(self, inputs: list[Array]) -> None:
        self._binding = self._session.io_binding()
        for name, value in zip(self.job.input_names, inputs, strict=True):
            # The converted model's int8 activations are shifted to uint8.
            shifted = value.view(np.uint8) ^ 0x80 if value.dtype == np.int8 else value
            self._binding.bind_cpu_input(name, shifted)
        for name in self.job.output_names:
            self._binding.bind_output(name)

    def invoke(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def outputs(self) -> list[Array]:
        return list(self._binding.copy_outputs_to_cpu())


class Mnn(Peer):
    title = "MNN"
    package = "MNN"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._api = import_module("MNN")
        self._path = job.folder / "model.mnn"

    def convert(self) -> None:
        if self._path.exists():
            return
        # What the mnnconvert command calls, less its usage report over the network.
        convert = import_module("_tools").mnnconvert
        with models.staged(self._path) as draft:
            command = ["mnnconvert", "--MNNModel", str(draft)]
            if self.job.dynamic_range:
                command += ["--weightQuantBits", "8"]
            convert([*command, "-f", "TFLITE", "--modelFile", self.job.tflite])
            if not draft.exists():
                convert([*command, "-f", "ONNX", "--modelFile", str(self.job.onnx())])
            if not draft.exists():
                raise RuntimeError("its converter refuses the model, as TFLite and as ONNX")

    def load(self) -> None:
        self._net = self._api.Interpreter(str(self._path))
        # "low" memory is how MNN is asked to keep weights in int8 and quantize activations.
        config = {
            "backend": "CPU",
            "numThread": self.job.threads,
            "memory": "low" if self.job.dynamic_range else "normal",
            "precision": "high" if self.job.precise else "normal",
        }
        self._session = self._net.createSession(config)

    def bind(self, inputs: list[Array]) -> None:
        for name, value in zip(self.job.input_names, inputs, strict=True):
            tensor = self._net.getSessionInput(self._session, name)
            if (element := tensor.getDataType()) is None:
                raise TypeError(f"its Python interface takes no {value.dtype} input")
            layout = tensor.getDimensionType()
            tensor.copyFrom(self._api.Tensor(tensor.getShape(), element, value, layout))

    def invoke(self) -> None:
        if status := self._net.runSession(self._session):
            raise RuntimeError(f"runSession gave error {status}")

    def outputs(self) -> list[Array]:
        tensors = [self._net.getSessionOutput(self._session, n) for n in self.job.output_names]
        return [np.array(tensor.getNumpyData()) for tensor in tensors]


class Onert(Peer):
    title = "onert"
    package = "onert"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        os.environ["NUM_THREADS"] = str(job.threads)
        self._api = import_module("onert.native.libnnfw_api_pybind")

    def load(self) -> None:
        self._session = self._api.infer.nnfw_session(self.job.tflite, "cpu")
        self._session.set_prepare_config(self._api.prepare_config.ENABLE_INTERNAL_OUTPUT_ALLOC)
        self._session.prepare()

    def bind(self, inputs: list[Array]) -> None:
        for index, value in enumerate(inputs):
            self._session.set_input(index, value)

    def invoke(self) -> None:
        self._session.run()

    def outputs(self) -> list[Array]:
        return [self._session.get_output(index) for index in range(self._session.output_size())]


PEERS: dict[str, type[Peer]] = {
    "litert": LiteRt,
    "openvino": OpenVino,
    "onnxruntime": OnnxRuntime,
    "mnn": Mnn,
    "onert": Onert,
}
WORKERS = PEERS | {CIRCLET_PYTHON: CircletPython}
