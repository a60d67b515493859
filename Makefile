# Every target builds as a release does, so they share one build cache, and so do all checkouts.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

# `make test RACE=-race` adds the race detector, as CI does. It needs a C compiler.
RACE ?=
# The detector makes a test five to ten times slower. It watches the whole binary in the core and event suites,
# and the packages whose goroutines share memory; RACE_PACKAGES=./... makes that all of them.
RACE_PACKAGES ?= ./commands/... ./streams/... ./projections ./gateway ./internal/control ./internal/eventlog/... ./internal/platform/... \
	$(addprefix ./gateway/internal/,abuse clicks fastpath geoip limit port resolver sse) \
	./internal/jobs/seal ./internal/jobs/webhook ./internal/readmodel/localcopy
# SQLite's translated C and the NATS server share no memory with Jetlink, and are slow to build and run with the
# detector, so it skips them. It must still see the server's atomic operations, which therefore stay calls.
RACE_FLAGS = $(RACE) -tags pebblegozstd -gcflags=modernc.org/sqlite/lib=-race=false \
	'-gcflags=github.com/nats-io/nats-server/...=-race=false -l -d=ssa/intrinsics/off'
GO_TEST = GORACE=atexit_sleep_ms=0 JETLINK_TEST_BINARY=$(CURDIR)/bin/jetlink-test go test -vet=off -p 3 -parallel 4 -timeout 13m

.PHONY: build run cluster test chaos bench dist lint clean

# The commit, after the last tag if there is one. Go records none where -buildvcs is off.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
STAMP = -X github.com/jetlink/jetlink/cmd/jetlink/internal/cli.release=$(VERSION)

build: ## Build bin/jetlink
	go build -ldflags '$(STAMP)' -o bin/jetlink ./cmd/jetlink

run: build ## Start the service, with its data in ./data; ARGS holds further flags
	@exec bin/jetlink serve $(ARGS)

cluster: build ## Start three NATS nodes, two gateways and a projector on loopback, until Ctrl-C
	go build -o bin/nats-server github.com/nats-io/nats-server/v2
	go build -o bin/cluster ./internal/testkit/testbed/local
	@exec bin/cluster $(ARGS)

test: ## Run every test; RACE=-race adds the race detector
	go build -ldflags=-w -o bin/jetlink-test ./cmd/jetlink
ifeq ($(RACE),)
	$(GO_TEST) ./...
else
	CGO_ENABLED=1 go build $(RACE_FLAGS) -ldflags=-w -o bin/jetlink-race ./cmd/jetlink
	go list $(RACE_PACKAGES) >bin/race-packages
	plain=$$(go list ./... | grep -vxFf bin/race-packages); \
	JETLINK_TEST_RACE_BINARY=$(CURDIR)/bin/jetlink-race $(GO_TEST) $${plain:-./cmd/jetlink}; status=$$?; \
	CGO_ENABLED=1 $(GO_TEST) $(RACE_FLAGS) $(RACE_PACKAGES) && exit $$status
endif
	@go test -count=1 -v -run IsInstalled ./internal/testkit/pgtest | sed -n 's/.*\(PostgreSQL is not installed\)/Skipped tests on PostgreSQL. \1/p'

FAULTS ?= 500
CASES ?= 600
SEED ?= 0
chaos: ## Inject FAULTS faults into clusters, damage a store in CASES ways, and show that the checks can fail; needs a quiet machine
	cd cmd/jetlink/internal/e2e/cluster && go test -v -timeout 3h -run '^TestFaults$$' -faults $(FAULTS) -seed $(SEED) $(ARGS)
	cd cmd/jetlink/internal/e2e/cluster && go test -v -timeout 1h -run '^(TestTheCheckerCatches.*|TestPools|TestResharding)$$' -faults 1 -seed $(SEED)
	cd cmd/jetlink/internal/e2e/cluster && go test -v -timeout 1h -run '^TestCreateLatencyOverRegions$$' -faults 1
	cd cmd/jetlink/internal/e2e/damage && go test -v -timeout 1h -cases $(CASES) -seed $(SEED)

BENCH ?= .
bench: build ## Measure against nginx and bare JetStream; needs Linux, two cores, wrk and nginx
	JETLINK_TEST_BINARY=$(CURDIR)/bin/jetlink go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 6h -v ./cmd/jetlink/internal/e2e/bench

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
dist: ## Build static release archives and their checksums in dist/
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=jetlink_$(VERSION)_$${os}_$$arch; echo "dist/$$name.tar.gz"; \
		mkdir -p dist/$$name; \
		GOOS=$$os GOARCH=$$arch go build -o dist/$$name/ \
			-ldflags '-s -w $(STAMP)' ./cmd/jetlink; \
		cp -R README.md nats.conf docs dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; rm -r dist/$$name; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz >SHA256SUMS

lint: ## Check the format, the types and the linters; needs golangci-lint
	@unformatted=$$(gofmt -l .); [ -z "$$unformatted" ] || { echo "not formatted: $$unformatted"; exit 1; }
	go vet ./...
	golangci-lint run

clean: ## Remove what was built; ./data stays
	rm -rf bin dist
