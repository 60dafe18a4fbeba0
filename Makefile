# `make run` and `make test` need only Python 3.11+: they create .venv and install from uv.lock.
PYTHON ?= python3
CORES ?= 8
ARGS ?=
# The CuPy build that the NVIDIA driver can run, if there is a driver. Or say CUDA=cuda12.
CUDA ?= $(shell $(PYTHON) tools/cuda_extra.py)

# Scripts in .venv hold its absolute path, so a moved folder needs a new one.
VENV := .venv/.created-$(shell pwd | cksum | cut -d' ' -f1)
SYNC = UV_PROJECT_ENVIRONMENT=.venv .venv/bin/uv sync --quiet --frozen --inexact --compile-bytecode \
	--python .venv/bin/python

# Or they would reach a measured program, and a change in them would measure it again.
unexport ARGS CORES

.PHONY: run test lint install install-dev

run: install
	.venv/bin/snakemake --cores $(CORES) $(ARGS)

test: install-dev
	.venv/bin/pytest --numprocesses 4 --dist loadgroup $(ARGS)

lint: install-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	.venv/bin/snakefmt --check Snakefile workflow/Snakefile workflow/rules

install: $(VENV)
	$(SYNC) $(if $(CUDA),--extra $(CUDA))

install-dev: $(VENV)
	$(SYNC) --group dev $(if $(CUDA),--extra $(CUDA),--group nvrtc)

$(VENV):
	$(PYTHON) -m venv --clear .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check 'uv>=0.14,<0.15'
	touch $@
