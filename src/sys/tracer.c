#include "sys/tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/embedded.h"

/* Room for new tasks alive at once. A command's descendants count only while they have room. */
#define LINEAGE_MIN_TASKS 8192
#define LINEAGE_COMMAND_TASKS 65536
#define BATCH_MIN_ROOM 256
#define FLUSH_TRIES 1000

/* The last is needed only to follow a command. Forgetting tasks starts before remembering them. */
static const char *const hooks[] = { "pmtop_free", "pmtop_exit", "pmtop_fork", "pmtop_switch",
				     "pmtop_exec" };

struct tracer {
	struct bpf_object *object;
	struct bpf_link *links[ARRAY_SIZE(hooks)];
	int flush_fd, counters_fd, spare_fd, table_fds[2];
	size_t read_count, slice_bytes;
	__u16 interval;
	/* The last batch. */
	struct slice_key *keys;
	char *values;
	struct tracer_slice *slices;
	size_t count, room;
};

static struct bpf_map *map(const struct tracer *tracer, const char *name)
{
	return bpf_object__find_map_by_name(tracer->object, name);
}

static struct bpf_program *program(const struct tracer *tracer, const char *name)
{
	return bpf_object__find_program_by_name(tracer->object, name);
}

static int size_map(const struct tracer *tracer, const char *name, size_t entries, size_t bytes)
{
	int result = bpf_map__set_max_entries(map(tracer, name), (__u32)entries);

	return result || !bytes ? result : bpf_map__set_value_size(map(tracer, name), (__u32)bytes);
}

static int configure(const struct tracer *tracer, const struct tracer_config *config,
		     const struct tracer *previous)
{
	size_t cpus = (size_t)config->cpu_limit, bytes = tracer->slice_bytes;
	int result = bpf_map__set_initial_value(map(tracer, ".rodata"), &config->settings,
						sizeof(config->settings));

	if (!result)
		result = size_map(tracer, "pmtop_counters", cpus * tracer->read_count + 1, 0);
	if (!result)
		result = size_map(tracer, "pmtop_even", config->capacity, bytes);
	if (!result)
		result = size_map(tracer, "pmtop_odd", config->capacity, bytes);
	if (!result)
		result = size_map(tracer, "pmtop_spare", 1 + 2 * cpus, bytes);
	if (!result)
		result = bpf_program__set_autoload(program(tracer, "pmtop_exec"),
						   config->settings.command_pid != 0);
	if (result)
		return result;
	if (previous)
		return bpf_map__reuse_fd(map(tracer, "pmtop_lineage"),
					 bpf_map__fd(map(previous, "pmtop_lineage")));
	return size_map(tracer, "pmtop_lineage",
			config->capacity / 4 + (config->settings.command_pid ? LINEAGE_COMMAND_TASKS
									     : LINEAGE_MIN_TASKS),
			0);
}

static int flush(const struct tracer *tracer, int cpu, __u64 interval)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &interval, .ctx_size_in = sizeof(interval),
		    .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (__u32)cpu);

	for (int tries = 0; tries < FLUSH_TRIES; tries++) {
		int result = bpf_prog_test_run_opts(tracer->flush_fd, &run);

		if (result || run.retval != SLICE_BUSY)
			return result ? result : (int)run.retval;
		sched_yield();
	}
	return -EBUSY;
}

static int load(struct tracer *tracer, const struct tracer_config *config,
		const struct tracer *previous)
{
	const struct embedded_file *file = embedded_find("bpf/switch.bpf.o");
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pmtop");
	int result;

	libbpf_set_print(NULL);
	tracer->object = bpf_object__open_mem(file->data, file->size, &options);
	if (!tracer->object)
		return -errno;
	result = configure(tracer, config, previous);
	if (!result)
		result = bpf_object__load(tracer->object);
	/* A saved tree's folder is no cgroup; then only paths tell what lies within it. */
	if (!result && config->cgroup_fd >= 0)
		bpf_map_update_elem(bpf_map__fd(map(tracer, "pmtop_cgroup")), &(__u32){ 0 },
				    &config->cgroup_fd, BPF_ANY);
	for (size_t i = 0; !result && i < ARRAY_SIZE(hooks) - !config->settings.command_pid; i++) {
		tracer->links[i] = bpf_program__attach(program(tracer, hooks[i]));
		result = tracer->links[i] ? 0 : -errno;
	}
	if (result)
		return result;
	tracer->flush_fd = bpf_program__fd(program(tracer, "pmtop_flush"));
	tracer->counters_fd = bpf_map__fd(map(tracer, "pmtop_counters"));
	tracer->spare_fd = bpf_map__fd(map(tracer, "pmtop_spare"));
	tracer->table_fds[0] = bpf_map__fd(map(tracer, "pmtop_even"));
	tracer->table_fds[1] = bpf_map__fd(map(tracer, "pmtop_odd"));
	/* Kernels before 5.10 load the program but cannot run it on a chosen CPU. */
	result = flush(tracer, CPUSET_MAX, 0);
	return result == -ENXIO ? 0 : -ENOTSUP;
}

