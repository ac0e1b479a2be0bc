PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
CORPORA ?= corpora
PEERS ?= peers
SAMPLE := .corpus-ops/python-sample
# Airflow starts two to three times slower without compiled bytecode.
SYNC := $(UV) sync --quiet --frozen --compile-bytecode --python $(PYTHON)

.PHONY: run ui test lint setup setup-dev faults bench bench-pipeline bench-steps bench-crawl check-installs check-token-readers

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check 'uv>=0.14,<0.15'

setup: $(UV)
	@$(SYNC) --no-dev --inexact --extra pretrained --extra web
	@$(BIN)/python -m compileall -q plugins

setup-dev: $(UV)
	@$(SYNC)
	@$(BIN)/python -m compileall -q plugins

# make run [SOURCE=folder-or-URL] [ARGS='--set shuffle.seed=7']
# The source travels in the environment, unexpanded, so that no shell reads its quotes or ampersands.
unexport SOURCE
run: export CORPUS_OPS_SOURCE := $(or $(value SOURCE),$(SAMPLE))
run: setup
	@$(if $(value SOURCE),,$(BIN)/python -m corpus_ops.cli.sample_text $(SAMPLE))
	@$(BIN)/corpus-ops run --airflow $(ARGS) -- "$$CORPUS_OPS_SOURCE"

ui: setup
	@$(BIN)/corpus-ops ui $(ARGS)

lint: setup-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	@scripts/install-test-programs.sh
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup -ra $(ARGS)

faults: setup-dev
	$(BIN)/python checks/faults.py $(ARGS)

# make bench CORPORA=folder PEERS=folder; docs/performance.md says what they hold.
bench: bench-pipeline bench-steps bench-crawl

bench-pipeline: setup-dev .tools/fastest .tools/usual
	$(BIN)/python benchmarks/pipeline.py $(CORPORA)/mixed $(CORPORA)/large --peers $(PEERS) \
		--assembled-env .tools/fastest --usual-env .tools/usual
	for corpus in mixed large; do \
		$(BIN)/python benchmarks/training.py $(CORPORA)/$$corpus .tools/fastest && \
		$(BIN)/python benchmarks/encoding.py $(CORPORA)/$$corpus .tools/fastest && \
		$(BIN)/python benchmarks/dag.py $(CORPORA)/$$corpus || exit; \
	done
	$(BIN)/python benchmarks/start_up.py $(CORPORA)/mixed

bench-steps: setup-dev .tools/fastest .tools/usual
	$(BIN)/python benchmarks/rules.py $(CORPORA)/mixed .tools/usual
	$(BIN)/python benchmarks/classifying.py $(CORPORA)/mixed $(CORPORA)/lid.176.ftz .tools/fastest .venv
	$(BIN)/python benchmarks/decontamination.py $(CORPORA)/mixed
	$(BIN)/python benchmarks/steps.py $(CORPORA)/mixed $(CORPORA)/lid.176.ftz --peers $(PEERS) --usual-env .tools/usual

bench-crawl: setup-dev .tools/fastest .tools/usual
	$(BIN)/python benchmarks/crawl.py $(CORPORA)/crawl --model $(CORPORA)/lid.176.ftz --peers $(PEERS) \
		--assembled-env .tools/fastest --usual-env .tools/usual

.tools/fastest: PEER_PACKAGES := polars==2.2.0 gigabpe==0.1.0 gigatoken==0.10.0 zstandard numpy \
	'fastwarc==2.1.*' 'resiliparse==2.1.*' 'fasttext-turbo==0.1.*'
.tools/usual: PEER_PACKAGES := 'datatrove[io,processing]==0.10.1' tokenizers==0.23.3 'xxhash<4' regex rensa spacy orjson zstandard \
	warcio faust-cchardet python-magic lxml_html_clean
.tools/fastest .tools/usual: | $(UV)
	$(UV) venv --quiet --python $(PYTHON) $@
	$(UV) pip install --quiet --compile-bytecode --python $@ $(PEER_PACKAGES) || { rm -r $@; exit 1; }

check-installs: setup-dev
	$(BIN)/pytest checks/test_installs.py

# make check-token-readers [SOURCE=folder] [LLM_C=checkout] [NANOTRON=checkout]
TORCH ?= --torch-backend cpu torch
READERS := .tools/readers
check-token-readers: setup
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(READERS)
	$(UV) pip install --quiet --python $(READERS) $(TORCH) 'megatron-core==0.16.*' 'datatrove==0.10.*' \
		tokenizers==0.23.3 transformers accelerate datasets pytest --editable .
	$(UV) pip install --quiet --python $(READERS) --no-deps 'nemo-automodel==0.7.*'
	@$(if $(SOURCE),,$(BIN)/python -m corpus_ops.cli.sample_text $(SAMPLE))
	$(READERS)/bin/python -W ignore checks/token_readers.py $(BIN)/corpus-ops $(or $(SOURCE),$(SAMPLE)) \
		$(if $(LLM_C),--llm-c $(LLM_C))
	LLM_C=$(LLM_C) NANOTRON=$(NANOTRON) $(READERS)/bin/pytest -rs --disable-warnings checks/trainers
