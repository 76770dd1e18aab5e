"""Runs TFLite, Circle and nnpackage models on NumPy arrays.

model = circlet.load("model.tflite")
scores = model(picture)[0]
"""

from circlet import llm
from circlet._custom_op import CustomOp
from circlet._model import Model, load
from circlet._native import version as __version__
from circlet._outputs import Outputs
from circlet._quantize import LayerLoss, Quantized, quantize
from circlet._stateful import Stateful
from circlet._tensors import TensorInfo
from circlet._trainer import Epoch, Trainer

__all__ = [
    "CustomOp",
    "Epoch",
    "LayerLoss",
    "Model",
    "Outputs",
    "Quantized",
    "Stateful",
    "TensorInfo",
    "Trainer",
    "__version__",
    "llm",
    "load",
    "quantize",
]
