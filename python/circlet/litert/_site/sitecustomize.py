"""Python runs this at its start, since `circlet.litert.install()` put the folder on PYTHONPATH."""

import importlib.util
import os
import sys


def _start() -> None:
    folder = os.path.dirname(__file__)
    # By its path, since importing circlet would slow every process, and this Python may lack it.
    path = os.path.join(os.path.dirname(folder), "_redirect.py")
    spec = importlib.util.spec_from_file_location("_circlet_redirect", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.redirect()

    # The installation's own module of this name still runs.
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    else:
        sys.modules[__name__] = this


_start()
