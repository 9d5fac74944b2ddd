/* Takes the place of tracer.c in a build without BPF. */
#include "sys/tracer.h"

#include <errno.h>

int tracer_probe(struct error *err)
{
	return error_set(err, ENOTSUP, "this pmtop was built without BPF");
}

int tracer_open(const struct tracer_config *config, const struct tracer *previous,
		struct tracer **out, struct error *err)
{
	(void)config;
	(void)previous;
	*out = NULL;
	return tracer_probe(err);
}

void tracer_close(struct tracer *tracer)
{
	(void)tracer;
}

void tracer_start_cpu(struct tracer *tracer, int cpu, const int *fds)
{
	(void)tracer;
	(void)cpu;
	(void)fds;
}

void tracer_drain(struct tracer *tracer, const struct cpuset *cpus, struct tracer_batch *batch)
{
	(void)tracer;
	(void)cpus;
	*batch = (struct tracer_batch){ 0 };
}
