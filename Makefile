SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:

# The agent is copied into users' images, so it must be static. All other targets take the user's own
# setting, and so share their compiled packages with "go install".
build images dist bench: export CGO_ENABLED := 0

BIN := $(CURDIR)/bin

VERSION ?= $(shell sed -n 's/^appVersion: //p' charts/baton/Chart.yaml)
REGISTRY ?= localhost/baton
ARCH ?= $(shell go env GOARCH)
# The architectures whose programs are in dist/ARCH already, and are not compiled.
PREBUILT ?=
# A base is a registry reference, or a folder with a root file system (see hack/rootfs.sh).
MANAGER_BASE ?= gcr.io/distroless/static-debian12:nonroot
AGENT_BASE ?= docker.io/library/buildpack-deps:bookworm-scm
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST_GOFLAGS ?= -trimpath
# These leave out Google's service mesh, which a bucket does not need, and gRPC's debug pages, whose
# templates would make the linker keep every exported method.
BUILD_TAGS := disable_grpc_modules,grpcnotrace

# "make lint" runs all of go vet, so the tests need not run a part of it again.
GO_TEST := go test -vet=off -timeout 30m
E2E_PROCS ?= 4
# These mostly wait, so they start first and the others run beside them.
SLOW_PACKAGES := ./test/integration
SUITE_TAGS := browser,chaos,conformance,e2e,live,thirdparty

CONTROLLER_GEN := $(BIN)/tools/v0.23.0/controller-gen
CRD_REF_DOCS := $(BIN)/tools/v0.3.0/crd-ref-docs
HELM_DOCS := $(BIN)/tools/v1.14.2/helm-docs
GOLANGCI_LINT := $(BIN)/tools/v2.15.0/golangci-lint
SETUP_ENVTEST := $(BIN)/tools/v0.25.3/setup-envtest
GOVULNCHECK := $(BIN)/tools/v1.11.0/govulncheck
WORKFLOW_LINTERS := $(BIN)/actionlint/bin
RELEASE_TOOLS := $(BIN)/release/bin
JAEGER_TOOL := $(BIN)/tools/v1.42.0/all-in-one
WEB_TOOLS := hack/web/node_modules
OIDC_PROVIDER := test/browser/testdata/oidc/node_modules
WEB_LIBRARIES := internal/ui/web/third_party

# On a busy machine, an API server can need more than the default of 20 seconds.
export KUBEBUILDER_CONTROLPLANE_START_TIMEOUT ?= 2m
export KUBEBUILDER_CONTROLPLANE_STOP_TIMEOUT ?= 1m

# Put before a command, this gives it an API server and etcd.
ENVTEST_TOOL := $(if $(KUBEBUILDER_ASSETS),,$(SETUP_ENVTEST))
WITH_ENVTEST = assets=$(or $(abspath $(KUBEBUILDER_ASSETS)),$$(hack/envtest.sh $(BIN)/envtest $(SETUP_ENVTEST))); KUBEBUILDER_ASSETS=$$assets

# The tests of the archive run SeaweedFS as their S3 server, and are skipped without it.
export WEED ?= $(or $(shell command -v weed),$(if $(shell command -v micromamba),$(BIN)/seaweedfs/bin/weed))

# The tests of forges run a real Gitea, and skip it without one.
export GITEA ?= $(or $(shell command -v gitea),$(if $(shell command -v micromamba),$(BIN)/gitea/bin/gitea))

# "make cover" runs the suites with GOCOVERDIR set. The binaries and the tests then write their counts there.
BATON_DIR := $(BIN)
ifdef GOCOVERDIR
BATON_DIR := $(BIN)/cover
COVER_BUILD := -cover -coverpkg=./api/...,./cmd/...,./controllers/...,./internal/...
# Without -exec, go test gives the processes that a test starts a GOCOVERDIR that it then deletes.
COVER_TEST := -count=1 $(COVER_BUILD) -exec 'env GOCOVERDIR=$(GOCOVERDIR)' -args -test.gocoverdir=$(GOCOVERDIR)
endif

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^##@/ { print "\n" substr($$0, 5) } /^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

