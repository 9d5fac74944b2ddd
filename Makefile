# See doc/install.md for building and doc/testing.md for the checks.

VERSION := 0.1.0

# BPF=0 needs neither libbpf nor clang. WERROR=1 makes warnings errors.
BPF ?= 1
WERROR ?= 0
SANITIZE ?=
BUILD ?= build
CLANG ?= clang
LLVM_STRIP ?= llvm-strip
# Debian's Python packages belong to this interpreter, whatever comes first in PATH.
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wundef -Wvla -Wwrite-strings -Wpointer-arith -Wno-format-nonliteral \
	-Wno-missing-field-initializers $(if $(filter 1,$(WERROR)),-Werror)
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
DEFINES := -D_GNU_SOURCE -DPMTOP_VERSION='"$(VERSION)"' -DPMTOP_BPF=$(BPF)
LANGUAGE := -std=c11 $(DEFINES) -Isrc
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fstack-protector-strong -pthread $(SANITIZE_FLAGS) \
	$(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(SANITIZE_FLAGS) $(CFLAGS) -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)
LIBS := $(if $(filter 1,$(BPF)),-lbpf) -lncursesw -ltinfo -lpfm -lyaml -ljansson -ldw -lelf \
	-liberty -llzma -ldeflate -lz -ldl -lm $(LDLIBS)
# <linux/types.h> needs an <asm/types.h>, and any 64-bit one will do.
BPF_LANGUAGE = -target bpf -Isrc -idirafter /usr/include/$(shell uname -m | \
	sed s/ppc64le/powerpc64le/)-linux-gnu

ALL_SOURCES := $(wildcard src/*/*.c src/*/*/*.c)
BPF_SOURCES := $(filter %.bpf.c,$(ALL_SOURCES))
LIBBPF_USERS := $(addprefix src/sys/,tracer.c bpf_object.c kernel_symbol.c python_probe.c \
	wait_probe.c)
LEFT_OUT := src/app/main.c $(BPF_SOURCES) \
	$(if $(filter 1,$(BPF)),$(wildcard src/sys/*_none.c),$(LIBBPF_USERS))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
OBJECTS := $(call objects,$(filter-out $(LEFT_OUT),$(ALL_SOURCES))) $(BUILD)/obj/embedded.o
MAIN := $(call objects,src/app/main.c)
ARCHIVE := $(BUILD)/libpmtop.a
BPF_OBJECTS := $(if $(filter 1,$(BPF)),$(BPF_SOURCES:src/sys/%.c=$(BUILD)/bpf/%.o))
EMBEDDED := $(sort $(wildcard profiles/*.yaml views/*.yaml)) src/output/report.html \
	src/pmu/libpfm_corrections.txt $(BPF_OBJECTS)
DEPS := src/dist/deps.sh
BUILD_NEEDS := build $(if $(filter 1,$(BPF)),bpf)
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc))

.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:
.PHONY: all run deps clean FORCE
MAKEFLAGS += --no-print-directory

# V=1 shows whole commands.
say = $(if $(V),,@printf '  %-6s %s\n' $1 $@;) mkdir -p $(@D);
# Writes $1 to the target only if it differs, so that a new flag or a deleted file rebuilds.
remember = @mkdir -p $(@D); echo '$(subst ',,$1)' | cmp -s - $@ || echo '$(subst ',,$1)' >$@

all: $(BUILD)/pmtop

run:
	@$(DEPS) install $(BUILD_NEEDS)
	@$(MAKE) $(JOBS) all >&2
	@if [ -t 0 ] && [ -t 1 ]; then $(BUILD)/pmtop; else $(BUILD)/pmtop --batch -n 3; fi

deps:
	@$(DEPS) install $(BUILD_NEEDS)

clean:
	rm -rf $(BUILD)

$(BUILD)/flags: FORCE
	@[ -e $@ ] && grep -q PMTOP_BPF=$(BPF) $@ || \
		CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' CLANG='$(CLANG)' LLVM_STRIP='$(LLVM_STRIP)' \
		$(DEPS) check $(BUILD_NEEDS)
	$(call remember,$(COMPILE) $(LINK) $(LIBS))

$(BUILD)/contents: FORCE
	$(call remember,$(OBJECTS) $(EMBEDDED))

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	$(call say,CC) $(COMPILE) $(if $(filter tests/%,$<),-Itests) -MMD -MP -c -o $@ $<

$(BUILD)/bpf/%.o: src/sys/%.c $(BUILD)/flags
	$(call say,BPF) $(CLANG) $(BPF_LANGUAGE) -O2 -g -fdebug-compilation-dir=. -Wall \
		$(filter -Werror,$(WARNINGS)) -MMD -MP -c -o $@ $< && $(LLVM_STRIP) -g $@

$(BUILD)/embedded.c: src/dist/embed.sh $(EMBEDDED) $(BUILD)/contents
	$(call say,EMBED) $< $(BUILD) $(EMBEDDED) >$@

$(BUILD)/obj/embedded.o: $(BUILD)/embedded.c $(BUILD)/flags
	$(call say,CC) $(COMPILE) -MMD -MP -c -o $@ $<

$(ARCHIVE): $(OBJECTS) $(BUILD)/contents
	$(call say,AR) rm -f $@; $(AR) qcs $@ $(OBJECTS)

$(BUILD)/pmtop: $(MAIN) $(ARCHIVE)
	$(call say,LINK) $(LINK) -o $@ $^ $(LIBS)

include src/dist/dist.mk tests/tests.mk

-include $(wildcard $(BUILD)/bpf/*.d $(BUILD)/obj/*.d $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
