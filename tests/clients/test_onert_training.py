"""Training and quantizing through ONE's API."""

import ctypes
import re
import subprocess

import numpy as np
import pytest


@pytest.fixture(scope="module")
def trained(client, build, tmp_path_factory):
    """The losses and the folder: from ONE's library, and from ours."""
    real, ours = tmp_path_factory.mktemp("real"), tmp_path_factory.mktemp("ours")
    return (
        (client("onert_training.py", real), real),
        (client("onert_training.py", ours, LD_LIBRARY_PATH=build / "lib"), ours),
    )


def test_losses_and_checkpoints_match(trained):
    (real_losses, real), (losses, ours) = trained
    assert losses == pytest.approx(real_losses, rel=1e-4)
    expected, words = (np.fromfile(folder / "checkpoint", np.float32) for folder in (real, ours))
    assert words[:11].tobytes() == expected[:11].tobytes()  # The header and the first offsets.
    np.testing.assert_allclose(words, expected, rtol=1e-3, atol=1e-6)


def test_onert_train_goes_on_from_a_checkpoint_and_from_circle_plus(trained, build):
    (losses, real), (_, folder) = trained

    def first_loss(model, *options):
        data = ["--load_input:raw", "x", "--load_expected:raw", "y", "--epoch", "1"]
        command = [build / "bin/onert_train", model, *data, *options]
        text = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stdout
        return float(re.search(r"Epoch 1/1 - time: \S+ms/step - loss: \[0\] (\S+)", text)[1]), text

    settings = ["--batch_size", "4", "--optimizer", "2", "--export_circleplus", "plus.circle"]
    resumed, _ = first_loss("model.tflite", *settings, "--checkpoint", real / "checkpoint")
    assert resumed == pytest.approx(losses[3], abs=1e-3)
    assert first_loss("trained.circle", "--batch_size", "4")[0] == pytest.approx(resumed, abs=1e-3)
    loss, text = first_loss("plus.circle")
    assert loss < resumed and "adam" in text


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
def test_auto_compilation_goes_over_to_each_type(trained, build, tmp_path, kind):
    library, session = ctypes.CDLL(build / "lib/libonert.so"), ctypes.c_void_p()
    library.nnfw_create_session(ctypes.byref(session))

    def call(name, *arguments):
        message = ctypes.create_string_buffer(1000)
        status = getattr(library, f"nnfw_{name}")(session, *arguments)
        library.nnfw_get_last_error_message(session, message, ctypes.c_size_t(1000))
        assert status == 0, message.value

    call("set_workspace", bytes(tmp_path))
    call("load_model_from_file", bytes(trained[1][1] / "trained.circle"))
    call("set_quantization_type", kind)
    call("set_quantized_model_path", bytes(tmp_path / "q.circle"))
    call("set_codegen_model_path", bytes(tmp_path / "q.tvn"))
    call("set_odc_param_minmax_records_count", 5)
    call("prepare")
    x, y = np.zeros(2, np.float32), np.zeros(5, np.float32)
    for name, array in (("set_input", x), ("set_output", y)):
        call(name, 0, 0, ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes))
    results = []
    for x[:] in np.tile(np.random.default_rng(0).random((5, 2)), (2, 1)):
        call("run_with_auto_compilation", b"tvn-gen", 0)
        results.append(y.copy())
    library.nnfw_close_session(session)
    assert [path.name for path in tmp_path.iterdir()] == ["q.circle"]
    assert 0 < np.abs(np.subtract(results[:5], results[5:])).max() < 0.03 * np.abs(results).max()
