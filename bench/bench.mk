# Whole-model comparison with other runtimes; see docs/performance.md.
#   make bench PEERS=litert MODELS='mobilenet_v2_* resnet50_f32' BENCH_FLAGS='--threads 1'
#   make bench PEERS=litert MODELS=wide
PEERS ?= litert openvino onnxruntime mnn onert
MODELS ?= *
BENCH_MODELS_DIR ?= build/bench-models
BENCH_SELECTION = --models-dir $(BENCH_MODELS_DIR) --models $(patsubst %,'%',$(MODELS))
BENCH_CONVERT = TF_CPP_MIN_LOG_LEVEL=2 build/venv/oracle/bin/python -m

# Where the models that are still to be made come from. PyTorch is installed only if one needs it.
BENCH_SOURCES = $(shell build/venv/oracle/bin/python -m bench.suite.models $(BENCH_SELECTION))

.PHONY: bench bench-oracle bench-models test-bench

bench: python-package bench-models ## Time circlet against its peers
	tools/venv.sh peers
	build/venv/peers/bin/python -m bench.suite.compare $(BENCH_SELECTION) --peers $(PEERS) $(BENCH_FLAGS)

bench-oracle:
	tools/venv.sh oracle

bench-models: bench-oracle ## Make the benchmark's models, once
	$(if $(filter torch,$(BENCH_SOURCES)),tools/venv.sh torch && \
	    build/venv/torch/bin/python -m bench.suite.convert_torch $(BENCH_SELECTION))
	$(if $(filter wheel,$(BENCH_SOURCES)),rm -rf build/bench-wheels && build/venv/oracle/bin/pip download \
	    --quiet --no-deps --dest build/bench-wheels -r requirements/applications.txt)
	$(BENCH_CONVERT) bench.suite.convert $(BENCH_SELECTION)
	$(if $(filter onnxruntime mnn,$(PEERS)),$(BENCH_CONVERT) bench.suite.to_onnx $(BENCH_SELECTION))

test-bench: ## Test the benchmark's own checks and tables
	tools/venv.sh peers
	build/venv/peers/bin/python -m pytest -q bench/suite
