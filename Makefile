GOLANGCI_LINT ?= golangci-lint
SEEDS ?= 2000
FROM ?= 1
FUZZTIME ?= 1m
RELEASED ?= eea64f8

.PHONY: test scripts race lint cross wasm sim long bench fuzz consumercheck releasedcheck

test:
	go test ./...

# The module of the script engines, which ./... leaves out.
scripts:
	go mod tidy -C examples/scripts -diff
	go test -C examples/scripts ./...
	go test -C examples/scripts -race -vet=off -run TwoGoroutines ./...

# The detector makes a test ten times slower, and finds nothing in one goroutine. So this takes the packages that start
# others or use unsafe, without their long matches. Of the two largest it takes the tests with files, real sockets or the registry.
RACED = . ./cmd/rollback ./examples/customsocket ./examples/p2p ./examples/referee ./examples/tug ./play ./socket/... \
	./relay/direct ./relay/server/... ./relay/websocket ./internal/core/replay ./internal/core/vault ./internal/state/... \
	./internal/relay/lan ./internal/relay/relayload ./internal/relay/udpbatch ./internal/tools/report/... ./internal/tools/saves
race:
	go test -race -short -vet=off $(RACED)
	go test -race -short -vet=off ./relay ./internal/testing/blackbox -run 'Example|Record|Report|Regist|ASave|UDP|NAT|Name|Ticket'

lint:
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd examples/scripts && go vet ./... && $(GOLANGCI_LINT) run ./...

# Builds the library and an example for macOS; the scripts in .ci build and run the other platforms.
# Building the rest would mostly be building its dependencies, so that is type-checked for all, with its tests.
CORE = -gcflags='all=-N -l -dwarf=false' ./examples/p2p ./relay ./relay/server ./socket/encrypted ./det ./effects
cross:
	GOOS=darwin GOARCH=arm64 go build $(CORE)
	go test ./internal/testing/release -count=1 -timeout 30m -run TestEveryPlatform -platforms

# Builds the game for the browser, which links every transport that runs there.
wasm:
	GOOS=js GOARCH=wasm go build -o /dev/null ./examples/arena/web/wasm

# Runs SEEDS scenarios of each simulator, starting at seed FROM.
sim:
	go run ./internal/testing/sim/simulate -from $(FROM) -seeds $(SEEDS)
	go run ./internal/testing/sim/simulate -from $(FROM) -seeds $(SEEDS) -ends
	go run ./internal/testing/starsim/simulate -from $(FROM) -seeds $(SEEDS)
	go run ./internal/testing/starsim/simulate -from $(FROM) -seeds $(SEEDS) -ends

# Plays one match of ten million frames, one of 64 players and 1,000 spectators, and a mesh with 1,000 visitors.
long:
	go test ./internal/testing/visitors -count=1 -v -run TestVisitorsPassThroughAMesh -mesh 1000
	go test ./internal/testing/workload -count=1 -v -run TestALongMatch -frames 10000000
	go test ./relay -count=1 -v -run TestALargeRoom -spectators 1000

# Runs the Go benchmarks, then prints our figures beside their targets.
bench:
	go test ./internal/testing/workload -run '^$$' -bench . -benchtime 500ms
	go test -C examples/scripts -p 1 ./lua ./physics -run '^$$' -bench .
	go test ./internal/testing/crowd -count=1 -v -timeout 1h -full
	go run ./internal/testing/workload/bench; figures=$$?; \
		go test ./cmd/rollback -run '^$$' -bench ArbiterAgainstMesh -benchtime 1x && exit $$figures

# Runs every fuzz target for FUZZTIME. Unbounded, shrinking new inputs would take most of it.
fuzz:
	@set -e; for pkg in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$pkg | grep '^Fuzz' || true); do \
			go test $$pkg -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x; \
		done; \
	done

# Fetches the committed HEAD into a fresh module, by git and from a proxy, plays
# a match and installs the commands. Only the first line may use the network.
consumercheck:
	go mod download
	go test ./internal/testing/release -count=1 -run TestConsumer -consumer

# Runs the released commit's examples and compiles its guides with today's library,
# changed only by the changelog's upgrade steps, and opens what that commit stored.
releasedcheck:
	go test ./internal/testing/release -count=1 -v -run TestReleased -released $(RELEASED)
