#!/usr/bin/env python3
"""Counts the instructions of one warm inference on emulated Arm cores, and estimates its cycles.

    armsim.py WORK MODEL.tflite... [--cores a53,a76] [--drivers circlet,litert] [--profile 8]

WORK is the folder that `make bench-arm` filled; the traces, logs and outputs go to WORK/runs.

The count is exact. For cycles, evenly spaced windows of the executed instruction stream go through
llvm-mca, so each block weighs as much as it ran, with its real neighbours. Every load hits L1 and
every branch is predicted: caches, memory, store forwarding and the front end are not modelled.
"""

import argparse
import bisect
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

LLVM = os.environ.get("LLVM_SUFFIX", "-22")
SYSROOT = Path(os.environ.get("ARM_SYSROOT", "/usr/aarch64-linux-gnu"))
WARM_UP, WINDOW = 200, 600  # Instructions that fill the pipeline, and those that are then timed.


@dataclass(frozen=True)
class Core:
    qemu: str  # Decides the instruction set.
    part: int  # In /proc/cpuinfo, where XNNPACK looks to choose kernels tuned for a core.
    mca: str  # The nearest pipeline that LLVM describes.
    width: int = 0  # Instructions dispatched in a cycle, where LLVM's figure is not the core's.


I8MM = "max,sve=off,sme=off,pauth-impdef=on"
CORES = {
    "a53": Core("cortex-a53", 0xD03, "cortex-a55"),  # Pi 3. LLVM's own A53 is too coarse.
    "a72": Core("cortex-a72", 0xD08, "cortex-a72"),  # Pi 4.
    "a55": Core("cortex-a76", 0xD05, "cortex-a55"),  # Phones' little cores.
    "a76": Core("cortex-a76", 0xD0B, "neoverse-n1", width=4),  # Pi 5.
    "a710": Core(I8MM, 0xD47, "neoverse-n2"),  # Phones' middle cores: two vector pipes.
    "x3": Core(I8MM, 0xD4E, "neoverse-v2"),  # Phones' big cores: four.
}


