/* Takes the place of tracer.c in a build without BPF. */
#include "sys/tracer.h"

#include <errno.h>

int tracer_probe(bool btf, struct error *err)
{
	(void)btf;
	return error_set(err, ENOTSUP, "this pmtop was built without BPF");
}

int tracer_open(const struct tracer_config *config, struct tracer **out, struct error *err)
{
	*out = NULL;
	return tracer_probe(config->btf, err);
}

void tracer_want_cmdlines(struct tracer *tracer, bool wanted)
{
	(void)tracer;
	(void)wanted;
}

void tracer_want_waiting(struct tracer *tracer)
{
	(void)tracer;
}

size_t tracer_list_runnable(const struct tracer *tracer, struct slice_runnable **out)
{
	(void)tracer;
	*out = NULL;
	return 0;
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

void tracer_take_names(struct tracer *tracer, struct tracer_batch *batch)
{
	(void)tracer;
	batch->name_count = 0;
}

void tracer_release(struct tracer *tracer)
{
	(void)tracer;
}

void tracer_drain(struct tracer *tracer, const struct cpuset *cpus, struct tracer_batch *out)
{
	(void)tracer;
	(void)cpus;
	*out = (struct tracer_batch){ 0 };
}
