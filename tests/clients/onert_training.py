"""Trains through onert.experimental.train in FOLDER, and prints the losses."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from model_file import FULLY_CONNECTED, Node, Subgraph, Tensor, encode
from onert.experimental import train

folder = Path(sys.argv[1])
random = np.random.default_rng(0)
tensors, nodes = [Tensor("x", [1, 2])], []
for depth in (2, 3, 4):
    first = len(tensors)
    tensors += [
        Tensor(f"w{depth}", [depth + 1, depth], data=random.normal(size=(depth + 1, depth))),
        Tensor(f"b{depth}", [depth + 1], data=random.normal(size=depth + 1)),
        Tensor(f"y{depth}", [1, depth + 1]),
    ]
    nodes.append(Node(FULLY_CONNECTED, [first - 1, first, first + 1], [first + 2], (8, [0])))
(folder / "model.tflite").write_bytes(encode(Subgraph(tensors, [0], [9], nodes)))
x, y = (random.random((4, size), np.float32) for size in (2, 5))
x.tofile(folder / "x")
y.tofile(folder / "y")

session = train.session(str(folder / "model.tflite"))
session.compile(train.optimizer.Adam(0.01), "mean_squared_error", batch_size=4)
losses = [session.train_step([x], [y])["loss"][0] for _ in range(3)]
# The binding passes a freed string for a path of over 15 bytes.
os.chdir(folder)
session.session.train_export_checkpoint("checkpoint")
session.session.train_export_circle("trained.circle")
losses.append(session.eval_step([x], [y])["loss"][0])
print(json.dumps(losses))
