# A front door to the CMake build. docs/building.md describes the targets and variables.

BUILD ?= build
CMAKE_FLAGS ?=
DEMO_MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
SETUP ?= scripts/setup.sh
VENV ?= $(BUILD)/venv

.PHONY: all demo test configure clean
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD) --target surefoot

demo: all
	@echo; cat examples/booking.txt; echo
	$(BUILD)/surefoot run $(DEMO_MODEL) - --schema examples/booking.schema.json --stats < examples/booking.txt

test: configure
	scripts/python_env.sh $(VENV)
	scripts/node_env.sh >/dev/null
	cmake --build $(BUILD)
	scripts/unit_tests.sh $(BUILD)
	SUREFOOT=$(BUILD)/surefoot $(VENV)/bin/python -m pytest tests/e2e

configure:
	@$(SETUP)
	CMAKE_GENERATOR=Ninja cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)

clean:
	rm -rf $(BUILD)
