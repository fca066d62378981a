# The commands for building, running and checking Sluice. CMake does the building.

FLAGS ?=
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 60
SOAK_CRASHES ?= 100000
SOAK_SEED ?= $(shell date +%s)000000
# End-to-end tests mostly wait, so more of them run at once than there are cores.
E2E_WORKERS ?= 6
VENV ?= build/venv

install = @scripts/install-packages
cmake = cmake -G Ninja --log-level=WARNING $(CMAKE_FLAGS) -B
# The sanitizers of Debian 12 cannot start where the kernel randomises addresses widely.
fixed_addresses = $(shell setarch -R true 2>/dev/null && echo setarch -R)
ctest = $(fixed_addresses) ctest --output-on-failure --no-tests=error -j $(shell nproc) --test-dir
pytest = $(fixed_addresses) $(VENV)/bin/pytest -q -n $(E2E_WORKERS) --maxschedchunk 1

.PHONY: all run install deb test test-clients test-unit test-e2e test-threads test-console test-cluster chaos cluster asan fuzz soak endurance lint bench clean
.NOTPARALLEL:

all:
	$(install) --check build
	$(cmake) build
	cmake --build build

run:
	$(install) build functions
	@$(MAKE) --no-print-directory all
	@build/sluice install-sdks || echo "sluice: Serving anyway. Functions will have only the SDKs that they pack."
	exec build/sluice serve $(if $(wildcard sluice.yaml),--config sluice.yaml) $(FLAGS)

install:
	$(install) build
	@$(MAKE) --no-print-directory all
	DESTDIR="$(DESTDIR)" cmake --install build --prefix "$(PREFIX)"

deb:
	$(install) build package
	@$(MAKE) --no-print-directory all
	cmake --build build --target package

cluster:
	$(install) build cluster
	@scripts/install-nats
	@$(MAKE) --no-print-directory all
	exec scripts/cluster $(if $(wildcard sluice.yaml),--config sluice.yaml) $(FLAGS)

test: test-unit test-e2e test-threads

asan:
	$(install) build test
	$(cmake) build/asan -DSLUICE_TESTS=ON -DSLUICE_SANITIZE=address,undefined
	cmake --build build/asan

# This replays the fuzz corpora too.
test-unit: asan
	$(ctest) build/asan

test-e2e: asan $(VENV)/ready
	SLUICE_BINARY=build/asan/sluice $(pytest)

test-threads: $(VENV)/ready
	$(install) build test
	$(cmake) build/tsan -DSLUICE_TESTS=ON -DSLUICE_SANITIZE=thread
	cmake --build build/tsan --target sluice threaded_tests
	$(ctest) build/tsan -L threads
	SLUICE_BINARY=build/tsan/sluice $(pytest) -m threads

test-console: asan $(VENV)/ready node_modules/ready
	$(install) console
	SLUICE_BINARY=build/asan/sluice $(pytest) -n 3 tests/console

test-clients: asan $(VENV)/ready build/clients/ready
	SLUICE_BINARY=build/asan/sluice $(pytest) --dist loadgroup tests/clients

build/clients/ready: scripts/install-clients $(shell find tests/clients -type f ! -name '*.py' ! -name '*.pyc')
	$(install) clients package
	scripts/install-clients $(@D)
	touch $@

test-cluster: asan $(VENV)/ready node_modules/ready
	$(install) cluster console
	@scripts/install-nats
	SLUICE_BINARY=build/asan/sluice $(pytest) -n 4 -rs tests/cluster

chaos: asan $(VENV)/ready
	$(install) cluster
	@scripts/install-nats
	SLUICE_BINARY=build/asan/sluice $(fixed_addresses) $(VENV)/bin/python tests/cluster/chaos.py --faults 200 $(FLAGS)

fuzz:
	$(install) build test fuzz
	CC=clang CXX=clang++ $(cmake) build/fuzz -DSLUICE_TESTS=ON -DSLUICE_SANITIZE=address,undefined,fuzzer-no-link
	cmake --build build/fuzz --target fuzzers
	$(fixed_addresses) scripts/fuzz build/fuzz $(FUZZ_SECONDS)

soak:
	$(install) build test
	$(cmake) build/soak -DSLUICE_TESTS=ON
	cmake --build build/soak --target test_simulation
	build/soak/tests/test_simulation $(SOAK_SEED) $(SOAK_CRASHES)

endurance: $(VENV)/ready
	$(install) build test console
	@$(MAKE) --no-print-directory all
	$(VENV)/bin/python tests/endurance/run.py $(FLAGS)

lint: $(VENV)/ready node_modules/ready
	$(install) build test lint
	$(cmake) build/lint -DSLUICE_TESTS=ON -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF
	PATH="$(abspath $(VENV))/bin:$$PATH" scripts/lint build/lint

browser = $(if $(findstring console,$(FLAGS))$(filter sweep,$(FLAGS)),console)

# Debian's redis-server package would start a service. All else it holds is this link into redis-tools.
bench: $(if $(browser),$(VENV)/ready)
	$(install) build bench $(browser)
	@$(MAKE) --no-print-directory all
	cmake --build build --target sluice-unmetered action_table floor lock_time work_queue
	$(if $(findstring cluster,$(FLAGS)),@scripts/install-nats)
	@mkdir -p build/bin && ln -sf /usr/bin/redis-check-rdb build/bin/redis-server
	PATH="$$PATH:$(abspath build/bin)" $(if $(browser),$(VENV)/bin/)python3 bench/run.py $(FLAGS)

$(VENV)/ready: tests/requirements.txt
	$(install) test
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

node_modules/ready: package.json package-lock.json
	$(install) build
	npm ci --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
	touch $@

clean:
	rm -rf build node_modules