static int explain(int code, struct error *err)
{
	if (code == EPERM || code == EACCES)
		return error_set(
			err, code, "%s",
			geteuid() ? "BPF needs root, or CAP_BPF and CAP_PERFMON"
				  : "BPF is forbidden here: it needs CAP_BPF and CAP_PERFMON, "
				    "and a seccomp profile that allows bpf()");
	if (code == ENOSYS)
		return error_set(err, code, "this kernel, or a seccomp filter, has no bpf() call");
	if (code == EMFILE)
		return error_set(err, code, "BPF ran out of file descriptors: raise ulimit -n");
	return error_set(err, code, "BPF failed (%s): it needs Linux 5.10 with CONFIG_BPF_EVENTS",
			 strerror(code));
}

int tracer_open(const struct tracer_config *config, const struct tracer *previous,
		struct tracer **out, struct error *err)
{
	struct tracer *tracer;
	int result;

	if (config->settings.read_count > SLICE_MAX_READS)
		return error_set(err, E2BIG,
				 "BPF reads at most %d events at a switch: choose fewer",
				 SLICE_MAX_READS);
	tracer = xcalloc(1, sizeof(*tracer));
	tracer->read_count = config->settings.read_count;
	tracer->slice_bytes =
		sizeof(struct slice) + tracer->read_count * sizeof(struct slice_counts);
	result = load(tracer, config, previous);
	if (result) {
		tracer_close(tracer);
		return explain(-result, err);
	}
	*out = tracer;
	return 0;
}

int tracer_probe(struct error *err)
{
	struct tracer_config config = {
		.settings.read_count = 1, .cpu_limit = 1, .cgroup_fd = -1, .capacity = 1
	};
	struct tracer *tracer = NULL;
	int result = tracer_open(&config, NULL, &tracer, err);

	tracer_close(tracer);
	return result;
}

void tracer_close(struct tracer *tracer)
{
	if (!tracer)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		bpf_link__destroy(tracer->links[i]);
	bpf_object__close(tracer->object);
	free(tracer->keys);
	free(tracer->values);
	free(tracer->slices);
	free(tracer);
}

static void make_room(struct tracer *tracer)
{
	if (tracer->room - tracer->count >= BATCH_MIN_ROOM)
		return;
	tracer->room = 2 * (tracer->room + BATCH_MIN_ROOM);
	tracer->keys = xreallocarray(tracer->keys, tracer->room, sizeof(*tracer->keys));
	tracer->values = xreallocarray(tracer->values, tracer->room, tracer->slice_bytes);
	tracer->slices = xreallocarray(tracer->slices, tracer->room, sizeof(*tracer->slices));
}

static struct slice *slice_at(const struct tracer *tracer, size_t index)
{
	return (void *)(tracer->values + index * tracer->slice_bytes);
}

static void take_spare(struct tracer *tracer, int cpu, __u16 interval)
{
	__u32 index = 1 + 2 * (__u32)cpu + (interval & 1);
	struct slice *slice, *blank;

	make_room(tracer);
	slice = slice_at(tracer, tracer->count);
	blank = memset(slice_at(tracer, tracer->count + 1), 0, tracer->slice_bytes);
	if (bpf_map_lookup_elem(tracer->spare_fd, &index, slice) ||
	    bpf_map_update_elem(tracer->spare_fd, &index, blank, BPF_ANY))
		return;
	slice->pid = slice->tid = -1;
	slice->flags = 0;
	tracer->keys[tracer->count++] =
		(struct slice_key){ .cpu = (__u32)cpu, .interval = interval };
}

static void take_table(struct tracer *tracer)
{
	__u32 position, *from = NULL;
	int result;

	do {
		__u32 count;

		make_room(tracer);
		count = (__u32)(tracer->room - tracer->count);
		result = bpf_map_lookup_and_delete_batch(
			tracer->table_fds[tracer->interval & 1], from, &position,
			&tracer->keys[tracer->count], slice_at(tracer, tracer->count), &count,
			NULL);
		if (!result || result == -ENOENT)
			tracer->count += count;
		from = &position;
	} while (!result);
}

void tracer_drain(struct tracer *tracer, const struct cpuset *cpus, struct tracer_batch *batch)
{
	*batch = (struct tracer_batch){ 0 };
	tracer->count = 0;
	/* Each CPU turns to the other table as it is flushed, so this one is quiet afterwards. */
	cpuset_for_each(cpu, cpus) {
		int result = flush(tracer, cpu, tracer->interval + 1U);

		if (result >= 0)
			cpuset_add(&batch->flushed, cpu);
		if (result == SLICE_OVERFLOWED) {
			batch->overflowed = true;
			take_spare(tracer, cpu, tracer->interval);
		}
	}
	take_table(tracer);
	batch->slices = tracer->slices;
	for (size_t i = 0; i < tracer->count; i++)
		if (tracer->keys[i].interval == tracer->interval)
			batch->slices[batch->count++] =
				(struct tracer_slice){ &tracer->keys[i], slice_at(tracer, i) };
	tracer->interval++;
}

void tracer_start_cpu(struct tracer *tracer, int cpu, const int *fds)
{
	/* The step from old counters to new is charged to an interval that no drain asks for. */
	flush(tracer, cpu, tracer->interval - 1U);
	for (size_t i = 0; i < tracer->read_count; i++) {
		__u32 key = (__u32)((size_t)cpu * tracer->read_count + i);

		if (fds[i] < 0 || bpf_map_update_elem(tracer->counters_fd, &key, &fds[i], BPF_ANY))
			bpf_map_delete_elem(tracer->counters_fd, &key);
	}
	if (flush(tracer, cpu, tracer->interval) == SLICE_OVERFLOWED)
		take_spare(tracer, cpu, tracer->interval - 1U);
}
