# Recipes stay within GNU Make 3.81, which macOS ships.
.DEFAULT_GOAL := help
.PHONY: help build install uninstall demo bench test test-race test-compat test-release testacc sweep lint docs docs-check

TOOL := scripts/tool.sh
# Tests behind these tags are left out of `go test ./...`, but must still be linted.
TAGS := acceptance,release
COMPAT_CLIS := opentofu terraform@1.5.7 terraform@1.15.5

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build ./terraform-provider-ekssg
	go build -o terraform-provider-ekssg .

install: ## Make the provider available to your own root modules, for Terraform and OpenTofu
	@scripts/install.sh

uninstall: ## Remove every build that install made
	@scripts/install.sh --remove

demo: ## Run the provider against a simulated cluster; needs no AWS account
	@go run ./cmd/demo

bench: ## Measure the provider beside hashicorp/aws
	@go run ./cmd/bench

test: ## Run the unit, property and sandbox tests
	go test -timeout 30m ./...

test-race: ## Run the same tests under the race detector
	go test -race -timeout 45m ./...

test-compat: ## Run the main lifecycle under OpenTofu and the oldest and newest supported Terraform
	@set -e; for name in $(COMPAT_CLIS); do \
		cli=$$($(TOOL) $$name); \
		echo "$$name"; \
		EKSSG_TERRAFORM=$$cli go test -count=1 -timeout 20m -run TestLifecycle ./test/e2e; \
	done

test-release: ## Install a signed release from a local registry, and try make install from a clone
	go test -count=1 -timeout 30m -tags release ./test/release

# EKS takes a quarter of an hour to make one cluster, so the timeout is for runs against a real account.
testacc: ## Run the acceptance tests beside hashicorp/aws, on moto
	go test -count=1 -timeout 4h -tags acceptance ./test/acceptance/...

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
