/* Takes the place of the sampling probes in a build without BPF. */

#include <errno.h>
#include <stddef.h>

#include "sys/kernel_symbol.h"
#include "sys/python_probe.h"
#include "sys/wait_probe.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct kernel_symbol_probe *kernel_symbol_probe_open(void)
{
	return NULL;
}

void kernel_symbol_probe_close(struct kernel_symbol_probe *probe)
{
}

bool kernel_symbol_find(const struct kernel_symbol_probe *probe, __u64 address,
			struct kernel_symbol *out)
{
	return false;
}

struct python_probe *python_probe_open(void)
{
	return NULL;
}

void python_probe_close(struct python_probe *probe)
{
}

void python_probe_attach(const struct python_probe *probe, int event_fd)
{
}

void python_probe_add_thread(const struct python_probe *probe, int tid,
			     const struct python_thread *thread)
{
}

bool python_probe_take(struct python_probe *probe, int tid, uint64_t time_ns,
		       struct python_frames *out)
{
	return false;
}

int wait_probe_open(struct wait_settings settings, char *const *comms, struct wait_probe **out,
		    struct error *err)
{
	return error_set(err, ENOTSUP, "this pmtop was built without BPF");
}

void wait_probe_close(struct wait_probe *probe)
{
}

int wait_probe_set_output(const struct wait_probe *probe, int cpu, int event_fd)
{
	return -ENOTSUP;
}

void wait_probe_add_task(const struct wait_probe *probe, int pid, int tid)
{
}

void wait_probe_set_period(struct wait_probe *probe, uint64_t period_ns)
{
}
