"""The demo model on all 10,000 test pictures, against TFLite 2.19's reference kernels."""

import gzip
import os
import signal
import subprocess
from pathlib import Path

import circlet
import numpy as np
import pytest
from model_file import encode, unary
from numpy.testing import assert_array_equal

# Read as Ray is imported: report nothing, and stay on the loopback interface.
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
os.environ |= {"RAY_worker_niceness": "0"}  # Or the workers starve on a busy machine.

import circlet.ray  # noqa: E402
import ray  # noqa: E402

PICTURES = "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz"
IDX_HEADER_BYTES = 16
ORACLE_PYTHON = Path(__file__).parents[3] / "build/venv/oracle/bin/python"
ORACLE = """
import sys, numpy as np, tensorflow as tf
assert tf.__version__.startswith("2.19.")
resolver = tf.lite.experimental.OpResolverType.BUILTIN_REF
it = tf.lite.Interpreter(sys.argv[1], experimental_op_resolver_type=resolver)
it.allocate_tensors()
source, result = it.get_input_details()[0]["index"], it.get_output_details()[0]["index"]
scores = []
for picture in np.load("pictures.npy"):
    it.set_tensor(source, picture[None])
    it.invoke()
    scores.append(it.get_tensor(result)[0])
np.save("scores.npy", scores)
"""


@pytest.fixture(scope="module")
def pictures():
    pixels = np.frombuffer(gzip.decompress(Path(PICTURES).read_bytes())[IDX_HEADER_BYTES:], "u1")
    return (pixels.astype(np.int16) - 128).astype(np.int8).reshape(10000, 28, 28, 1)


@pytest.fixture(scope="module")
def expected(demo, pictures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracle")
    np.save(folder / "pictures.npy", pictures)
    subprocess.run([ORACLE_PYTHON, "-c", ORACLE, demo], cwd=folder, check=True)
    return np.load(folder / "scores.npy")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    # Without this file Ray asks cloud metadata servers where it is, even with reports off.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        ray.init(
            address="local",
            num_cpus=3,  # Two workers, and one for Ray's own tasks.
            num_gpus=0,
            include_dashboard=False,
            object_store_memory=200 << 20,
            _node_ip_address="127.0.0.1",
        )
        yield
        ray.shutdown()


def test_locally(demo, pictures, expected):
    model = circlet.load(demo)
    assert_array_equal(np.stack([model(picture[None])[0][0] for picture in pictures]), expected)


def scoring_workers():
    """Process ids, from the cluster's own list of its actors."""
    actors = ray._private.state.actors().values()
    return [a["Pid"] for a in actors if "Scorer" in a["ActorClassName"] and a["State"] == "ALIVE"]


def test_through_ray_with_a_worker_killed_midway(cluster, demo, pictures, expected):
    model = circlet.load(demo)
    dataset = ray.data.from_items(
        [{"id": i, "data": picture} for i, picture in enumerate(pictures)], override_num_blocks=100
    )
    scored = circlet.ray.score(
        dataset, model, columns={model.inputs[0].name: "data"}, workers=2, batch_size=100
    )
    ids, scores, killed = [], [], None
    for batch in scored.iter_batches(batch_size=None, prefetch_batches=0):
        ids.extend(batch["id"])
        scores.extend(batch[model.outputs[0].name])
        if killed is None and len(ids) >= 1000:
            killed = scoring_workers()[0]
            os.kill(killed, signal.SIGKILL)
    assert sorted(ids) == list(range(10000))
    assert_array_equal(np.stack(scores), expected[ids])


def test_a_worker_keeps_one_model_for_all_its_batches(cluster):
    calls = []  # Each copy of the model gets its own.

    def count(x):
        calls.append(x)
        return np.full_like(x, len(calls))

    model = circlet.load(encode(unary("Count")), custom_ops={"Count": count})
    dataset = ray.data.from_numpy([np.zeros((2, 2), np.float32)] * 5)
    scored = circlet.ray.score(dataset, model, columns={"x": "data"}, workers=1, batch_size=2)
    assert sorted(row["y"][0] for row in scored.take_all()) == list(range(1, 11))
