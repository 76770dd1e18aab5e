import numpy as np


def test_pymicro_wakeword_hears_what_it_hears_with_its_own_library(client, build):
    ours = client("wake_words.py", build / "lib/libtensorflowlite_c.so")
    real = client("wake_words.py")
    assert ours.keys() == real.keys()
    assert max(map(max, real.values())) > 0.1
    for name, expected in real.items():
        # Its library uses XNNPACK, which rounds differently from the reference kernels.
        np.testing.assert_allclose(ours[name], expected, atol=0.05, err_msg=name)
