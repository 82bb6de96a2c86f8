# Needs only Python 3.11 or later: the first run installs the versions of uv.lock into .venv.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
MUTATED := allocation.py arrival.py decision.py grants.py handover.py inheritance.py placement.py \
	progress.py tenants.py transition.py features policies

.PHONY: verify recheck test lint paper paper-check verify-full mutate benchmark studies install clean

verify: $(READY)
	@$(BIN)/schedproof verify

recheck: $(READY)
	$(BIN)/schedproof verify proofs --no-cache --recheck

test: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

paper: $(READY)
	$(BIN)/schedproof paper

paper-check: $(READY)
	$(BIN)/schedproof paper --check

verify-full: $(READY)
	$(BIN)/schedproof verify --no-cache --recheck
	$(BIN)/schedproof verify deep --seconds 1200
	$(BIN)/pytest -q -n auto --dist worksteal -m slow
	$(BIN)/python benchmarks/stability_calibration.py
	$(MAKE) mutate

mutate: $(READY)
	$(BIN)/schedproof mutate --engine explore --count-all --sample 60 --seed 20261231 \
		--mutant-seconds 30 --min-caught 75 $(MUTATED:%=--source spec/schedspec/%)

# RELEASE names a checkout of an earlier version to compare with.
benchmark: $(READY)
	$(BIN)/python benchmarks/side_by_side.py $(RELEASE:%=--release %)
	$(BIN)/python benchmarks/natural_code.py
	$(BIN)/python benchmarks/cross_check_cost.py
	$(BIN)/python benchmarks/simulation_speed.py --large
	$(BIN)/python benchmarks/audit_speed.py

# DATA names a folder with the recorded traces. Without it, the studies that need one are skipped.
studies: $(READY)
	$(BIN)/schedproof study studies $(DATA:%=--data %) --latex paper/phase-diagram.tex

install: $(READY)

$(READY): pyproject.toml uv.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "schedproof needs Python 3.11 or later: try make PYTHON=python3.11")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install -q uv==0.13.15; }
	UV_PROJECT_ENVIRONMENT=.venv $(BIN)/uv sync -q --frozen --inexact --compile-bytecode --python $(BIN)/python
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m compileall -qf --invalidation-mode checked-hash "$(CURDIR)/spec"
	@touch $@

clean:
	rm -rf .venv .schedproof .hypothesis .mypy_cache .pytest_cache .ruff_cache dist
