VERSION ?= $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
IMAGE_TAG_BASE ?= localhost/keelhold
IMG ?= $(IMAGE_TAG_BASE):$(VERSION)
# Adds the suffix $(2) to the repository of the image name $(1), before its tag.
suffixed = $(shell echo '$(1)' | sed -E 's,(:[^:/]*)?$$,$(2)&,')
export APPS_IMG ?= $(call suffixed,$(IMG),-apps)
BUNDLE_IMG ?= $(IMAGE_TAG_BASE)-bundle:v$(VERSION)
EXAMPLES_BUNDLE_IMG ?= $(call suffixed,$(BUNDLE_IMG),-examples)
CATALOG_IMG ?= $(IMAGE_TAG_BASE)-catalog:v$(VERSION)
CATALOG_BASE_IMAGE ?=
DIST ?= dist
# The default is the first tool that works, because docker's client is often installed where no engine runs.
CONTAINER_TOOL ?= $(or $(shell for tool in docker podman buildah; do $$tool info >/dev/null 2>&1 && echo $$tool && break; done),docker)
BASE_IMAGE ?=
PLATFORMS ?= linux/amd64,linux/arm64
# For community-operators: 'NAME <EMAIL>, ...' and 'NAME <URL>, ...'. They are exported because a name may hold a quote.
export BUNDLE_MAINTAINERS ?=
export BUNDLE_LINKS ?=
WATCH_NAMESPACE ?=
# auto: the cluster of `make cluster-up` or `make demo` while one is up, else kubectl's current context.
# Or name one: local, kind or current. `make demo` also takes processes.
CLUSTER ?= auto
# 1.29 to 1.34, for the tests' API server and for a cluster that is started. The default is the newest.
export KUBERNETES_VERSION ?=
# The default is kind's own image of that version.
export KIND_NODE_IMAGE ?=
PYTHON ?= python3
ARGS ?=
# The integration tests mostly wait, so this is more than the number of cores. Each worker runs its own API server.
TEST_WORKERS ?= 7
PUSH_ARGS ?=

BIN := .venv/bin
VENV := .venv/.installed
# The tests start Python hundreds of times, and each start would compile the source again without bytecode files.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest
TASK := $(BIN)/python -m hack.tasks --cluster '$(CLUSTER)' --image '$(IMG)'
RELEASE := $(BIN)/python -m hack.release --version '$(VERSION)' --image '$(IMG)' \
	--bundle-images '$(BUNDLE_IMG)' '$(EXAMPLES_BUNDLE_IMG)' --dist '$(DIST)' \
	--platforms '$(PLATFORMS)' --maintainers "$$BUNDLE_MAINTAINERS" --links "$$BUNDLE_LINKS"
base_image = $(if $(1),--build-arg BASE_IMAGE=$(1))
BUILD = $(CONTAINER_TOOL) build $(call base_image,$(BASE_IMAGE)) $(ARGS)
# Builds the image $(1) for each of PLATFORMS with the arguments $(2), and pushes it: Docker's classic image store
# cannot hold the result. podman and buildah append to an existing manifest list, so each build uses a new name.
build_platforms = $(if $(filter docker,$(notdir $(firstword $(CONTAINER_TOOL)))), \
	$(CONTAINER_TOOL) buildx build --platform $(PLATFORMS) --push --tag $(1) $(ARGS) $(2), \
	list=localhost/keelhold-platforms:$$(date +%s)-$$$$ \
	&& $(CONTAINER_TOOL) build --platform $(PLATFORMS) --manifest $$list $(ARGS) $(2) \
	&& $(CONTAINER_TOOL) manifest push --all --rm $(PUSH_ARGS) $$list docker://$(1))

.DEFAULT_GOAL := help
.PHONY: help demo test test-unit lint format generate manifests constraints e2e e2e-full bench bench-archive simulate fuzz chaos cluster-up cluster-down \
	install uninstall run deploy undeploy deploy-examples undeploy-examples docker-build docker-push build-installer e2e-olm \
	chart chart-package fuzz-sentinel bundle bundle-validate bundle-build bundle-push catalog catalog-build catalog-push docker-buildx catalog-buildx

help: ## List the targets
	@awk -F ':.*## ' '/^##@/ {printf "\n%s\n", substr($$0, 5)} /^[a-z0-9-]+:.*## / {printf "  %-18s %s\n", $$1, $$2}' Makefile

$(VENV): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
		|| { echo "Keelhold needs Python 3.11 or later. Install it, or name it: make PYTHON=python3.13" >&2; exit 1; }
	@echo "Installing the Python packages into .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@

##@ Try it

demo: $(VENV) ## Start a cluster, kill a primary under load, and undo a FLUSHALL; ARGS=--sharded adds a shard
	@$(BIN)/python -m hack.demo '$(IMG)' $(ARGS)

##@ Develop

test: lint ## Lint, check types, and run the unit and integration tests (no root)
	$(PYTEST) --numprocesses=$(TEST_WORKERS) --dist=loadfile --no-loadscope-reorder $(ARGS)

test-unit: $(VENV) ## Run the unit tests and the simulation, with no lint and no API server
	$(PYTEST) --numprocesses=2 tests/unit tests/simulation $(ARGS)

lint: $(VENV) ## Run ruff, mypy and import-linter
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV) ## Format the code
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format

