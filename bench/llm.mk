# Language models against llama.cpp, LiteRT-LM and Transformers; see docs/llm.md.
#   make bench-llm BENCH_FLAGS='--parts speed --threads 1'
LLM_DIR ?= build/llm
LLM_PYTHON = build/venv/llm/bin/python

.PHONY: llm-venv bench-llm test-llm

llm-venv: wheel
	$(call install_wheel,llm)

bench-llm: build llm-venv ## Compare language models with llama.cpp and LiteRT-LM
	$(LLM_PYTHON) -m bench.llm.prepare $(LLM_DIR)
	$(LLM_PYTHON) -m bench.llm.compare $(LLM_DIR) $(BENCH_FLAGS)

test-llm: llm-venv ## Check each family against Transformers and llama.cpp
	CIRCLET_LLM_DIR=$(LLM_DIR) $(LLM_PYTHON) -m pytest -q tests/llm
