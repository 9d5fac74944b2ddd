# Static builds, installing and packaging. Included by the Makefile.

# Where packages are unpacked: sysroots, guest kernels, servers for the tests.
export PMTOP_CACHE ?= $(abspath build/cache)
ARCH ?= $(shell dpkg --print-architecture)
TRIPLET_amd64 := x86_64-linux-gnu
TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_ppc64el := powerpc64le-linux-gnu
TRIPLET = $(or $(TRIPLET_$(ARCH)),$(error ARCH is '$(ARCH)': use amd64, arm64 or ppc64el))
SYSROOT = $(PMTOP_CACHE)/sysroot-$(ARCH)
SYSROOT_PACKAGES := libbpf-dev libncurses-dev libpfm4-dev libyaml-dev libjansson-dev libelf-dev \
	libiberty-dev zlib1g-dev uthash-dev libzstd-dev

.PHONY: static

# WITH names programs of tests/workloads to build as well.
static:
	@: $(TRIPLET); $(DEPS) install $(ARCH) $(filter bpf,$(BUILD_NEEDS))
	@src/dist/fetch.sh $(PMTOP_CACHE) $(ARCH) $(SYSROOT) $(SYSROOT_PACKAGES)
	@$(MAKE) -s $(JOBS) BUILD=$(BUILD)/$(ARCH) CC=$(TRIPLET)-gcc AR=$(TRIPLET)-ar LDLIBS=-lzstd \
		CPPFLAGS='-DPMTOP_STATIC -isystem $(SYSROOT)/usr/include' \
		LDFLAGS='-static -L$(SYSROOT)/usr/lib/$(TRIPLET)' \
		$(BUILD)/$(ARCH)/pmtop $(WITH:%=$(BUILD)/$(ARCH)/workloads/%)
