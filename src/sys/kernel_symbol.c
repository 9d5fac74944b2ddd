#include "sys/kernel_symbol.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "sys/bpf_object.h"
#include "sys/task.h"

/* With fewer, the events need them more. */
#define AMPLE_DESCRIPTORS 256

struct kernel_symbol_probe {
	struct bpf_program_set programs;
	int program_fd, text_fd;
};

struct kernel_symbol_probe *kernel_symbol_probe_open(void)
{
	struct kernel_symbol_probe *probe;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (!task_may_use_bpf() || limit.rlim_cur < AMPLE_DESCRIPTORS)
		return NULL;
	probe = xcalloc(1, sizeof(*probe));
	bpf_set_open(&probe->programs, "kernel_symbol", NULL, 0);
	bpf_set_load(&probe->programs);
	probe->program_fd = bpf_set_program_fd(&probe->programs, "pmtop_symbol");
	probe->text_fd = bpf_set_map_fd(&probe->programs, ".bss");
	if (!probe->programs.result)
		return probe;
	kernel_symbol_probe_close(probe);
	return NULL;
}

void kernel_symbol_probe_close(struct kernel_symbol_probe *probe)
{
	if (probe)
		bpf_set_close(&probe->programs);
	free(probe);
}

/* The text is "name+0x10/0x80 [module]", or a bare address if that has no symbol. */
bool kernel_symbol_find(const struct kernel_symbol_probe *probe, __u64 address,
			struct kernel_symbol *out)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	unsigned offset, size;
	char *plus;

	if (bpf_prog_test_run_opts(probe->program_fd, &run) || run.retval ||
	    bpf_map_lookup_elem(probe->text_fd, &(__u32){ 0 }, out->name) ||
	    !(plus = strchr(out->name, '+')) || sscanf(plus, "+%x/%x", &offset, &size) != 2)
		return false;
	*plus = '\0';
	out->start = address - offset;
	out->size = size;
	return offset < size;
}
