#ifndef PMTOP_SYS_BPF_OBJECT_H
#define PMTOP_SYS_BPF_OBJECT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* One of the BPF objects built into pmtop. */
struct bpf_program_set {
	struct bpf_object *object;
	struct bpf_loader_ctx *loaded; /* has the descriptors, if the kernel loaded it */
	struct bpf_link *kprobe;
	int *links;
	size_t link_count;
	int result; /* the first failure, as -errno; after one, the calls below do nothing */
};

/* `settings`, unless NULL, fills its read-only data. */
void bpf_set_open(struct bpf_program_set *set, const char *name, const void *settings, size_t size);
/* `value_bytes` 0 keeps the size of a value. */
void bpf_set_size_map(struct bpf_program_set *set, const char *name, size_t entries,
		      size_t value_bytes, unsigned flags);
/* Leaves a program out. */
void bpf_set_skip(struct bpf_program_set *set, const char *name);
void bpf_set_load(struct bpf_program_set *set);
/*
 * The same, but the kernel fits the programs to its structures, from Linux 5.17 on. libbpf would
 * read all of the kernel's BTF for that, which takes more memory than the rest of pmtop.
 */
void bpf_set_load_in_kernel(struct bpf_program_set *set);
/* Attaches a program to what its section names, if the object has it. Returns the link or -1. */
int bpf_set_attach(struct bpf_program_set *set, const char *name);
/* Only after bpf_set_load(). Returns whether that worked; a failure is not kept in `result`. */
bool bpf_set_attach_kprobe(struct bpf_program_set *set, const char *name, const char *function);
int bpf_set_map_fd(const struct bpf_program_set *set, const char *name);
int bpf_set_program_fd(const struct bpf_program_set *set, const char *name);
/* The cause of `result`, as far as it can be checked. Returns it. */
int bpf_set_explain(const struct bpf_program_set *set, struct error *err);
void bpf_set_close(struct bpf_program_set *set);

/* Whether the kernel can run the programs that read its structures. */
bool bpf_has_btf(void);

#endif
