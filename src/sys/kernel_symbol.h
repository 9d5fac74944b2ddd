#ifndef PMTOP_SYS_KERNEL_SYMBOL_H
#define PMTOP_SYS_KERNEL_SYMBOL_H

#include <linux/types.h>
#include <stdbool.h>

#define KERNEL_SYMBOL_TEXT_SIZE 640

/* Looks up single addresses, where /proc/kallsyms can only print all of its lines. */
struct kernel_symbol_probe;

struct kernel_symbol {
	__u64 start, size;
	char name[KERNEL_SYMBOL_TEXT_SIZE];
};

/* NULL where BPF cannot be used, or descriptors are scarce. */
struct kernel_symbol_probe *kernel_symbol_probe_open(void);
void kernel_symbol_probe_close(struct kernel_symbol_probe *probe);
bool kernel_symbol_find(const struct kernel_symbol_probe *probe, __u64 address,
			struct kernel_symbol *out);

#endif
