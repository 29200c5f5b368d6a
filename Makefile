# `make help` lists the targets.

PYTHON = python3
VENV = .venv
RUN =
DATA =
RECIPE =
CHANNEL =
FROM =
FOLDS =
PLAN =
PRECISION =
JOBS =
SCHEDULER =
TEACHER =
ARGS =
CONSTRAINTS =

# Further data sets have a name each, so that no character in a path has to separate them.
more_data = DATA2 DATA3 DATA4 DATA5 DATA6 DATA7 DATA8 DATA9
given = $(foreach name,$(1),$(if $(filter command,$(origin $(name))),$(name)))
$(foreach name,$(filter-out DATA $(more_data),$(call given,$(filter DATA%,$(.VARIABLES)))),\
  $(error $(name) is not a setting. Name the data sets DATA and DATA2 to DATA9))
$(foreach name,$(more_data),$(eval $(name) =))

# Values reach the shell through its environment, so that no character in a path is read as code.
$(foreach name,RUN DATA $(more_data) RECIPE FROM PLAN TEACHER,$(eval override $(name) := $$(value $(name)))$(eval export $(name)))
option = $(if $($(2)),--$(1)="$$$(2)")
run = $(call option,run,RUN)
more = $(strip $(foreach name,$(more_data),$(if $($(name)),"$$$(name)")))
data = $(if $(DATA),-- "$$DATA" $(more),$(if $(more),$(error Give the first data set too, as DATA)))
workers = $(call option,jobs,JOBS) $(call option,scheduler,SCHEDULER)
python = $(VENV)/bin/python
ready = $(VENV)/.installed

.PHONY: help builtin demo features train evaluate crossval compare paper export-tflite final test lint test-arm test-wheel bench
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
	@echo "Every stage works in RUN=runs/default. JOBS=N and SCHEDULER=ADDRESS say where the work runs."

$(ready): setup.cfg edge/requirements.txt $(CONSTRAINTS)
	@test -x $(VENV)/bin/pip || $(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || \
	  { echo "error: $(PYTHON) is not Python 3.11 to 3.13. Name one that is: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; exit 1; }
	@echo "Installing into $(VENV). The first time, this downloads TensorFlow and takes a few minutes."
	@test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	@$(python) -m pip install --quiet --disable-pip-version-check $(addprefix --constraint=,$(CONSTRAINTS)) --editable ".[train,dask,dev]"
	@touch $@

demo: $(ready) ## The whole path on simulated audio, in runs/demo
	@$(python) -m uatr demo $(run)

features: $(ready) ## Audio to TFRecords: DATA=PATH [DATA2=PATH ...] [RECIPE=edge|fleet|paper|FILE.toml] [CHANNEL=N]
	@$(python) pipelines/features.py $(run) $(call option,recipe,RECIPE) $(call option,channel,CHANNEL) $(workers) $(data)

train: $(ready) ## Write model.keras [FROM=MODEL_TO_TRAIN_ON_FROM]
	@$(python) pipelines/train.py $(run) $(call option,from,FROM) $(workers)

export-tflite: $(ready) ## Write model.tflite [PRECISION=int8|float16|float32] [ARGS=--edgetpu]
	@$(python) export/export_tflite.py $(run) $(call option,precision,PRECISION) $(ARGS)

evaluate: $(ready) ## Write report.html and metrics.json
	@$(python) pipelines/evaluate.py $(run)

crossval: $(ready) ## Test every vessel once, and add that to the report [FOLDS=5]
	@$(python) pipelines/crossval.py $(run) $(call option,folds,FOLDS) $(workers)

final: $(ready) ## Fit on all the data for deployment, and write final/model.tflite
	@$(python) pipelines/train.py $(run) --final $(workers)
	@$(python) export/export_tflite.py $(run) --final $(call option,precision,PRECISION) $(ARGS)

compare: $(ready) ## Compare recipes and front ends on the same folds [DATA=PATH] [PLAN=FILE.toml]
	@$(python) pipelines/compare.py $(run) $(call option,plan,PLAN) $(call option,channel,CHANNEL) $(workers) $(data)

paper: $(ready) ## The paper's tables and figures, in runs/paper: DATA=VTUAD
	@$(python) pipelines/paper.py $(run) $(call option,plan,PLAN) $(workers) $(data)

builtin: $(ready) ## Train the built-in model again, in runs/builtin: TEACHER=YAMNET.tflite
	@$(python) -m uatr builtin $(run) $(call option,teacher,TEACHER) $(workers) $(ARGS)

test: $(ready) ## Run the tests
	@$(python) -m pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: $(ready) ## Run ruff on everything, and mypy and import-linter on the source
	@$(python) -m ruff check .
	@$(python) -m ruff format --check .
	@$(python) -m mypy
	@$(VENV)/bin/lint-imports --no-cache --no-logo

test-arm: $(ready) ## Run the runner under qemu on three ARM processors
	@$(python) -m pytest -m arm $(ARGS)

test-wheel: $(ready) ## Build the wheel, and run the main job from it outside the checkout
	@$(python) -m pytest -m wheel $(ARGS)

bench: $(ready) ## Measure speed and memory against the peers [ARGS=--long]
	@$(python) -m benchmarks $(ARGS)
