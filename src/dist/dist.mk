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
	libiberty-dev zlib1g-dev uthash-dev libzstd-dev libdw-dev liblzma-dev libbz2-dev libdeflate-dev

.PHONY: static

# WITH names programs of tests/workloads to build as well.
static:
	@: $(TRIPLET); $(DEPS) install $(ARCH) $(filter bpf,$(BUILD_NEEDS))
	@src/dist/fetch.sh $(PMTOP_CACHE) $(ARCH) $(SYSROOT) $(SYSROOT_PACKAGES)
	@$(MAKE) -s $(JOBS) BUILD=$(BUILD)/$(ARCH) CC=$(TRIPLET)-gcc AR=$(TRIPLET)-ar LDLIBS='-lzstd -lbz2' \
		CPPFLAGS='-DPMTOP_STATIC -isystem $(SYSROOT)/usr/include' \
		LDFLAGS='-static -L$(SYSROOT)/usr/lib/$(TRIPLET)' \
		$(BUILD)/$(ARCH)/pmtop $(WITH:%=$(BUILD)/$(ARCH)/workloads/%)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
DOCDIR ?= $(DATADIR)/doc/pmtop
MANPAGE = $(DATADIR)/man/man1/pmtop.1
COMPLETION = $(DATADIR)/bash-completion/completions/pmtop
UNITS_SHIPPED := $(notdir $(wildcard src/dist/*.service))
# Profiles and views are built in; these copies are there to be read and copied.
DOCUMENTS := README.md LICENSE $(wildcard doc/* profiles/*.yaml views/*.yaml)

.PHONY: install uninstall deb

install: $(BUILD)/pmtop
	install -D -m 755 $< '$(DESTDIR)$(BINDIR)/pmtop'
	sed 's/@VERSION@/$(VERSION)/' src/dist/pmtop.1 | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(MANPAGE)'
	install -D -m 644 src/dist/completion.bash '$(DESTDIR)$(COMPLETION)'
	@set -e; for unit in $(UNITS_SHIPPED); do \
		sed 's|^ExecStart=[^ ]*|ExecStart="$(BINDIR)/pmtop"|' src/dist/$$unit | \
			install -D -m 644 /dev/stdin '$(DESTDIR)$(UNITDIR)'/$$unit; \
	done
	@set -e; for file in $(DOCUMENTS); do \
		install -D -m 644 $$file '$(DESTDIR)$(DOCDIR)'/$$file; \
	done

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/pmtop' '$(DESTDIR)$(MANPAGE)' '$(DESTDIR)$(COMPLETION)'
	@for unit in $(UNITS_SHIPPED); do rm -f '$(DESTDIR)$(UNITDIR)'/$$unit; done
	@for file in $(DOCUMENTS); do rm -f '$(DESTDIR)$(DOCDIR)'/$$file; done
	@for folder in $(sort $(filter-out ./,$(dir $(DOCUMENTS)))) ''; do \
		rmdir '$(DESTDIR)$(DOCDIR)'/$$folder 2>/dev/null || true; \
	done

deb:
	@$(DEPS) install $(BUILD_NEEDS) deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s $(JOBS) install DESTDIR=$(BUILD)/deb/root PREFIX=/usr
	@src/dist/deb.sh $(BUILD)/deb $(VERSION)
