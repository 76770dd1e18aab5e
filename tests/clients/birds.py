"""Classifies a recording with PyPI's birdnet, in its workers: birds.py MODEL SPECIES RECORDING"""

import json
import multiprocessing
import sys

import birdnet

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    model = birdnet.load_custom("acoustic", "2.4", "tf", *sys.argv[1:3], library="litert")
    heard = model.predict(sys.argv[3], n_workers=2, batch_size=2, default_confidence_threshold=None)
    found = heard.to_dataframe().sort_values(["start_time", "species_name"])
    print(json.dumps({"confidence": found["confidence"].tolist()}))
