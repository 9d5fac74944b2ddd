# The checks and the programs that they need. Included by the Makefile.

UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNITS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)
UNIT_SUPPORT := $(call objects,$(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c)))
SIM_OBJECTS := $(call objects,$(wildcard tests/sim/*.c))
SIM := $(if $(SIM_OBJECTS),$(BUILD)/pmtop-sim)
WORKLOAD_LIBS := $(wildcard tests/workloads/lib*.c)
WORKLOAD_PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%, \
	$(filter-out $(WORKLOAD_LIBS),$(wildcard tests/workloads/*.c)))
WORKLOADS := $(WORKLOAD_PROGRAMS) $(WORKLOAD_LIBS:tests/%.c=$(BUILD)/%.so)
WORKLOAD_COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -pthread
FUZZERS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 20
# SANITIZED=1 runs the tests a second time, under the address and undefined-behaviour sanitizers.
SECOND_RUN := $(if $(filter 1,$(SANITIZED)),sanitized)

.PHONY: test test-programs workloads sanitized screenshot trials lab shell bench lint fuzz run-fuzzers

test:
	@$(DEPS) install $(BUILD_NEEDS) test
	@$(MAKE) $(JOBS) test-programs workloads $(SECOND_RUN)
	@$(PYTHON) tests/run.py $(BUILD) $(SECOND_RUN:%=$(BUILD)/%)

test-programs: $(BUILD)/pmtop $(BUILD)/record-scene $(SIM) $(UNITS)

workloads: $(WORKLOADS)

sanitized:
	@$(MAKE) BUILD=$(BUILD)/sanitized SANITIZE=address,undefined CFLAGS='-O1 -g' test-programs

# An archive, so that a test links only the support that it uses.
$(BUILD)/unit/libsupport.a: $(UNIT_SUPPORT)
	$(call say,AR) rm -f $@; $(AR) qcs $@ $^

$(BUILD)/unit/test_sim_%: $(BUILD)/obj/tests/unit/test_sim_%.o $(SIM_OBJECTS) \
		$(BUILD)/unit/libsupport.a $(ARCHIVE)
	$(call say,LINK) $(LINK) -o $@ $^ -lcmocka $(LIBS)

$(BUILD)/unit/test_%: $(BUILD)/obj/tests/unit/test_%.o $(BUILD)/unit/libsupport.a $(ARCHIVE)
	$(call say,LINK) $(LINK) -o $@ $^ -lcmocka $(LIBS)

$(BUILD)/record-scene: $(call objects,tests/tools/record-scene.c tests/unit/scene.c) $(ARCHIVE)
	$(call say,LINK) $(LINK) -o $@ $^ $(LIBS)

# The scripted kernel comes before the archive, so the linker never takes what it replaces.
$(BUILD)/pmtop-sim: $(MAIN) $(SIM_OBJECTS) $(ARCHIVE)
	$(call say,LINK) $(LINK) -o $@ $^ $(LIBS)

$(BUILD)/workloads/lib%.so: tests/workloads/lib%.c $(wildcard tests/workloads/*.h)
	$(call say,CC) $(WORKLOAD_COMPILE) -shared -fPIC -o $@ $<

$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	$(call say,CC) $(WORKLOAD_COMPILE) $(LDFLAGS) -o $@ $< -ldl -lm

screenshot:
	@$(DEPS) install $(BUILD_NEEDS) test
	@$(MAKE) $(JOBS) all
	@$(PYTHON) tests/system/screenshot.py doc/screenshot.png

trials:
	@$(DEPS) install $(BUILD_NEEDS) test trials lab arm64
	@$(MAKE) $(JOBS) all $(SIM) workloads
	@$(PYTHON) -m pytest tests/trials $(PYTEST_FLAGS)

lab:
	@$(DEPS) install $(BUILD_NEEDS) test lab arm64 ppc64el
	@$(MAKE) $(JOBS) all workloads
	@$(PYTHON) -m pytest tests/lab -n auto --maxprocesses 4 --dist loadfile $(PYTEST_FLAGS)

shell: ARCH = ppc64el
shell:
	@$(DEPS) install lab
	@$(PYTHON) tests/lab/guest.py $(ARCH)

bench:
	@$(DEPS) install $(BUILD_NEEDS) test bench lab
	@$(MAKE) $(JOBS) all $(SIM) workloads >&2
	@$(PYTHON) tests/bench/bench.py $(BENCH_FLAGS) $(CASES)

lint: export LINT_FLAGS = $(LANGUAGE) -Itests
lint: export LINT_WARNINGS = $(WARNINGS)
lint: export LINT_BPF_FLAGS = $(BPF_LANGUAGE)
lint:
	@$(DEPS) install build bpf test lint
	@$(PYTHON) tests/lint/lint.py $(FILES)

# clang's pointer check objects to NULL + 0, the end of an empty array; gcc's, in `make test`, does not.
fuzz:
	@$(DEPS) install $(BUILD_NEEDS) fuzz
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/fuzzing CC=$(CLANG) CFLAGS='-O1 -g -fno-sanitize=pointer-overflow' \
		SANITIZE=fuzzer-no-link,address,undefined run-fuzzers

$(BUILD)/fuzz/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(ARCHIVE)
	$(call say,LINK) $(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

# New inputs collect beside the program; tests/fuzz/seeds/NAME, where it exists, is only read.
run-fuzzers: $(FUZZERS)
	@set -e; for fuzzer in $^; do \
		echo "  FUZZ   $$fuzzer"; mkdir -p $$fuzzer.corpus; \
		seeds=tests/fuzz/seeds/$${fuzzer##*/fuzz_}; [ -d $$seeds ] || seeds=; \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_funcs=0 \
			-print_final_stats=1 -artifact_prefix=$$fuzzer. $(FUZZ_FLAGS) \
			$$fuzzer.corpus $$seeds; \
	done
