# Seeded models for every family of operators, compared with TensorFlow Lite 2.19.
#   make conformance CONFORMANCE_FLAGS='-k STABLEHLO'
.PHONY: conformance

conformance: build ## Compare every operator with TensorFlow Lite's reference kernels
	tools/venv.sh oracle
	build/venv/oracle/bin/python -m pytest -q tests/conformance $(CONFORMANCE_FLAGS)
