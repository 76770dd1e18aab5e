"""Runs TFLite, Circle and nnpackage models on NumPy arrays.

model = circlet.load("model.tflite")
scores = model(picture)[0]
"""

from circlet import llm
from circlet._custom_op import CustomOp
from circlet._model import Model, load
from circlet._native import version as __version__
from circlet._outputs import Outputs
from circlet._stateful import Stateful
from circlet._tensors import TensorInfo

__all__ = ["CustomOp", "Model", "Outputs", "Stateful", "TensorInfo", "__version__", "llm", "load"]