def run(*command: object, text: str = "") -> str:
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed with {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def record(work: Path, driver: str, model: Path, core: Core, stem: str, thinning: int = 1) -> None:
    """Writes STEM.trace, .log and .out. The trace holds one part in `thinning` of the run."""
    cpu = "sys/devices/system/cpu"
    files = {
        "proc/cpuinfo": "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\n"
        f"CPU architecture: 8\nCPU variant\t: 0x1\nCPU part\t: {core.part:#x}\nCPU revision\t: 0\n",
        **{f"{cpu}/{name}": "0" for name in ("kernel_max", "possible", "present", "online")},
        **{f"{cpu}/cpu0/topology/{name}_list": "0" for name in ("core_siblings", "cluster_cpus")},
    }
    # The guest sees the files of `root` over the host's.
    with tempfile.TemporaryDirectory() as root, open(f"{stem}.log", "w") as log:
        Path(root, "lib").symlink_to(SYSROOT / "lib")
        for name, content in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(content + "\n")
        plugin = f"{work / 'trace_plugin.so'},out={stem}.trace" + (
            f",thin={thinning}" if thinning > 1 else ""
        )
        qemu = ["qemu-aarch64", "-L", root, "-cpu", core.qemu, "-plugin", plugin]
        if subprocess.call([*qemu, work / driver, model, f"{stem}.out"], stderr=log) != 0:
            raise SystemExit(f"{driver} failed; see {stem}.log")


def disassemble(words: set[str]) -> dict[str, str]:
    source = "".join(" ".join(map(hex, bytes.fromhex(word)[::-1])) + "\n" for word in words)
    listing = run(f"llvm-mc{LLVM}", "-triple=aarch64", "-mattr=+all", "-disassemble", text=source)
    lines = [" ".join(line.split("//")[0].split()) for line in listing.splitlines()]
    return dict(zip(words, (line for line in lines if line and line[0] != "."), strict=True))


@cache
def read_elf(path: str) -> tuple[list[tuple[int, int]], dict[int, str]]:
    """A file's segments as (offset, address), and where its functions start, with any names."""
    tables = run("aarch64-linux-gnu-readelf", "-lW", "--debug-dump=frames,no-follow-links", path)
    segments = [(int(o, 16), int(a, 16)) for o, a in re.findall(r"LOAD +(\S+) (\S+)", tables)]
    names = {int(address, 16): "" for address in ["0", *re.findall(r"pc=(\w+)", tables)]}
    symbols = run("aarch64-linux-gnu-nm", "-C", path) or run("aarch64-linux-gnu-nm", "-CD", path)
    for address, name in re.findall(r"^(\w+) [TtWw] (.*)", symbols, re.MULTILINE):
        name = re.sub(r"\(anonymous namespace\)::|circlet::(cpu::)?|^(void|long) ", "", name)
        names[int(address, 16)] = re.sub(r"(?<=[\w>])\(.*", "", name)
    return segments, names


def locate(address: int, maps: list[list[str]]) -> tuple[str, int]:
    """The file that holds an address of qemu's process, and the address that objdump shows."""
    for span, _, start, _, _, *words in maps:
        low, high = (int(end, 16) for end in span.split("-"))
        if low <= address < high and words:
            path, offset = " ".join(words), address - low + int(start, 16)
            segment_offset, segment_address = max(s for s in read_elf(path)[0] if s[0] <= offset)
            return path, offset - segment_offset + segment_address
    return "", address


def name_functions(places: dict[int, tuple[str, int]], called: set[int]) -> dict[int, str]:
    """Each block's function. Stripped assembly has no unwind tables, but shows by being called."""
    functions = {}
    for path in {path for path, _ in places.values()}:
        here = {block: at for block, (file, at) in places.items() if file == path}
        names = read_elf(path)[1] if path else {0: "?"}
        starts = sorted({*names, *(here[block] for block in called & here.keys())})
        for block, at in here.items():
            start = starts[bisect.bisect(starts, at) - 1]
            functions[block] = names.get(start) or f"{Path(path).name}+{start:x}"
    return functions


class Trace:
    def __init__(self, path: str):
        self.runs: list[tuple[int, int]] = []
        self.times: Counter[int] = Counter()
        blocks, maps = {}, []
        gaps: Counter[int] = Counter()  # Instructions that were left out before a run.
        with open(path) as lines:
            for kind, *fields in map(str.split, lines):
                if kind == "R":
                    block, times = int(fields[0]), int(fields[1])
                    self.runs.append((block, times))
                    self.times[block] += times
                elif kind == "S":
                    gaps[len(self.runs)] += int(fields[0])
                elif kind == "B":
                    blocks[int(fields[0])] = fields[1:]
                else:
                    maps.append(fields)
        text = disassemble({word for _, *words in blocks.values() for word in words})
        self.code = {b: [text[word] for word in words] for b, (_, *words) in blocks.items()}
        calls = {b for b, code in self.code.items() if re.match(r"blr? ", code[-1])}
        pairs = enumerate(itertools.pairwise(self.runs), 1)
        called = {b for at, ((a, _), (b, _)) in pairs if a in calls and at not in gaps}
        places = {b: locate(int(at, 16), maps) for b, (at, *_) in blocks.items()}
        self.function = name_functions(places, called)
        self.starts = [0, *itertools.accumulate(len(self.code[b]) * n for b, n in self.runs)]
        self.length = self.starts[-1]
        self.instructions = self.length + gaps.total()
        for block, times in self.times.items():
            self.times[block] = times * self.instructions // self.length

    def loop(self, block: int) -> list[int]:
        """The blocks that most often run from `block` until it runs again."""
        found: Counter[tuple[int, ...]] = Counter()
        places = [at for at, (b, _) in enumerate(self.runs) if b == block]
        found[block,] = sum(self.runs[at][1] - 1 for at in places)
        found.update(
            tuple(b for b, _ in self.runs[first:end]) for first, end in itertools.pairwise(places)
        )
        return list(found.most_common(1)[0][0])

    def window(self, start: int, size: int) -> list[tuple[int, str]]:
        """The (block, instruction) executed from position `start` on."""
        found = []
        at = bisect.bisect(self.starts, start) - 1
        for position in range(start, min(start + size, self.length)):
            at += position == self.starts[at + 1]
            block = self.runs[at][0]
            code = self.code[block]
            found.append((block, code[(position - self.starts[at]) % len(code)]))
        return found


def plain_accesses(instruction: str) -> list[str]:
    """One load or store for each vector register, without offset or write-back.

    LLVM prices the spellings of one access very differently: its A55 takes 1 cycle for `ldr q`, 3
    with write-back and 6 for `ldp q`, and its N1 counts `ldr` twice but `ld1` once.
    """
    if found := re.match(r"(ld|st)(?:u?r|n?p) ([qdshb]\d+)(?:, (q\d+))?, \[(\w+)", instruction):
        kind, *registers, base = filter(None, found.groups())
    elif found := re.match(r"(ld|st)1 \{([^}]*\.(?:16b|8h|4s|2d)) \}, \[(\w+)", instruction):
        kind, vectors, base = found.groups()
        registers = [f"q{number}" for number in re.findall(r"v(\d+)", vectors)]
    else:
        return [re.sub(r"( \[[^]]*\])(!|, \S+)$", r"\1", instruction)]
    return [
        f"ld1 {{v{r[1:]}.16b}}, [{base}]" if kind + r[0] == "ldq" else f"{kind}ur {r}, [{base}]"
        for r in registers
    ]


@cache
def for_mca(instruction: str, core: Core, raw: bool) -> list[str]:
    """What llvm-mca is given in place of an instruction."""
    if re.match(r"svc|bti|paci|auti|mrs|msr|dc |ldadd|swp|cas", instruction):
        return ["nop"]
    instruction = re.sub(r"^bl(r?) ", r"b\1 ", instruction)  # A call would cost 100 cycles.
    if raw:
        return [instruction]
    if core.mca == "cortex-a55" and re.match(r"f(ml[as]|mul) v\d+\.4s", instruction):
        # LLVM issues two of these a cycle on a core with 128 bits in all. It has sdot right.
        return ["sdot {}.4s, {}.16b, {}.16b".format(*re.findall(r"v\d+", instruction))]
    lanes = re.match(r"ld\d \{(.*)\}(\[\d+\]), \[(\w+)", instruction)
    if lanes and core.mca != "cortex-a55":
        # LLVM chains whole loads of lanes, where an out-of-order core chains only the insertions.
        vectors, lane, base = re.findall(r"v\d+\.\w", lanes[1]), lanes[2], lanes[3]
        return [f"ldur xzr, [{base}]", *(f"mov {v}{lane}, {v}[0]" for v in vectors)]
    return plain_accesses(instruction)


def run_mca(source: list[str], core: Core, raw: bool, *flags: str) -> list[dict[str, Any]]:
    """llvm-mca's report on each region of `source`."""
    report = run(
        f"llvm-mca{LLVM}", "-mtriple=aarch64", f"-mcpu={core.mca}", "-mattr=+lse",
        f"-dispatch={0 if raw else core.width}", "-all-views=false", "-json", *flags,
        text="\n".join(source),
    )  # fmt: skip
    regions: list[dict[str, Any]] = json.loads(report)["CodeRegions"]
    return regions


def estimate_cycles(trace: Trace, core: Core, samples: int, raw: bool) -> Counter[int]:
    """Cycles by block. An instruction is charged the time by which it delays retirement."""
    pick = random.Random(0)
    stride = max(trace.length - WARM_UP - WINDOW, 0) / samples
    source: list[str] = []
    windows: list[list[int | None]] = []
    timed = 0
    for sample in range(samples):
        window = trace.window(int((sample + pick.random()) * stride), WARM_UP + WINDOW)
        timed += len(window) - WARM_UP
        source.append("# LLVM-MCA-BEGIN")
        windows.append([])
        for i, (block, instruction) in enumerate(window):
            lines = for_mca(instruction, core, raw)
            source += lines
            windows[-1] += [block if i >= WARM_UP else None] * len(lines)
        source.append("# LLVM-MCA-END\n")
    regions = run_mca(source, core, raw, "-iterations=1", "-timeline", "-timeline-max-cycles=0")
    cycles: Counter[int] = Counter()
    for blocks, region in zip(windows, regions, strict=True):
        now = 0
        for owner, entry in zip(blocks, region["TimelineView"]["TimelineInfo"], strict=True):
            done = max(now, entry["CycleRetired"], entry["CycleExecuted"])
            if owner is not None:
                cycles[owner] += done - now
            now = done
    return Counter({block: round(n * trace.instructions / timed) for block, n in cycles.items()})


def is_product(instruction: str) -> bool:
    """Plain NEON's multiply-add of bytes is smull, smlal and sadalp together."""
    return re.match(r"(fmla|[su]dot|[su]mmla|smull2?|smlal2?|sadalp) v", instruction) is not None


def mix(trace: Trace, weights: dict[int, int]) -> Counter[str]:
    """Instructions by mnemonic. Those on general registers alone are lumped together."""
    found: Counter[str] = Counter()
    for block, weight in weights.items():
        for text in trace.code[block]:
            name = text.split()[0]
            if not re.search(r"\b[vqdshb]\d+\b", text):
                name = "scalar-memory" if "[" in text else "scalar"
            found[name + ("(stack)" if "[sp" in text else "")] += weight
    return found


def print_profile(trace: Trace, cycles: Counter[int], count: int, listing: bool) -> None:
    groups: dict[str, dict[int, int]] = defaultdict(dict)
    for block, times in trace.times.items():
        groups[trace.function[block]][block] = times
    spent = Counter({name: sum(cycles[b] for b in blocks) for name, blocks in groups.items()})
    for name, function_cycles in spent.most_common(count):
        blocks = groups[name]
        whole = mix(trace, blocks)
        hot = max(blocks, key=lambda block: blocks[block] * len(trace.code[block]))
        size = len(trace.code[hot])
        print(f"  {function_cycles / 1e6:8.3f} Mcycles {whole.total() / 1e6:8.3f} Minstr  {name}")
        print("      mix:", *(f"{k} {n / whole.total():.0%}," for k, n in whole.most_common(8)))
        print(
            f"      hottest block ({blocks[hot]} times, {size} instructions,"
            f" {cycles[hot] / blocks[hot]:.1f} cycles):",
            *(f"{n} {k}," for k, n in mix(trace, {hot: 1}).most_common()),
        )
        if listing:
            print(*(f"          {text}" for text in trace.code[hot]), sep="\n")


def print_loops(trace: Trace, core: Core, count: int, raw: bool) -> None:
    """The loops that multiply most, each against the time that its multiply-adds alone take."""
    products = Counter({b: n * sum(map(is_product, trace.code[b])) for b, n in trace.times.items()})
    for _ in range(count):
        if not +products:
            return
        loop = trace.loop(products.most_common(1)[0][0])
        code = [text for block in loop for text in trace.code[block]]
        whole, alone = (
            run_mca([line for text in part for line in for_mca(text, core, raw)], core, raw,
                    "-iterations=200", "-summary-view")[0]["SummaryView"]
            for part in (code, filter(is_product, code))
        )  # fmt: skip
        cycles = whole["TotalCycles"] / whole["Iterations"]
        print(
            f"  {alone['BlockRThroughput'] / cycles:4.0%} of the limit, {len(code)} instructions in"
            f" {cycles:.1f} cycles: {trace.function[loop[0]]}"
        )
        for block in trace.times:
            if trace.function[block] == trace.function[loop[0]]:
                del products[block]


def print_ratios(totals: dict[tuple[str, str], list[int]], cores: list[str]) -> None:
    """For each model and core, the second driver's cycles over the first's."""
    ratios = {key: second / first for key, (first, second) in totals.items()}
    models = list(dict.fromkeys(model for model, _ in ratios))
    print("\nratio", *cores, sep="\t")
    for model in models:
        print(model, *(f"{ratios[model, core]:.2f}" for core in cores), sep="\t")
    means = (statistics.geometric_mean(ratios[model, core] for model in models) for core in cores)
    print("geometric mean", *(f"{mean:.2f}" for mean in means), sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--cores", default="a72,a76,a710", help=f"of {','.join(CORES)}")
    parser.add_argument("--drivers", default="circlet,litert", help="programs in WORK")
    parser.add_argument("--samples", type=int, default=400, help="windows given to llvm-mca")
    parser.add_argument("--profile", type=int, default=0, help="show so many hot functions")
    parser.add_argument("--listing", action="store_true", help="and each one's hottest block")
    parser.add_argument("--loops", type=int, default=0, help="rate so many products' inner loops")
    parser.add_argument("--raw", action="store_true", help="take LLVM's models uncorrected")
    parser.add_argument("--reuse", action="store_true", help="keep traces that are already there")
    args = parser.parse_args()
    cores = args.cores.split(",")
    if unknown := set(cores) - set(CORES):
        parser.error(f"unknown cores: {', '.join(unknown)}")
    work = args.work.resolve()
    (work / "runs").mkdir(exist_ok=True)
    print("model\tcore\tdriver\tinstructions\tcycles\tdot\tmmla")
    drivers = args.drivers.split(",")
    totals: dict[tuple[str, str], list[int]] = defaultdict(list)
    for model, core, driver in itertools.product(args.models, cores, drivers):
        name = model.resolve().parent.name if model.stem == "model" else model.stem
        stem = str(work / "runs" / f"{name}.{core}.{driver}")
        if not (args.reuse and Path(f"{stem}.out").exists()):
            record(work, driver, model, CORES[core], stem)
        trace = Trace(f"{stem}.trace")
        cycles = estimate_cycles(trace, CORES[core], args.samples, args.raw)
        whole = mix(trace, trace.times)
        products = (sum(n for k, n in whole.items() if k.endswith(e)) for e in ("dot", "mmla"))
        row = (name, core, driver, trace.instructions, cycles.total(), *products)
        print(*row, sep="\t", flush=True)
        print_profile(trace, cycles, args.profile, args.listing)
        print_loops(trace, CORES[core], args.loops, args.raw)
        totals[name, core].append(cycles.total())
    if len(drivers) == 2:
        print_ratios(totals, cores)


if __name__ == "__main__":
    main()