##@ Build

.PHONY: build
build: ## Write baton, manager, baton-ui and baton-agent to bin/.
	go build -tags $(BUILD_TAGS) -o bin/ ./cmd/...

.PHONY: baton
baton:
	go build $(COVER_BUILD) -o $(BATON_DIR)/ ./cmd/baton ./cmd/baton-agent

.PHONY: demo
demo: baton ## Fix a bug in a sample repository, with a scripted model. Needs no key or cluster.
	examples/fix-bug/demo.sh $(BATON_DIR)/baton

# Takes the image's name, its base, and its programs, of which the first is the entrypoint.
image = for arch in $(ARCH); do \
		go run ./hack/notices -tags $(BUILD_TAGS) linux/$$arch dist/$$arch/licenses/$(1) $(3:%=./cmd/%); \
	done; \
	go run ./hack/image -arch '$(ARCH)' -base $(2) -licenses dist/{arch}/licenses/$(1) \
	-binary dist/{arch}/$(firstword $(3)) $(patsubst %,-with dist/{arch}/%,$(wordlist 2,9,$(3))) \
	-tag $(REGISTRY)/$(1):$(VERSION) $(if $(PUSH),,-tarball dist/$(1).tar)

.PHONY: images
images: ## Write both images to dist/ or, with PUSH=1, push them to REGISTRY for each ARCH. Needs no Docker.
	for arch in $(filter-out $(PREBUILT),$(ARCH)); do \
		GOOS=linux GOARCH=$$arch go build -tags $(BUILD_TAGS) -ldflags '-s -w' -o dist/$$arch/ ./cmd/manager ./cmd/baton-ui ./cmd/baton-agent; \
	done
	$(call image,manager,$(MANAGER_BASE),manager baton-ui)
	$(call image,agent,$(AGENT_BASE),baton-agent)

.PHONY: dist
dist: ## Write a release to dist/release/: archives for PLATFORMS, the chart, a manifest, checksums. Needs helm.
	GOFLAGS=$(DIST_GOFLAGS) hack/dist.sh $(VERSION) $(REGISTRY) $(PLATFORMS)

.PHONY: release
release: $(RELEASE_TOOLS) ## Push the images and the chart to REGISTRY, write dist/release/, and sign all with COSIGN_KEY.
	PATH="$<:$$PATH" GOFLAGS=$(DIST_GOFLAGS) hack/release.sh $(VERSION) $(REGISTRY)

