# Whole-model comparison with other runtimes; see docs/performance.md.
#   make bench PEERS=litert MODELS='mobilenet_v2_* resnet50_f32' BENCH_FLAGS='--threads 1'
PEERS ?= litert openvino onnxruntime mnn onert
MODELS ?= *
BENCH_MODELS_DIR ?= build/bench-models
BENCH_SELECTION = --models-dir $(BENCH_MODELS_DIR) --models $(patsubst %,'%',$(MODELS))
BENCH_CONVERT = TF_CPP_MIN_LOG_LEVEL=2 build/venv/oracle/bin/python -m

.PHONY: bench bench-models test-bench

bench: build bench-models ## Time circlet against its peers
	tools/venv.sh peers
	build/venv/peers/bin/python -m bench.suite.compare $(BENCH_SELECTION) --peers $(PEERS) $(BENCH_FLAGS)

bench-models: ## Make the benchmark's models, once
	tools/venv.sh oracle
	$(BENCH_CONVERT) bench.suite.convert $(BENCH_SELECTION)
	$(if $(filter onnxruntime mnn,$(PEERS)),$(BENCH_CONVERT) bench.suite.to_onnx $(BENCH_SELECTION))

test-bench: ## Test the benchmark's own checks and tables
	tools/venv.sh peers
	build/venv/peers/bin/python -m pytest -q bench/suite
