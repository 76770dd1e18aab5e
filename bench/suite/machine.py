"""The processor that the benchmark runs on."""

import os
import re
import subprocess
from pathlib import Path

SYSTEM_CPUS = Path("/sys/devices/system/cpu")


def fastest_cpus(count: int, allowed: set[int], folder: Path = SYSTEM_CPUS) -> list[int]:
    """Among equals the last, since the first takes most interrupts."""

    def capacity(cpu: int) -> int:
        path = folder / f"cpu{cpu}/cpu_capacity"
        return int(path.read_text()) if path.exists() else 0

    return sorted(sorted(allowed), key=capacity)[-count:]


def describe(lscpu: str, cpus: int) -> str:
    """Names each kind of core. On Arm, /proc/cpuinfo has only their numbers."""

    def values(key: str) -> list[str]:
        return list(dict.fromkeys(re.findall(rf"^\s*{key}:\s*(.*)$", lscpu, re.MULTILINE)))

    parts = []
    if family := values("CPU family"):
        parts = [f"cpu family {family[0]}", *(f"model {model}" for model in values("Model"))]
    name = " + ".join(values("Model name") or values("Architecture"))
    return f"{name} ({', '.join([*parts, f'{cpus} CPUs'])})"


def processor() -> str:
    lscpu = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    return describe(lscpu, len(os.sched_getaffinity(0)))