.PHONY: generate
generate: $(CONTROLLER_GEN) ## Regenerate deep copies, CRDs, RBAC and config/. Needs helm.
	$(CONTROLLER_GEN) object crd:allowDangerousTypes=true,generateEmbeddedObjectMeta=true paths=./api/... output:crd:dir=config/crd/bases
	go run ./hack/crds
	rm -f charts/baton/files/crds/* && cp config/crd/bases/* charts/baton/files/crds/
	$(CONTROLLER_GEN) rbac:roleName=baton paths='./controllers/...;./internal/cluster/...;./cmd/manager/...' output:rbac:dir=charts/baton/files
	hack/kustomize.sh

.PHONY: docs
docs: $(CRD_REF_DOCS) $(HELM_DOCS) ## Regenerate the API, command line and chart references.
	$(CRD_REF_DOCS) --log-level ERROR --source-path api --max-depth 20 --config hack/docs/api.yaml \
		--renderer markdown --output-path docs/reference/api.md
	go run ./hack/docs >docs/reference/cli.md
	$(HELM_DOCS) --log-level warning --chart-search-root charts/baton --sort-values-order file \
		--template-files ../../hack/docs/chart.md.gotmpl --output-file ../../docs/reference/chart.md

##@ Check

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run golangci-lint and go vet on all code, tests included.
	$(GOLANGCI_LINT) run ./...
	go vet -tags $(SUITE_TAGS) ./...

.PHONY: lint-workflows
lint-workflows: $(WORKFLOW_LINTERS) ## Lint the workflows for GitHub Actions. Needs micromamba.
	PATH="$<:$$PATH" actionlint .github/workflows/*.yaml examples/review-pr/github-actions.yaml

.PHONY: vulncheck
vulncheck: $(GOVULNCHECK) ## Look for known vulnerabilities in what the programs call. Needs Go's vulnerability database.
	$(GOVULNCHECK) -tags $(BUILD_TAGS) ./cmd/...

.PHONY: typecheck
typecheck: $(WEB_TOOLS) ## Check the types of the web pages' JavaScript. Needs npm.
	$</.bin/tsc --checkJs --noEmit --project internal/ui

.PHONY: web-libraries
web-libraries: $(WEB_TOOLS) ## Bundle the libraries of the web pages, from hack/web. Needs npm.
	node hack/web/bundle.js $(WEB_LIBRARIES)

.PHONY: verify-web-libraries
verify-web-libraries: $(WEB_TOOLS) ## Check that the bundled libraries are those of the lock file. Needs npm.
	node hack/web/bundle.js $(BIN)/web-libraries
	diff -rq $(BIN)/web-libraries $(WEB_LIBRARIES) || { echo 'Run "make web-libraries", and commit the result.' >&2; exit 1; }

.PHONY: verify
verify: ## Check that generated files and go.mod are current, and lint the chart. Needs helm.
	hack/verify.sh
	go mod tidy -diff
	for values in charts/baton/ci/*.yaml; do helm lint --strict --quiet --kube-version 1.30.0 --values $$values charts/baton; done

.PHONY: test
test: $(ENVTEST_TOOL) $(WEED) $(GITEA) ## Run the unit and envtest suites, or those of PACKAGES.
	$(WITH_ENVTEST) $(GO_TEST) $(or $(PACKAGES),$(SLOW_PACKAGES) ./...) $(COVER_TEST)

.PHONY: test-jaeger
test-jaeger: $(JAEGER_TOOL) ## Send a run's trace to a real Jaeger, which takes minutes to build.
	JAEGER=$(JAEGER_TOOL) $(GO_TEST) -count=1 ./cmd/baton -run Jaeger

.PHONY: test-race
test-race: ## Run the unit tests of the concurrent packages under the race detector. Needs a C compiler.
	CGO_ENABLED=1 $(GO_TEST) -race ./internal/snapshot ./internal/run/broker/... ./internal/spend/{gateway,ledger,quota}/...
	CGO_ENABLED=1 $(GO_TEST) -race ./internal/run/runner -seeds 200

.PHONY: simulate
simulate: ## Run the simulations of the runner and of quotas with SEEDS seeds, by default 100,000.
	$(GO_TEST) -count=1 -timeout 0 -v -run Simulation ./internal/run/runner -seeds $(or $(SEEDS),100000)

.PHONY: test-files
test-files: ## Run the property test of files with SEEDS seeds, by default 300, and against planted defects. Needs Linux.
	$(GO_TEST) -count=1 -timeout 0 -v ./test/files -planted -timed -seeds $(or $(SEEDS),300)

# "make test" has run the other tests of their packages.
THIRDPARTY_TESTS = $(shell grep -rl --include '*_test.go' '^//go:build.*thirdparty' ./internal)

.PHONY: test-thirdparty
test-thirdparty: $(BIN)/npm/node_modules ## Test the agent with real agent CLIs and MCP servers. Needs npm.
	tests=$$(grep -ho '^func Test[[:alnum:]_]*' $(THIRDPARTY_TESTS) | cut -c6- | paste -sd '|' -); \
		PATH="$</.bin:$$PATH" $(GO_TEST) -count=1 -tags thirdparty -run "^($$tests)$$" $(sort $(dir $(THIRDPARTY_TESTS))) $(COVER_TEST)

.PHONY: test-release
test-release: $(RELEASE_TOOLS) ## Publish a release to a registry on loopback, and verify it. CROSS_COMPILE=1 compiles both architectures.
	PATH="$<:$$PATH" $(GO_TEST) -count=1 -timeout 1h -tags thirdparty ./test/release

.PHONY: test-live
test-live: baton ## Call a real MODEL, by default a small one on Ollama and llama.cpp. CALLBACK_HOST adds Pods.
	BATON=$(BATON_DIR)/baton $(if $(MODEL),,hack/small-model.sh $(BIN)/live) $(GO_TEST) -count=1 -timeout 1h -v -tags live $(LIVE_ARGS) ./test/live

.PHONY: test-browser
test-browser: baton $(ENVTEST_TOOL) $(OIDC_PROVIDER) ## Test the web pages in Chromium. CORPUS adds other tools' files; SCREENSHOTS is a folder for pictures.
	go build $(COVER_BUILD) -o $(BATON_DIR)/ ./cmd/baton-ui
	$(WITH_ENVTEST) CORPUS=$(abspath $(CORPUS)) SCREENSHOTS=$(abspath $(SCREENSHOTS)) BATON=$(BATON_DIR)/baton $(GO_TEST) -count=1 -tags browser ./test/browser/... $(COVER_TEST)

.PHONY: bench-pages
bench-pages: baton $(ENVTEST_TOOL) $(OIDC_PROVIDER) ## Measure the web pages with a real 10,000-item run, which stays in bin/, and with 5,000 runs.
	go build -o $(BATON_DIR)/ ./cmd/baton-ui
	$(WITH_ENVTEST) MEASURE=$(BIN)/bench-pages BATON=$(BATON_DIR)/baton go test -count=1 -tags browser -timeout 1h -v -run TestMeasure ./test/browser

.PHONY: conformance
conformance: baton $(ENVTEST_TOOL) ## Run other tools' workflow files from the folder CORPUS.
	$(if $(CORPUS),,$(error set CORPUS to the folder of workflow files))
	$(WITH_ENVTEST) CORPUS=$(abspath $(CORPUS)) BATON=$(BATON_DIR)/baton $(GO_TEST) -count=1 -tags conformance ./test/conformance/... $(COVER_TEST)

COVER_DATA := $(BIN)/cover/data
SUITES ?= test $(if $(CORPUS),conformance) $(if $(shell command -v chromium),test-browser) \
	$(if $(wildcard $(BIN)/npm/node_modules),test-thirdparty) $(if $(E2E),e2e)

.PHONY: cover
cover: ## Report the coverage of all suites whose inputs are there, or of SUITES. E2E=1 adds the cluster in KUBECONFIG.
	rm -rf $(COVER_DATA) && mkdir -p $(COVER_DATA)
	status=0; $(MAKE) --keep-going GOCOVERDIR=$(COVER_DATA) cover-commands $(SUITES) || status=$$?; \
		hack/coverage.sh $(COVER_DATA); echo "Suites: $(strip $(SUITES))"; exit $$status

# A command is in the report only if it has run, and no suite on this machine runs these two.
.PHONY: cover-commands
cover-commands:
	go build $(COVER_BUILD) -o $(BATON_DIR)/ ./cmd/manager ./cmd/baton-agent
	for command in manager baton-agent; do $(BATON_DIR)/$$command --help >/dev/null 2>&1 || true; done

##@ Check the cluster in KUBECONFIG, which has Baton installed

.PHONY: e2e
e2e: baton $(WEED) $(GITEA) ## Run workflows as real Pods. CORPUS and CALLBACK_HOST add specs; E2E_ARGS goes to Ginkgo.
	CORPUS=$(abspath $(CORPUS)) BATON=$(BATON_DIR)/baton go run github.com/onsi/ginkgo/v2/ginkgo -tags e2e --vet off \
		--procs $(E2E_PROCS) --timeout 1h $(E2E_ARGS) ./test/e2e

.PHONY: e2e-upgrade
e2e-upgrade: ## On a cluster without Baton, install the release in PREVIOUS and upgrade it under runs. Needs CALLBACK_HOST.
	$(if $(and $(PREVIOUS),$(CALLBACK_HOST)),,$(error set CALLBACK_HOST, and PREVIOUS to the folder that hack/previous.sh prints))
	$(MAKE) e2e PREVIOUS=$(abspath $(PREVIOUS)) E2E_PROCS=1 E2E_ARGS='--label-filter=upgrade --fail-on-empty $(E2E_ARGS)'

.PHONY: chaos
chaos: ## Break a node, the operator, Pods, the API server and the model under 100 runs. CHAOS_ARGS goes to the test.
	$(GO_TEST) -count=1 -timeout 40m -tags chaos ./test/chaos -v -ginkgo.v $(CHAOS_ARGS)

.PHONY: bench
bench: build $(ENVTEST_TOOL) $(WEED) $(GITEA) ## Measure each speed goal beside its baseline. PARTS names some; see docs/performance.md.
	$(WITH_ENVTEST) CORPUS=$(abspath $(CORPUS)) go run ./test/bench $(PARTS)

# Targets can run at the same time after this one: no two then install the same tool, or both use micromamba.
.PHONY: shared-tools
shared-tools: baton $(WEED) $(GITEA) $(WORKFLOW_LINTERS) $(RELEASE_TOOLS) $(WEB_TOOLS) $(OIDC_PROVIDER) $(BIN)/npm/node_modules

# A tool's folder is its version, so a new version is installed anew and go.mod is left alone.
install = GOBIN=$(@D) go install $(1)@$(notdir $(@D))

$(CONTROLLER_GEN):
	$(call install,sigs.k8s.io/controller-tools/cmd/controller-gen)

$(CRD_REF_DOCS):
	$(call install,github.com/elastic/crd-ref-docs)

$(HELM_DOCS):
	$(call install,github.com/norwoodj/helm-docs/cmd/helm-docs)

$(GOLANGCI_LINT):
	$(call install,github.com/golangci/golangci-lint/v2/cmd/golangci-lint)

$(SETUP_ENVTEST):
	$(call install,sigs.k8s.io/controller-runtime/tools/setup-envtest)

$(GOVULNCHECK):
	$(call install,golang.org/x/vuln/cmd/govulncheck)

$(JAEGER_TOOL):
	$(call install,github.com/jaegertracing/jaeger/cmd/all-in-one)

$(BIN)/seaweedfs/bin/weed:
	micromamba create -y -q -p $(BIN)/seaweedfs -c conda-forge seaweedfs=4.18

$(WORKFLOW_LINTERS):
	micromamba create -y -q -p $(@D) -c conda-forge actionlint shellcheck

$(RELEASE_TOOLS):
	micromamba create -y -q -p $(@D) -c conda-forge cosign=3.0.4 crane=0.21.6 kubernetes-helm=4.2.0 syft=1.44.0

$(BIN)/gitea/bin/gitea:
	micromamba create -y -q -p $(BIN)/gitea -c conda-forge gitea=1.25.5

$(WEB_TOOLS) $(OIDC_PROVIDER): %/node_modules: %/package.json %/package-lock.json
	npm ci --prefix $(@D) --ignore-scripts --no-audit --no-fund
	touch $@

$(BIN)/npm/node_modules: internal/agent/testdata/package.json
	mkdir -p $(@D) && cp $< $(@D)
	npm install --prefix $(@D) --no-audit --no-fund
	touch $@
