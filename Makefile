# The race detector needs a C compiler. Without one the tests run without it.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)

.PHONY: build run test lint clean

build: ## Build bin/jetlink
	CGO_ENABLED=0 go build -o bin/jetlink ./cmd/jetlink

run: build ## Start the service, with its data in ./data; ARGS holds further flags
	@exec bin/jetlink serve $(ARGS)

test: ## Run every test
	go build $(RACE) -o bin/jetlink-test ./cmd/jetlink
	JETLINK_TEST_BINARY=$(CURDIR)/bin/jetlink-test go test $(RACE) -timeout 13m ./...

lint: ## Check the format, the types and the linters; needs golangci-lint
	@unformatted=$$(gofmt -l .); [ -z "$$unformatted" ] || { echo "not formatted: $$unformatted"; exit 1; }
	go vet ./...
	golangci-lint run

clean: ## Remove what was built; ./data stays
	rm -rf bin dist
