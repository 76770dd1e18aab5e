# Other runtimes' clients, and the runtimes themselves, against the libraries that replace them.
.PHONY: test-clients test-tico

test-clients: configure ## Run the onert and pymicro-wakeword packages on our libraries
	cmake --build build/release --target onert nnfw-dev tensorflowlite_c onert_run
	tools/venv.sh clients
	build/venv/clients/bin/python -m pytest -q tests/clients --ignore tests/clients/test_tico.py

# Downloads PyTorch and ResNet-18's weights, so it is not part of CI.
test-tico: build ## Convert PyTorch modules with tico, and compare with PyTorch
	tools/venv.sh tico
	build/venv/tico/bin/python -m pytest -q tests/clients/test_tico.py
