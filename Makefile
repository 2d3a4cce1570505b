# The front door. CMake does the building; see docs/development.md.

JOBS ?= $(shell nproc)
WERROR ?= OFF
CONFIGURE = cmake --log-level=WARNING -DHEDDLE_WERROR=$(WERROR) --preset
CTEST = ctest --output-on-failure --no-tests=error -j $(JOBS)

.PHONY: all package wheel demo spark demo-spark bench-spark hadoop demo-hadoop bench-hadoop bench-kerberos bench-preemption unit sanitize test-programs test-tools test-system test test-flink test-clients test-upgrade test-all referee fuzz peers benchmarks bench soak bench-release bench-store bench-cluster bench-core lint format clean
.NOTPARALLEL:

all:
	@scripts/install-deps build
	@$(CONFIGURE) release >/dev/null
	@cmake --build build -j $(JOBS) --target installables

package: all
	@scripts/install-deps package
	@cpack --config build/CPackConfig.cmake

wheel:
	@scripts/install-deps wheel
	@scripts/build-wheel build

demo: all
	@scripts/demo build/heddle

spark: all
	@scripts/install-deps spark
	@scripts/install-spark build/spark

demo-spark: spark
	@build/spark/bin/python bench/spark/pair.py build/heddle

bench-spark: spark
	@build/spark/bin/python bench/spark/pair.py build/heddle --compare

# The demo and the benchmarks start HDFS, Hive, a KDC and heddle with the tests' code.
WITH_SITE = HEDDLE=$(CURDIR)/build/heddle PYTHONPATH=$(CURDIR)/tests/spark:$(CURDIR)/tests/spark/clients:$(CURDIR)/tests/spark/kerberos

hadoop: all
	@scripts/install-deps hadoop
	@scripts/install-clients build/hadoop tez hive

demo-hadoop: hadoop
	@$(WITH_SITE) python3 examples/hadoop/demo.py

bench-hadoop: hadoop
	@scripts/install-hadoop build/peers bench/harness/pom.xml
	@$(WITH_SITE) python3 bench/harness/hadoop_jobs.py build $(BENCH_FLAGS)

# `make unit PART=core` builds and runs the unit tests of src/core alone.
unit:
	@scripts/install-deps test
	@$(CONFIGURE) debug >/dev/null
	@cmake --build --preset debug -j $(JOBS) --target $(or $(PART),unit)_tests
	@$(CTEST) --test-dir build-debug -L '^unit-$(or $(PART),.*)$$'

sanitize:
	@scripts/install-deps test
	@$(CONFIGURE) sanitize >/dev/null
	@cmake --build --preset sanitize -j $(JOBS)
	@$(CTEST) --preset sanitize

test-programs:
	@scripts/install-deps test
	@$(CONFIGURE) release -DHEDDLE_TESTS=ON >/dev/null
	@cmake --build build -j $(JOBS) --target installables system_tests

# The tools that test and lint the dashboard. The build has its own copy of the packages that it needs.
WEB_TOOLS = web/node_modules/.package-lock.json
$(WEB_TOOLS): web/package.json web/package-lock.json
	@scripts/install-deps build
	@npm ci --prefix web --prefer-offline --loglevel=error >/dev/null

test-tools: $(WEB_TOOLS)
	@scripts/install-deps test
	@scripts/install-spark build/spark
	@scripts/install-clients build/hadoop tez

test-system: test-programs test-tools wheel
	@$(CTEST) --test-dir build -L '^(system|vm|package|web|openapi|python|spark)$$'

test: sanitize test-system

test-flink: all test-tools
	@scripts/install-flink build/flink build/spark/bin/pip
	@HEDDLE=$(CURDIR)/build/heddle HEDDLE_FLINK=$(CURDIR)/build/flink build/spark/bin/pytest -v tests/spark/test_flink.py

test-clients: all test-tools
	@scripts/install-clients build/hadoop hive livy hadoop2
	@HEDDLE=$(CURDIR)/build/heddle build/spark/bin/pytest -v -m slow tests/spark/clients tests/spark/kerberos

test-upgrade: test-programs
	@HEDDLE_RELEASE=$$(scripts/build-release 12e2f4b build/releases) $(CTEST) --test-dir build -R '^Upgrade\.'

test-all: test test-flink test-clients test-upgrade

SEEDS ?= 1 100000
referee:
	@scripts/install-deps test
	@$(CONFIGURE) release -DHEDDLE_TESTS=ON >/dev/null
	@cmake --build build -j $(JOBS) --target referee
	@build/referee $(SEEDS)

FUZZ_SECONDS ?= 60
fuzz:
	@scripts/install-deps test
	@$(CONFIGURE) fuzz >/dev/null
	@cmake --build build-fuzz -j $(JOBS) --target fuzzers
	@scripts/fuzz build-fuzz $(FUZZ_SECONDS)

HARNESS = build/spark/bin/python bench/harness/run.py build

peers: all
	@scripts/install-peers build

benchmarks: test-programs
	@cmake --build build -j $(JOBS) --target benchmarks

bench: benchmarks peers
	@$(HARNESS)
	@build/launch_bench
	@build/placement_bench
	@build/growth_bench

bench-kerberos: peers
	@scripts/install-deps test
	@$(WITH_SITE) build/spark/bin/python bench/harness/secure_grants.py build

bench-preemption: spark
	@build/spark/bin/python bench/spark/lost_work.py "$$(scripts/build-release 12e2f4b build/releases)" $(CURDIR)/build/heddle

soak: peers
	@$(HARNESS) --only soak

bench-release: all
	@python3 bench/against_release.py "$$(scripts/build-release 12e2f4b build/releases)" build/heddle

bench-store: benchmarks
	@build/store_bench
	@build/search_bench

bench-cluster: benchmarks
	@build/failover_bench
	@build/scale_bench

bench-core: benchmarks
	@build/change_bench
	@build/gang_bench
	@build/lost_work_bench
	@build/market_bench
	@build/packing_bench ../shared/data/traces

lint: $(WEB_TOOLS)
	@scripts/install-deps lint
	@scripts/install-spark build/spark
	@$(CONFIGURE) release -DHEDDLE_TESTS=ON >/dev/null
	@cmake --build build -j $(JOBS) --target generated_headers
	@scripts/lint build $(JOBS)

format: $(WEB_TOOLS)
	@scripts/install-deps lint
	@find src tests bench -name '*.h' -o -name '*.cpp' | xargs clang-format-19 -i
	@scripts/install-spark build/spark
	@build/spark/bin/ruff format --quiet
	@npm run --prefix web --silent format

clean:
	rm -rf build build-debug build-sanitize build-fuzz web/node_modules
