# Training and quantizing beside their peers; see docs/performance.md.
#   make bench-train LANGUAGE_MODEL=SmolLM2-135M QUANTIZE='model.tflite samples.npy'
BENCH_TRAIN = PYTHONPATH=build/release/python build/venv/torch/bin/python bench/training

.PHONY: bench-train
bench-train: build python-package ## Time training against PyTorch, and check its memory and accuracy
	@tools/apt.sh dataset-fashion-mnist time
	tools/venv.sh torch
	$(BENCH_TRAIN)/compare.py steps
	$(BENCH_TRAIN)/compare.py memory
	$(BENCH_TRAIN)/compare.py accuracy
	$(if $(LANGUAGE_MODEL),$(BENCH_TRAIN)/lora.py $(LANGUAGE_MODEL))
	$(if $(QUANTIZE),$(BENCH_TRAIN)/quantize.py $(QUANTIZE))