generate: manifests ## Generate the CRDs and the reference pages
	$(BIN)/python -m hack.codegen.generate docs

manifests: $(VENV) ## Generate the CRDs and the users' roles from the models
	$(BIN)/python -m hack.codegen.generate manifests

constraints: ## Pin the newest versions that pyproject.toml allows
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	{ sed 1q constraints.txt; $(BIN)/python -m pip freeze --exclude-editable; } >constraints.new
	mv constraints.new constraints.txt

e2e: $(VENV) ## Run the core e2e tests on the local cluster (root), or with CLUSTER=kind
	@$(TASK) e2e -- -m 'not full' $(ARGS)

e2e-full: $(VENV) ## Run every e2e test but OLM's
	@$(TASK) e2e -- $(ARGS)

e2e-olm: $(VENV) ## Install, upgrade and uninstall through OLM; it removes what `make deploy` installed
	@$(TASK) e2e-olm -- $(ARGS)

bench: $(VENV) ## Run every comparison on the local cluster (root), and write a table and a chart to dist/bench
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt matplotlib
	@$(TASK) bench -- --output '$(DIST)/bench' $(ARGS)

bench-archive: $(VENV) ## Measure the sidecar, a backup and a restore at 100 MB and 1 GB (no root)
	@$(BIN)/python -m hack.bench.archive $(ARGS)

fuzz: $(VENV) ## Fuzz the AOF parser for a minute; ARGS are libFuzzer's, such as -max_total_time=600
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check atheris
	$(BIN)/python -m tests.fuzz_log -max_total_time=60 -max_len=2048 -rss_limit_mb=256 $(ARGS)

fuzz-sentinel: $(VENV) ## Fuzz the Sentinel sidecar's parser and commands for a minute; ARGS are libFuzzer's
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check atheris
	$(BIN)/python -m tests.fuzz_sentinel -max_total_time=60 -max_len=10000 -rss_limit_mb=256 $(ARGS)

simulate: $(VENV) ## Run the planners and executors through 20,000 histories of each kind; ARGS='--kind Redis --first N --seeds 1' repeats one
	$(BIN)/python -m tests.simulation $(ARGS)

chaos: $(VENV) ## Inject random faults on the local cluster (root); ARGS='--minutes 30 --seed 1', or --sharded
	@$(TASK) chaos -- $(ARGS)

##@ Clusters

cluster-up: $(VENV) ## Start the local three-node cluster (root), or kind with CLUSTER=kind
	@$(TASK) cluster-up

cluster-down: $(VENV) ## Remove the cluster of `make cluster-up` or `make demo`, with its data
	@$(TASK) cluster-down

##@ Deploy (to the local cluster while it is up; CLUSTER=current takes kubectl's context)

install: $(VENV) ## Install the CRDs, including those of the examples
	@$(TASK) install

