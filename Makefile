# make run|check|fetch [STUDY=studies/ewt.yaml] [CORES=4] [ARGS=-n]    make test|test-slow|test-all
# make papers    make lint    make bench [ARGS=scoring]
PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install -q --no-compile
CPU_TORCH := torch==2.13.0+cpu
# pip would compile on one core, and also the packages' tests and hundreds of architectures, which takes minutes.
COMPILE := $(BIN)/python -m compileall -qq -j 0 -x '/tests/|/transformers/models/(?!auto/|bert/)' .venv/lib || true

.PHONY: install run check fetch papers test test-slow test-all fuzz fault-trial lint bench docs
.PHONY: slurm-trial generic-trial lsf-trial conda-trial

# Through the environment, so that no character of the name means anything to make or the shell.
export PROBELINE_STUDY := $(or $(value STUDY),config.yaml)
unexport STUDY

install: .venv/run.done

run check fetch: .venv/run.done
	@$(BIN)/probeline $@ $(ARGS) $(if $(CORES),--cores $(CORES)) --configfile "$$PROBELINE_STUDY"

papers: .venv/run.done
	@$(BIN)/probeline redraw --exhibits results/papers/*/

test: .venv/test.done
	$(BIN)/pytest -m "not slow" $(ARGS)

test-slow: .venv/test.done
	$(BIN)/pytest -m slow $(ARGS)

test-all: .venv/test.done
	$(BIN)/pytest $(ARGS)

lint: .venv/lint.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/mypy

fuzz: .venv/test.done .venv/fuzz.done
	$(BIN)/python tests/damage.py "$(PARSER)" 180

# Fails one job of each rule in turn, or of those in ARGS, and checks that the same command then mends the study.
fault-trial: .venv/test.done
	$(BIN)/python tests/failing_jobs.py $(ARGS)

# NeuroX pins releases of 2021, and its extractor runs on ours.
bench: .venv/bench.done
	$(BIN)/pip install -q --no-deps neurox==1.0.9
	$(BIN)/python benchmarks/run.py $(ARGS)

# Each runs a small study in another way, and compares its tables with a local run's. See docs/clusters.md.
slurm-trial: .venv/slurm.done
	$(BIN)/python tools/slurm_trial.py

generic-trial: .venv/pbs.done
	$(BIN)/python tools/stand_in_trial.py pbs

lsf-trial: .venv/lsf.done
	$(BIN)/python tools/stand_in_trial.py lsf

conda-trial: .venv/run.done
	$(BIN)/python tools/conda_trial.py

docs: .venv/run.done
	$(BIN)/python tools/config_reference.py

# Without an NVIDIA GPU, take torch's CPU build (gigabytes smaller) from pip's own sources or else from
# PyTorch's. Where there is none, the next step installs the ordinary build.
.venv/made:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "probeline needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@nvidia-smi -L >/dev/null 2>&1 \
		|| $(BIN)/pip install -q --no-compile --no-deps "$(CPU_TORCH)" 2>/dev/null \
		|| $(BIN)/pip install -q --no-compile --no-deps --retries 1 "$(CPU_TORCH)" --index-url https://download.pytorch.org/whl/cpu 2>/dev/null \
		|| echo "No CPU-only build of torch for this machine; installing the ordinary one."
	@touch $@

.venv/run.done: pyproject.toml .venv/made
	$(INSTALL) -e .
	@$(COMPILE)
	@touch $@

.venv/%.done: .venv/run.done
	$(INSTALL) -e ".[$*]"
	@$(COMPILE)
	@touch $@
