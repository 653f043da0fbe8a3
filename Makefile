# A front door to the CMake build. docs/building.md describes the targets and variables.

BUILD ?= build
CMAKE_FLAGS ?=
DEMO_MODEL ?= ibm-granite/granite-4.0-350m
UNITY ?= ON
PREFIX ?= /usr/local
SETUP ?= scripts/setup.sh
TEST_JOBS ?= 2
VENV ?= $(BUILD)/venv

.PHONY: all demo test install package wheel configure clean
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD) --target surefoot surefoot_capi

demo: all
	$(BUILD)/surefoot extract $(DEMO_MODEL) examples/invoices --schema examples/invoice.schema.json --stats

test: TOOLS = $(if $(wildcard /etc/debian_version),chromium fish zsh)
test: configure
	scripts/python_env.sh $(VENV)
	scripts/node_env.sh >/dev/null
	scripts/nginx.sh >/dev/null
	cmake --build $(BUILD)
	scripts/unit_tests.sh $(BUILD) --parallel $(TEST_JOBS)
	SUREFOOT=$(BUILD)/surefoot $(VENV)/bin/python -m pytest tests/e2e --numprocesses $(TEST_JOBS) --dist loadfile

# Under sudo it installs what is built: root may have no Rust, and should not own the build folder.
install: $(if $(SUDO_USER),,all)
	cmake --install $(BUILD) --prefix $(PREFIX) --strip

package: TOOLS = $(if $(wildcard /etc/debian_version),dpkg-dev file)
package: all
	@test -f $(BUILD)/CPackConfig.cmake || { echo "Packages need SUREFOOT_PORTABLE, on Linux" >&2; false; }
	cpack --config $(BUILD)/CPackConfig.cmake

wheel:
	@$(SETUP)
	scripts/python_env.sh $(BUILD)/wheel/venv scripts/wheel-requirements.txt
	rm -f $(BUILD)/wheel/*.whl
	CMAKE_ARGS="$(CMAKE_FLAGS)" $(BUILD)/wheel/venv/bin/pip wheel --no-deps --wheel-dir $(BUILD)/wheel .
	$(BUILD)/wheel/venv/bin/python scripts/repair_wheel.py $(BUILD)/wheel/*.whl $(BUILD)/packages

configure:
	@$(SETUP) $(TOOLS)
	CMAKE_GENERATOR=Ninja cmake -S . -B $(BUILD) --log-level=WARNING -DCMAKE_UNITY_BUILD=$(UNITY) $(CMAKE_FLAGS)

clean:
	rm -rf $(BUILD)
