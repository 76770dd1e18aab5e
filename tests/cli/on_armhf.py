"""What is special to the 32-bit program. `make test-armhf` runs this under qemu."""

import json
import os
from pathlib import Path

import model_file as m
import numpy as np
import pytest

PRODUCTS = {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"}


def backends_of_products(cli, model):
    plans = cli.json("inspect", model, "--plan")["plans"]
    nodes = [node for plan in plans for node in plan["nodes"]]
    return {node["backend"] for node in nodes if node["operator"] in PRODUCTS}


@pytest.mark.parametrize("core", ["cortex-a9", "max,neon=off"])
def test_a_core_without_vfpv4_or_neon_falls_back_to_ref(cli, monkeypatch, core):
    monkeypatch.setenv("QEMU_CPU", core)
    layers = m.dense_layers()
    x = np.random.default_rng(1).normal(size=(8, 64)).astype(np.float32)
    done = cli.start("run", cli.model(layers), *cli.inputs(x), "--output-dir", "out")
    assert done.returncode == 0
    assert "'cpu' is unavailable: it needs SSE4.2, or NEON with VFPv4" in done.stderr
    expected = x @ layers.tensors[3].data.T @ layers.tensors[4].data.T
    np.testing.assert_allclose(np.load("out/output_0.npy"), expected, atol=1e-3)


@pytest.mark.skipif("CIRCLET_SHARED_DIR" not in os.environ, reason="CIRCLET_SHARED_DIR is not set")
def test_the_shared_models_take_the_cpu_back_end(cli):
    folder = Path(os.environ["CIRCLET_SHARED_DIR"], "models")
    for entry in json.loads((folder / "index.json").read_text())["models"]:
        if PRODUCTS & entry["operators"].keys():
            assert backends_of_products(cli, folder / entry["file"]) == {"cpu"}, entry["name"]


# In 32 bits the size of the first is 0, and that of the second is negative.
@pytest.mark.parametrize("shape", [(1 << 15, 1 << 15), (1 << 15, 1 << 14)])
def test_a_tensor_beyond_the_address_space_is_refused(cli, shape):
    error = cli.error("bench", cli.model(m.unary(m.NEG, shape)))
    assert "more than a 32-bit process can address" in error


def test_tensors_that_are_too_large_together_are_refused(cli):
    """Four outer sums of 1 GiB each, all alive at once, in an arena whose size would wrap."""
    side = 1 << 14
    tensors = [m.Tensor("column", [side, 1]), m.Tensor("row", [1, side])]
    tensors += [m.Tensor(str(i), [side, side]) for i in range(7)]
    nodes = [m.Node(code, [0, 1], [2 + i]) for i, code in enumerate([m.ADD, m.SUB, m.MUL])]
    nodes.append(m.Node(m.SUB, [1, 0], [5]))
    nodes += [m.Node(m.ADD, [2 + 2 * i, 3 + 2 * i], [6 + i]) for i in range(3)]
    model = cli.model(m.Subgraph(tensors, [0, 1], [8], nodes))
    assert "more than a 32-bit process can address" in cli.error(
        "bench", model, "--backends", "ref"
    )


def test_a_file_of_over_4_gib_is_not_taken_for_its_start(cli):
    model = cli.model(m.unary(m.NEG))
    os.truncate(model, Path(model).stat().st_size + (1 << 32))
    assert "too large for a 32-bit process" in cli.error("run", model)
