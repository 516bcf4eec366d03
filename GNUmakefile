# Recipes stay within GNU Make 3.81, which macOS ships.
.DEFAULT_GOAL := help
.PHONY: help build install uninstall demo bench test test-slow test-race test-compat test-release testacc test-plans sweep lint docs docs-check tested-provider

# Each set of compiler flags compiles the EC2 SDK anew, for minutes. So all but the race lane is built as a release is.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

TOOL := scripts/tool.sh
# Tests behind these tags are left out of `go test ./...`, but must still be linted.
TAGS := acceptance,release
COMPAT_CLIS := opentofu terraform@1.5.7 terraform@1.15.5
# Lint runs vet, and more of it than go test would. The linker is quicker when it collects garbage less often.
GO_TEST := GOGC=400 go test -count=1 -vet=off
TESTED_PROVIDER := $(CURDIR)/.build/terraform-provider-ekssg
WITH_PROVIDER := EKSSG_PROVIDER="$(TESTED_PROVIDER)"
# Fault injection and the longest property tests have a lane of their own, which keeps `make test` short.
SLOW := NoWriteCuts|OverlappingUsers|EveryKeptPath|EveryFlowPasses|PoolThatEmpties|FlowsThatLeaned|ChangingAccessAndEgress
SLOW := $(SLOW)|EachRecommendedDesign|AFailureOrKillAtAnyWrite|NothingOfALiveCluster|EachFaultGivesOneFinding
SLOW := ^Test($(SLOW)|KillAtAnyWrite|BreakingAnyNeededPart|AllRemediesAppliedTogether|NoArgumentMakes|WhyAuditAndConnectivity|TwoThousandInterfaces)
SLOW_PACKAGES := ./test/endpoints ./test/diagnosis ./test/e2e ./test/cleanup
# The packages that start goroutines, and the tests that run several resources in one provider.
CONCURRENT := ./internal/awsapi ./internal/engine/... ./internal/sandbox ./test/cleanup ./test/faults ./test/nodes ./test/paths

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build ./terraform-provider-ekssg
	go build -o terraform-provider-ekssg .

install: ## Install the ekssg command, and the provider for Terraform and OpenTofu
	@scripts/install.sh

uninstall: ## Remove the command and every build of the provider that install made
	@scripts/install.sh --remove

demo: ## Run the provider against a simulated cluster; needs no AWS account
	@go run ./cmd/demo

bench: ## Measure the provider beside hashicorp/aws
	@go run ./cmd/bench

# One link serves every test package. Stripped, because Terraform hashes the whole file on every command.
tested-provider:
	@go build -buildvcs=false -ldflags "-s -w -X main.version=0.0.1" -o "$(TESTED_PROVIDER)" .

# Tests that drive Terraform wait in real time, so more packages run at once than there are cores.
test: tested-provider ## Run the unit, property and sandbox tests
	$(WITH_PROVIDER) $(GO_TEST) -p 4 -timeout 10m -skip '$(SLOW)' $$(go list ./... | grep -v /test/faults$$)

test-slow: tested-provider ## Run the fault injection and the longest property tests
	$(WITH_PROVIDER) $(GO_TEST) -timeout 20m ./test/faults
	$(WITH_PROVIDER) $(GO_TEST) -timeout 20m -run '$(SLOW)' $(SLOW_PACKAGES)

test-race: ## Run what is concurrent under the race detector, the provider included
	CGO_ENABLED=1 $(GO_TEST) -race -short -timeout 20m $(CONCURRENT)

test-compat: ## Run the main lifecycle under OpenTofu and the oldest and newest supported Terraform
	@set -e; for name in $(COMPAT_CLIS); do \
		cli=$$($(TOOL) $$name); \
		echo "$$name"; \
		EKSSG_TERRAFORM=$$cli $(GO_TEST) -timeout 10m -run TestLifecycle ./test/e2e; \
	done

test-release: ## Install a signed release from a local registry, and try make install from a clone
	$(GO_TEST) -timeout 30m -tags release ./test/release

# EKS takes a quarter of an hour to make one cluster, so the timeout is for runs against a real account.
# Without -v, go test would hide what was skipped.
testacc: tested-provider ## Run the acceptance tests beside hashicorp/aws on moto and against a real kube-apiserver, and replay recordings of real AWS
	$(WITH_PROVIDER) $(GO_TEST) -v -timeout 4h -parallel 8 -tags acceptance ./test/acceptance/... ./test/recordings/...
	$(WITH_PROVIDER) $(GO_TEST) -v -tags acceptance -run RealServer ./test/kubernetes

test-plans: tested-provider ## Judge, apply and audit every chosen plan and 10 random ones, under each supported CLI
	@set -e; for name in $(COMPAT_CLIS); do \
		cli=$$($(TOOL) $$name); \
		echo "$$name"; \
		EKSSG_TERRAFORM=$$cli EKSSG_ACC_PLANS=10 $(WITH_PROVIDER) $(GO_TEST) -v -timeout 2h -tags acceptance -run PredictTheAudit\|PredictsTheAudit ./test/acceptance; \
	done

sweep: ## Delete what acceptance tests left in a real account
	go run -tags acceptance ./test/acceptance/sweep

lint: ## Check formatting, Go code, workflows and the release configuration
	@files=$$(gofmt -l *.go */) && test -z "$$files" || { echo "Run gofmt -w on:" $$files; exit 1; }
	"$$($(TOOL) terraform)" fmt -check -diff -recursive examples
	go vet -tags $(TAGS) ./...
	"$$($(TOOL) golangci-lint)" run --build-tags $(TAGS) ./...
	"$$($(TOOL) actionlint)"
	"$$($(TOOL) goreleaser)" check

docs: ## Render docs/ from the schema, templates/ and examples/
	scripts/docs.sh

docs-check: ## Fail if docs/ is stale or the registry would refuse it
	scripts/docs.sh --check
