"""The benchmark must not believe a wrong output, and must do its sums right."""

from xml.etree import ElementTree

import numpy as np
import pytest

from bench.suite import machine, models, report
from bench.suite.catalog import SUITE, Model
from bench.suite.check import find_fault
from bench.suite.results import Results, Row, Timing

FLOAT, INT8, DYNAMIC = (Model("net", precision) for precision in ("f32", "int8", "dynrange"))
SCORES = np.int8([-128, -128, 100, -120])


@pytest.mark.parametrize(
    ("model", "got", "expected", "bit_exact", "fault"),
    [
        (FLOAT, [1.0, 10.005], [1.0, 10.0], True, None),
        (FLOAT, [1.0, 10.02], [1.0, 10.0], False, "relative error 0.002"),
        (FLOAT, [np.nan, 10.0], [1.0, 10.0], False, "relative error nan"),
        (FLOAT, [1.0], [1.0, 10.0], False, "shape (1,) instead of (2,)"),
        (INT8, [-128, -128, 99, -120], SCORES, False, None),
        (INT8, [-128, -128, 99, -120], SCORES, True, "1 of 4 integers differ"),
        (INT8, [0, 0, 228, 8], SCORES, False, None),
        (INT8, [-128] * 4, SCORES, False, "cosine similarity 0.000"),
        (INT8, [1], [0], False, None),
        (INT8, [9], [0], False, "9 steps from a constant output"),
        (DYNAMIC, [-101.0, -100.0], [-100.0, -101.0], True, "cosine similarity -1.000"),
    ],
)
def test_outputs_are_judged_by_the_models_precision(model, got, expected, bit_exact, fault):
    assert find_fault(model, np.array(got), np.array(expected), bit_exact=bit_exact) == fault


def test_published_models_are_left_out_without_their_folder(monkeypatch, capsys, tmp_path):
    monkeypatch.delenv("CIRCLET_SHARED_DIR", raising=False)
    assert [model.name for model in models.select(["*_v2_*8"], tmp_path)] == ["mobilenet_v2_int8"]
    assert "left out: coral_mobilenet_v2_uint8" in capsys.readouterr().err


def test_pytorch_models_are_left_out_on_arm_until_they_are_copied(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    copied, absent = [model for model in SUITE if model.source == "torch"][:2]
    (tmp_path / copied.name).mkdir()
    assert models.select([copied.name, absent.name], tmp_path) == [copied]
    assert f"left out: {absent.name}" in capsys.readouterr().err


def test_big_cores_are_named_and_chosen_wherever_they_are_numbered(tmp_path):
    for cpu, capacity in enumerate([1024, 1024, 400, 400]):
        (tmp_path / f"cpu{cpu}").mkdir()
        (tmp_path / f"cpu{cpu}/cpu_capacity").write_text(f"{capacity}\n")
    assert machine.fastest_cpus(2, {0, 1, 2, 3}, tmp_path) == [0, 1]
    assert machine.fastest_cpus(1, {4, 5}, tmp_path) == [5]
    lscpu = "  Model name:  Cortex-A55\n    Model: 0\n  Model name:  Cortex-A76\n"
    assert machine.describe(lscpu, 8) == "Cortex-A55 + Cortex-A76 (8 CPUs)"


def test_half_of_the_wide_suite_is_held_out_by_network():
    tuned, held_out = (
        [model for model in SUITE if group in model.groups] for group in ("tuned", "held_out")
    )
    assert len(held_out) >= len(tuned) >= 25
    assert not {model.network for model in tuned} & {model.network for model in held_out}


def row(name, **medians):
    return Row(name, 1, {r: [Timing(ms, ms, 1, 2**20) for ms in t] for r, t in medians.items()})


def test_the_page_keeps_its_prose_and_names_losses_and_failures(tmp_path):
    rows = [
        row("lstm_f32", circlet=[3, 1], litert=[8], mnn=[2]),
        row("edsr_f32", circlet=[4], litert=[2]),
        row("mlp_f32", litert=[1]),
    ]
    rows[2].failures["circlet"] = "no `|` in /home/me/a-b/model.onnx or build/x/y: I/O"
    page = tmp_path / "page.md"
    page.write_text(f"Prose.\n{report.MARKER}\nStale.")

    report.write(Results("2030-01-01", "cpu", {"litert": "1", "mnn": "1"}, 2, 1, rows=rows), page)

    text = page.read_text()
    assert text.startswith("Prose.")
    assert "Stale." not in text
    assert "| Wide suite: LiteRT, 1 thread | 2 of 3 | 2.00x | 4.25x | 0.50x (`edsr_f32`) |" in text
    assert (
        "| Wide suite: fastest peer, 1 thread | 2 of 3 | 1.00x | 1.25x | 0.50x (`edsr_f32`) |"
        in text
    )
    assert "| Its held-out half: LiteRT, 1 thread | 1 of 1 | 0.50x |" in text
    assert "| `edsr_f32` | 1 | LiteRT | 0.50x |" in text
    assert "| circlet | `mlp_f32` | `no     in model.onnx or y: I/O` |" in text
    assert "8.00" in ElementTree.parse(tmp_path / report.CHART_FILE).getroot().itertext()
