# Other runtimes' clients, and the runtimes themselves, against the libraries that replace them.
.PHONY: test-clients test-tico

test-clients: configure wheel ## Run programs for ONE, TFLite and LiteRT on our libraries and on theirs
	cmake --build build/release --target onert nnfw-dev tensorflowlite_c LiteRt onert_run
	$(call install_wheel,clients)
	build/venv/clients/bin/python -m pytest -q tests/clients --ignore tests/clients/test_tico.py

# Downloads PyTorch and ResNet-18's weights, so it is not part of CI.
test-tico: build ## Convert PyTorch modules with tico, and compare with PyTorch
	tools/venv.sh tico
	build/venv/tico/bin/python -m pytest -q tests/clients/test_tico.py
