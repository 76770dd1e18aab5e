"""The Markdown tables of a comparison, as docs/performance.md shows them."""

import re
import statistics
from collections.abc import Iterable
from pathlib import Path

from bench.suite import chart, models
from bench.suite.catalog import SUITE
from bench.suite.peers import WORKERS
from bench.suite.results import BASELINE, CIRCLET, CIRCLET_PYTHON, OURS, Results, Row

CHART_FILE = "performance.svg"
TITLES = {CIRCLET: CIRCLET} | {name: peer.title for name, peer in WORKERS.items()}
FROM_PYTHON = "LiteRT, both from Python"
GROUPS = {model.name: model.groups for model in SUITE}
GROUP_TITLES = {"wide": "Wide suite", "held_out": "Its held-out half", "first": "First suite"}
MARKER = "<!-- `make bench` writes all that follows. -->"
MAX_REASON_LENGTH = 120


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def _ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}x"


def _threads(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def _table(header: list[str], lines: Iterable[list[str]], align: str = "--:") -> str:
    rule = ["---"] + [align] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *lines])


def _code(text: str) -> str:
    """Another program's message, without this machine's folders and inert inside a table cell."""
    text = re.sub(r"(?<![\w.])[\w.~+-]*(?:/[\w.~+-]+)+/(?=[\w.])", "", text)
    return f"`{re.sub('[`|]', ' ', text)[:MAX_REASON_LENGTH].strip()}`"


def progress_line(row: Row) -> str:
    times = "  ".join(f"{runtime} {_number(row.ms(runtime))}" for runtime in row.rounds)
    failures = "".join(f"\n    {runtime}: {why}" for runtime, why in row.failures.items())
    speedup = _ratio(row.speedup(BASELINE))
    return f"{row.model:34} {_threads(row.threads):10} {speedup:>6}  ms: {times}{failures}"


def _opponents(results: Results, row: Row) -> dict[str, str | None]:
    """Whom circlet's ratios are taken against, by column title."""
    opponents: dict[str, str | None] = {}
    if BASELINE in results.peers:
        opponents[TITLES[BASELINE]] = BASELINE
    if list(results.peers) != [BASELINE]:
        opponents["fastest peer"] = row.fastest_peer()
    return opponents


def _summary_line(title: str, speedups: dict[str, float | None]) -> list[str] | None:
    known = {name: speedup for name, speedup in speedups.items() if speedup}
    if not known:
        return None
    worst = min(known, key=known.__getitem__)
    return [
        title,
        f"{len(known)} of {len(speedups)}",
        _ratio(statistics.geometric_mean(known.values())),
        _ratio(statistics.median(known.values())),
        f"{_ratio(known[worst])} (`{worst}`)",
    ]


def _summary(results: Results) -> str:
    lines = []
    for group, name in GROUP_TITLES.items():
        for threads, all_rows in results.by_threads().items():
            rows = [row for row in all_rows if group in GROUPS[row.model]]
            series = {
                title: {row.model: row.speedup(_opponents(results, row)[title]) for row in rows}
                for title in _opponents(results, all_rows[0])
            }
            series[FROM_PYTHON] = {row.model: row.speedup(BASELINE, CIRCLET_PYTHON) for row in rows}
            lines += [
                _summary_line(f"{name}: {title}, {_threads(threads)}", speedups)
                for title, speedups in series.items()
            ]
    header = ["circlet's speed against", "Models", "Geometric mean", "Median", "Worst"]
    return _table(header, filter(None, lines))


def _times(results: Results, rows: list[Row]) -> str:
    runtimes = [*OURS, *results.peers]

    def cell(row: Row, runtime: str) -> str:
        if runtime not in row.rounds:
            return "-"
        text = _number(row.ms(runtime))
        return f"**{text}**" if runtime == min(row.rounds, key=row.ms) else text

    ratios = [f"against {title}" for title in _opponents(results, rows[0])]
    limits = any(row.limit_ms for row in rows)
    return _table(
        ["Model", *(TITLES[runtime] for runtime in runtimes), *ratios, *["of the limit"] * limits],
        (
            [f"`{row.model}`"]
            + [cell(row, runtime) for runtime in runtimes]
            + [_ratio(row.speedup(peer)) for peer in _opponents(results, row).values()]
            + [f"{row.limit_ms / row.ms(CIRCLET):.0%}" if row.limit_ms else "-"] * limits
            for row in rows
        ),
    )


def _costs(rows: list[Row]) -> str:
    pair = (CIRCLET, BASELINE)
    costs = {
        f"`{row.model}`": [*map(row.prepare_ms, pair), *map(row.added_mib, pair)] for row in rows
    }
    costs["geometric mean"] = [
        statistics.geometric_mean(column) for column in zip(*costs.values(), strict=True)
    ]
    header = [f"{TITLES[r]} {unit}" for unit in ("load, ms", "memory, MiB") for r in pair]
    return _table(["Model", *header], ([name, *map(_number, c)] for name, c in costs.items()))


def _losses(results: Results) -> list[list[str]]:
    return [
        [f"`{row.model}`", str(row.threads), TITLES[peer], _ratio(speedup)]
        for row in results.rows
        if (peer := row.fastest_peer()) and (speedup := row.speedup(peer)) and speedup < 1
    ]


def _failures(results: Results) -> list[list[str]]:
    reasons = {(r, row.model): why for row in results.rows for r, why in row.failures.items()}
    return [[TITLES[r], f"`{model}`", _code(why)] for (r, model), why in sorted(reasons.items())]


def markdown(results: Results) -> str:
    peers = ", ".join(f"{TITLES[peer]} {version}" for peer, version in results.peers.items())
    isa = f", where circlet used {results.isa}" if results.isa else ""
    parts = [
        f"Measured on {results.date} on {results.processor}{isa}, against {peers}. "
        f"Rounds: {results.rounds} of {results.seconds} s.",
        _summary(results),
        f"![circlet's speed against LiteRT, for each model]({CHART_FILE})",
    ]
    for threads, rows in results.by_threads().items():
        parts += [f"### Milliseconds on {_threads(threads)}", _times(results, rows)]
    fewest, rows = min(results.by_threads().items())
    if compared := [row for row in rows if row.speedup(BASELINE)]:
        parts += [f"### Load time and peak memory added, on {_threads(fewest)}", _costs(compared)]
    if losses := _losses(results):
        header = ["Model", "Threads", "Fastest", "circlet's speed against it"]
        parts += ["### Where circlet loses", _table(header, losses)]
    if failures := _failures(results):
        header = ["Runtime", "Model", "Reason"]
        parts += ["### What a runtime could not run", _table(header, failures, align="---")]
    return "\n\n".join(parts) + "\n"


def write(results: Results, page: Path) -> None:
    """Replaces what follows MARKER in the page, or appends to it, and draws the chart beside it."""
    prose = page.read_text(encoding="utf-8").partition(MARKER)[0] if page.exists() else ""
    speedups = {
        _threads(threads): {row.model: s for row in rows if (s := row.speedup(BASELINE))}
        for threads, rows in results.by_threads().items()
    }
    with models.staged(page) as draft:
        draft.write_text(f"{prose}{MARKER}\n\n{markdown(results)}", encoding="utf-8")
    with models.staged(page.with_name(CHART_FILE)) as draft:
        chart.draw(speedups, "times faster than LiteRT with XNNPACK", draft)
