# The front door. CMake does the building; see docs/development.md.

JOBS ?= $(shell nproc)
WERROR ?= OFF
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DHEDDLE_WERROR=$(WERROR)
CTEST = ctest --output-on-failure --no-tests=error

.PHONY: all demo test test-programs sanitize bench lint format clean
.NOTPARALLEL:

all:
	@scripts/install-deps build
	@$(CONFIGURE) -B build
	@cmake --build build -j $(JOBS) --target heddle

demo: all
	@scripts/demo build/heddle

test-programs:
	@scripts/install-deps test
	@$(CONFIGURE) -B build -DHEDDLE_TESTS=ON
	@cmake --build build -j $(JOBS)

test: test-programs
	@$(CTEST) --test-dir build

sanitize:
	@scripts/install-deps test
	@$(CONFIGURE) -B build-sanitize -DHEDDLE_TESTS=ON -DHEDDLE_SANITIZE=ON -DCMAKE_BUILD_TYPE=None
	@cmake --build build-sanitize -j $(JOBS) --target unit_tests
	@$(CTEST) --test-dir build-sanitize -L unit -j $(JOBS)

bench: test-programs
	@build/launch_bench

lint:
	@scripts/install-deps lint
	@$(CONFIGURE) -B build -DHEDDLE_TESTS=ON
	@scripts/lint build $(JOBS)

format:
	@scripts/install-deps lint
	@find src tests bench -name '*.h' -o -name '*.cpp' | xargs clang-format-19 -i

clean:
	rm -rf build build-sanitize
