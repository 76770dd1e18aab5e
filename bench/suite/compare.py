"""Times circlet and its peers in interleaved rounds. Runs in the `peers` environment.

Exits with 1 if circlet cannot run a model or gets it wrong.
"""

import argparse
import os
import sys
from datetime import date
from importlib.metadata import version
from pathlib import Path

from bench.suite import machine, models, report
from bench.suite.peers import PEERS, WORKERS, Peer
from bench.suite.results import BASELINE, CIRCLET, OURS, Results, Row, Timing
from bench.suite.runners import CannotRunError, Case

# A peer that the first round shows this much slower than another peer cannot be the fastest, and
# is not timed again.
OUT_OF_THE_RACE = 1.5


def _time(case: Case, runtime: str, seconds: float, *, first: bool) -> Timing:
    if runtime == CIRCLET:
        return case.time_circlet(seconds)
    if first and WORKERS[runtime].convert is not Peer.convert:
        case.convert_for(runtime)
    return case.time_peer(runtime, seconds)


def _race(case: Case, row: Row, runtimes: list[str], rounds: int, seconds: float) -> None:
    for turn in range(rounds):
        # Reversed every other round, so that a drifting machine favours nobody.
        for runtime in runtimes[:: -1 if turn % 2 else 1]:
            try:
                timing = _time(case, runtime, seconds, first=turn == 0)
                row.rounds.setdefault(runtime, []).append(timing)
            except CannotRunError as error:
                row.rounds.pop(runtime, None)
                row.failures[runtime] = str(error)
        best = row.fastest_peer()
        runtimes = [
            runtime
            for runtime in row.rounds
            if runtime in (*OURS, BASELINE)
            or (best and row.ms(runtime) < OUT_OF_THE_RACE * row.ms(best))
        ]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    models.add_arguments(parser)
    add = parser.add_argument
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="whom to compare with")
    add("--threads", nargs="+", type=int, default=[1, 2], help="thread counts")
    add("--rounds", type=int, default=3, help="fresh processes per runtime, model and count")
    add("--seconds", type=float, default=0.2, help="timed by each of those processes")
    add("--circlet", type=Path, default=Path("build/release/bin/circlet"), help="the program")
    add("--peers-only", action="store_true", help="leave circlet out")
    add("--json", type=Path, default=Path("build/bench/results.json"), help="for every round")
    add("--page", type=Path, default=Path("build/bench/results.md"), help="for tables and chart")
    args = parser.parse_args()
    cpus = len(os.sched_getaffinity(0))
    if not all(1 <= threads <= cpus for threads in args.threads):
        parser.error(f"--threads must be from 1 to {cpus}, the number of CPUs")
    if args.rounds < 1 or args.seconds <= 0:
        parser.error("--rounds and --seconds must be positive")
    if not args.peers_only and not args.circlet.is_file():
        parser.error(f"{args.circlet} does not exist; run `make build`")
    args.models = models.select(args.models, args.models_dir)
    for model in args.models:
        if not (args.models_dir / model.name).is_dir():
            parser.error(f"{args.models_dir} lacks {model.name}; run `make bench-models`")
    return args


def main() -> None:
    args = _parse_arguments()
    # The Python package of the same build.
    os.environ["PYTHONPATH"] = str(args.circlet.resolve().parents[1] / "python")
    runtimes = args.peers if args.peers_only else [*OURS, *args.peers]
    results = Results(
        date=date.today().isoformat(),
        processor=machine.processor(),
        peers={peer: version(PEERS[peer].package) for peer in args.peers},
        rounds=args.rounds,
        seconds=args.seconds,
    )
    for model in args.models:
        refusals: dict[str, str] = {}
        for threads in args.threads:
            case = Case(model, args.models_dir / model.name, threads, args.circlet)
            row = Row(model.name, threads, failures=refusals)
            able = [runtime for runtime in runtimes if runtime not in refusals]
            _race(case, row, able, args.rounds, args.seconds)
            # A peer that cannot run a model is not asked again with more threads.
            refusals = {peer: why for peer, why in row.failures.items() if peer not in OURS}
            if threads == 1 and CIRCLET in row.rounds:
                row.limit_ms = case.limit_ms()
            results.rows.append(row)
            results.isa = case.circlet_isa or results.isa
            print(report.progress_line(row), flush=True)
    results.save(args.json)
    report.write(results, args.page)
    print(f"\n{report.markdown(results)}\nSaved in {args.json} and {args.page}")
    sys.exit(any(ours in row.failures for row in results.rows for ours in OURS))


if __name__ == "__main__":
    main()
