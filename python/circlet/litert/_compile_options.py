"""The settings of LiteRT's CompiledModel, and what they mean in circlet."""

import enum
import os
import warnings
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from circlet import _options

_FORCE_FP16 = 4  # Among XNNPACK's flags.


class HardwareAccelerator(enum.IntFlag):
    CPU = 1
    GPU = 2
    NPU = 4


class CpuKernelMode(enum.IntEnum):
    """REFERENCE runs on the `ref` back end, and the others on `cpu`."""

    DELEGATE = 0
    XNNPACK = 0
    REFERENCE = 1
    BUILTIN = 2


@dataclass
class CpuOptions:
    num_threads: int = 0
    kernel_mode: CpuKernelMode | None = None
    enable_ynnpack: bool = False
    xnnpack_flags: int | None = None
    xnnpack_weight_cache_path: str = ""


@dataclass
class GpuOptions:
    """These tune LiteRT's own accelerator. `opencl` computes in float32 whatever they say."""

    enforce_f32: bool = False
    constant_tensor_sharing: bool = False
    infinite_float_capping: bool = False
    benchmark_mode: bool = False
    allow_src_quantized_fc_conv_ops: bool = False
    hint_waiting_for_completion: bool = False


class QualcommOptions(SimpleNamespace):
    """Holds what it is given. circlet uses no NPU."""


class IntelOpenVinoOptions(SimpleNamespace):
    """Holds what it is given. circlet uses no NPU."""


class Options:
    def __init__(
        self,
        hardware_accelerators: HardwareAccelerator = HardwareAccelerator.CPU,
        cpu_options: CpuOptions | None = None,
        gpu_options: GpuOptions | None = None,
        qualcomm_options: QualcommOptions | None = None,
        intel_openvino_options: IntelOpenVinoOptions | None = None,
    ) -> None:
        self.hardware_accelerators = hardware_accelerators
        self.cpu_options = cpu_options or CpuOptions()
        self.gpu_options = gpu_options or GpuOptions()
        self.qualcomm_options = qualcomm_options or QualcommOptions()
        self.intel_openvino_options = intel_openvino_options or IntelOpenVinoOptions()

    @classmethod
    def create(cls) -> "Options":
        return cls()

    def _translate(self) -> _options.Options:
        cpu, wanted = self.cpu_options, self.hardware_accelerators
        backends = ["opencl"] if wanted & HardwareAccelerator.GPU else []
        if wanted & HardwareAccelerator.CPU:
            backends.append("ref" if cpu.kernel_mode == CpuKernelMode.REFERENCE else "cpu")
        if not backends:
            raise RuntimeError(f"circlet runs on a CPU or a GPU, but got {wanted!r}")
        if wanted & HardwareAccelerator.NPU:
            warnings.warn("circlet uses no NPU", RuntimeWarning, stacklevel=4)
        cache = os.fsencode(cpu.xnnpack_weight_cache_path)
        return _options.Options(
            backends=tuple(backends),
            threads=max(cpu.num_threads, 1),
            precision="fast" if (cpu.xnnpack_flags or 0) & _FORCE_FP16 else "exact",
            cache_dir=b"" if cache in (b"", b":memory") else cache + b".circlet",
        )


@dataclass(frozen=True)
class EnvironmentOptions:
    """These locate LiteRT's plug-ins, which circlet does not load."""

    runtime_path: str | None = None
    compiler_plugin_path: str = ""
    dispatch_library_path: str = ""
    compiler_cache_dir: str = ""


@dataclass
class Environment:
    options: EnvironmentOptions = field(default_factory=EnvironmentOptions)

    @classmethod
    def create(cls, options: EnvironmentOptions | str | None = None, **paths: Any) -> "Environment":
        if isinstance(options, EnvironmentOptions):
            if any(paths.values()):
                raise ValueError("Give either `options` or paths")
            return cls(options)
        paths.setdefault("runtime_path", options)
        return cls(EnvironmentOptions(**paths))

    def close(self) -> None:
        """There is nothing to release."""

    def __enter__(self) -> "Environment":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
