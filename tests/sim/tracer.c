/* What the BPF program would report: each CPU's counts, divided among its tasks. */
#include "sys/tracer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "sim/sim.h"

#define TABLE_SLICES 16384

struct source {
	int fd;
	double count, enabled_ns, running_ns; /* at the last drain */
};

struct tracer {
	struct tracer_config config;
	uint64_t *drained_ns;	/* for each CPU; 0 until it is started */
	struct source *sources; /* read_count for each CPU */
	struct tracer_slice *slices;
	size_t slice_count;
	struct arena batch;
};

/* One CPU's increases in one interval. */
struct increases {
	uint64_t span_ns;
	struct source reads[SLICE_MAX_READS];
	bool follows_speed[SLICE_MAX_READS];
};

int tracer_probe(bool btf, struct error *err)
{
	sim_start();
	if (btf && !sim.btf)
		return error_set(err, ENOTSUP, "the scripted kernel has no BTF");
	return sim.bpf && sim.privileged ? 0 : error_set(err, EPERM, "the script forbids BPF");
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

int tracer_open(const struct tracer_config *config, struct tracer **out, struct error *err)
{
	int result = tracer_probe(config->btf, err);
	if (result)
		return result;
	if (config->settings.read_count > SLICE_MAX_READS)
		return error_set(err, E2BIG, "too many counters for BPF");
	*out = xcalloc(1, sizeof(**out));
	(*out)->config = *config;
	(*out)->drained_ns = xcalloc((size_t)config->cpu_limit, sizeof(uint64_t));
	(*out)->sources = xcalloc((size_t)config->cpu_limit * config->settings.read_count,
				  sizeof(struct source));
	return 0;
}

void tracer_close(struct tracer *tracer)
{
	if (!tracer)
		return;
	arena_free(&tracer->batch);
	free(tracer->drained_ns);
	free(tracer->sources);
	free(tracer->slices);
	free(tracer);
}

static struct source *source_at(const struct tracer *tracer, int cpu, size_t index)
{
	return &tracer->sources[(size_t)cpu * tracer->config.settings.read_count + index];
}

static void read_increases(struct tracer *tracer, int cpu, struct increases *increases)
{
	SIM_LOCK();

	sim_settle(&sim.cpus[cpu]);
	increases->span_ns = tracer->drained_ns[cpu] ? sim.now_ns - tracer->drained_ns[cpu] : 0;
	tracer->drained_ns[cpu] = sim.now_ns;
	for (size_t i = 0; i < tracer->config.settings.read_count; i++) {
		struct source *last = source_at(tracer, cpu, i), now = *last;
		const struct sim_member *member = sim_member(last->fd);

		if (member && member->group)
			now = (struct source){ last->fd, member->count, member->group->enabled_ns,
					       member->group->running_ns };
		increases->follows_speed[i] = member && sim.pmus[member->rule->pmu].core;
		increases->reads[i] = (struct source){ 0, now.count - last->count,
						       now.enabled_ns - last->enabled_ns,
						       now.running_ns - last->running_ns };
		*last = now;
	}
}

void tracer_start_cpu(struct tracer *tracer, int cpu, const int *fds)
{
	struct increases before;

	if (cpu >= tracer->config.cpu_limit)
		return;
	for (size_t i = 0; i < tracer->config.settings.read_count; i++)
		*source_at(tracer, cpu, i) = (struct source){ .fd = fds[i] };
	read_increases(tracer, cpu, &before);
}

static void add_slice(struct tracer *tracer, const struct sim_stint *stint,
		      const struct increases *increases)
{
	const struct sim_place *cpu = &sim.cpus[stint->cpu];
	double load = cpu->load + (1 - cpu->share) * sim.idle_speed;
	size_t reads = tracer->config.settings.read_count;
	struct slice_key *key = arena_alloc(&tracer->batch, 1, sizeof(*key));
	struct slice *slice =
		arena_alloc(&tracer->batch, 1, sizeof(*slice) + reads * sizeof(slice->reads[0]));

	key->kernel_tid = (__u32)stint->pid;
	key->cpu = (__u16)stint->cpu;
	slice->on_ns = (__u64)((double)increases->span_ns * stint->share);
	slice->latest_ns = sim.now_ns;
	slice->pid = stint->pid;
	slice->tid = stint->pid;
	memcpy(slice->comm, stint->comm, sizeof(slice->comm));
	if (tracer->config.btf && stint->pid > 0) {
		slice->process_born = key->thread_born = 1;
		slice->state = 'R';
		slice->thread_count = 1;
	}
	for (size_t i = 0; i < reads; i++) {
		const struct source *read = &increases->reads[i];
		double weight = increases->follows_speed[i] && load > 0 ? stint->speed / load : 1;

		slice->reads[i] = (struct slice_counts){
			(__u64)(read->count * stint->share * weight),
			(__u64)(read->enabled_ns * stint->share),
			(__u64)(read->running_ns * stint->share),
		};
	}
	*ARRAY_PUSH(tracer->slices, tracer->slice_count) = (struct tracer_slice){ key, slice };
}

/* Returns whether every task found room in the table. */
static bool drain_cpu(struct tracer *tracer, int cpu, size_t *room)
{
	const struct sim_place *place = &sim.cpus[cpu];
	struct sim_stint idle = { 0, cpu, "swapper", 1 - place->share, sim.idle_speed };
	struct sim_stint spilled = { -1, cpu, "", 0, 0 };
	struct increases increases = { 0 };

	read_increases(tracer, cpu, &increases);
	if (!increases.span_ns)
		return true;
	if (idle.share > 1e-9)
		add_slice(tracer, &idle, &increases);
	for (size_t i = 0; i < place->stint_count; i++) {
		const struct sim_stint *stint = &sim.stints[place->stints[i]];

		if (*room) {
			--*room;
			add_slice(tracer, stint, &increases);
		} else {
			spilled.share += stint->share;
			spilled.speed += stint->share * stint->speed;
		}
	}
	if (spilled.share == 0)
		return true;
	spilled.speed /= spilled.share;
	add_slice(tracer, &spilled, &increases);
	return false;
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
	size_t room = TABLE_SLICES + 2 * tracer->config.thread_count;

	*out = (struct tracer_batch){ 0 };
	arena_free(&tracer->batch);
	tracer->slice_count = 0;
	cpuset_for_each(cpu, cpus) {
		if (cpu >= tracer->config.cpu_limit || !cpuset_has(&sim.online, cpu))
			continue;
		cpuset_add(&out->flushed, cpu);
		out->overflowed |= !drain_cpu(tracer, cpu, &room);
	}
	out->flushed_ns = sim.now_ns;
	out->slices = tracer->slices;
	out->count = tracer->slice_count;
}