uninstall: $(VENV) ## Remove the CRDs, unless objects of their kinds remain
	@$(TASK) uninstall

run: $(VENV) ## Run the operator and the examples from this checkout; ARGS are flags
	@$(TASK) run -- $(ARGS)

deploy: $(VENV) ## Deploy IMG; WATCH_NAMESPACE=a,b limits it to those namespaces
	@$(TASK) deploy -- '$(WATCH_NAMESPACE)'

undeploy: $(VENV) ## Remove the operator; the CRDs and every Redis stay
	@$(TASK) undeploy

deploy-examples: $(VENV) ## Deploy the example kinds, as a Deployment of their own
	@$(TASK) deploy-examples -- '$(WATCH_NAMESPACE)'

undeploy-examples: $(VENV) ## Remove the examples' Deployment; the CRDs and their objects stay
	@$(TASK) undeploy-examples

##@ Images

docker-build: ## Build IMG and APPS_IMG with CONTAINER_TOOL, on BASE_IMAGE if it is set
	$(BUILD) --tag $(IMG) .
	$(BUILD) --file apps/Dockerfile --tag $(APPS_IMG) .

docker-push: ## Push IMG and APPS_IMG
	$(CONTAINER_TOOL) push $(ARGS) $(IMG)
	$(CONTAINER_TOOL) push $(ARGS) $(APPS_IMG)

docker-buildx: ## Build IMG and APPS_IMG for each of PLATFORMS, and push them
	$(call build_platforms,$(IMG),$(call base_image,$(BASE_IMAGE)) .)
	$(call build_platforms,$(APPS_IMG),$(call base_image,$(BASE_IMAGE)) --file apps/Dockerfile .)

##@ Release

build-installer: $(VENV) ## Write dist/install.yaml, which installs IMG with kubectl alone
	@$(RELEASE) installer

chart: manifests ## Generate charts/keelhold for VERSION and IMG
	@$(RELEASE) chart

chart-package: manifests ## Write and lint dist/keelhold-VERSION.tgz, a Helm chart that installs IMG
	@$(RELEASE) chart-package

bundle: manifests ## Generate bundle/, bundle-examples/ and their Dockerfiles for VERSION and IMG
	@$(RELEASE) bundle

bundle-validate: $(VENV) ## Check the bundles with operator-sdk, and a catalog of each with opm
	@$(RELEASE) validate

bundle-build: $(VENV) ## Build BUNDLE_IMG and EXAMPLES_BUNDLE_IMG
	@$(RELEASE) check
	$(CONTAINER_TOOL) build $(ARGS) --file bundle.Dockerfile --tag $(BUNDLE_IMG) .
	$(CONTAINER_TOOL) build $(ARGS) --file bundle-examples.Dockerfile --tag $(EXAMPLES_BUNDLE_IMG) .

bundle-push: ## Push BUNDLE_IMG and EXAMPLES_BUNDLE_IMG
	$(CONTAINER_TOOL) push $(ARGS) $(BUNDLE_IMG)
	$(CONTAINER_TOOL) push $(ARGS) $(EXAMPLES_BUNDLE_IMG)

catalog: $(VENV) ## Add BUNDLE_IMG and EXAMPLES_BUNDLE_IMG to the catalog in dist/catalog
	@$(RELEASE) catalog

catalog-build: catalog ## Build CATALOG_IMG, on CATALOG_BASE_IMAGE if it is set
	$(CONTAINER_TOOL) build $(call base_image,$(CATALOG_BASE_IMAGE)) $(ARGS) \
		--file catalog.Dockerfile --tag $(CATALOG_IMG) '$(DIST)/catalog'

catalog-push: ## Push CATALOG_IMG
	$(CONTAINER_TOOL) push $(ARGS) $(CATALOG_IMG)

catalog-buildx: catalog ## Build CATALOG_IMG for each of PLATFORMS, and push it
	$(call build_platforms,$(CATALOG_IMG),$(call base_image,$(CATALOG_BASE_IMAGE)) --file catalog.Dockerfile '$(DIST)/catalog')
