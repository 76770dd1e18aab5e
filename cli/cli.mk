.PHONY: test-page

test-page: configure dev-venv ## Open the profile's page in headless Chromium
	@tools/apt.sh chromium
	cmake --build build/release --target circlet_cli
	$(PYTEST) tests/cli/page_in_chromium.py
