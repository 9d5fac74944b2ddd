#include "sys/tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "sys/bpf_log.h"
#include "sys/bpf_object.h"
#include "sys/clock.h"
#include "sys/descriptors.h"
#include "sys/pid_namespace.h"
#include "sys/task.h"
#include "sys/time_namespace.h"

/* Pairs of a thread and a CPU in one interval. */
#define ALL_SLOTS 512
#define LEAST_SLOTS_OF_CPU 64
#define MOST_RING_BYTES (8 << 20)
#define TABLE_SLICES 65536
/* Before Linux 6.1 a hook must not allocate, so there the table is made whole, and smaller. */
#define WHOLE_TABLE_ROOM 16384
#define FEW_NAMES_BYTES (128 << 10)
#define MANY_NAMES_BYTES (2 << 20)
#define BATCH_MIN_ROOM 256
#define FLUSH_TRIES 1000
#define ARRIVAL_TRIAL_NS (10 * NS_PER_S)

struct tracer {
	struct bpf_program_set programs;
	struct slice_shared *shared;
	struct ring_buffer *names;
	int flush_fd, counters_fd, spare_fd, table_fd;
	int waiting_link, runnable_link;
	int arrival_link;	    /* or -1 */
	uint64_t arrival_needed_ns; /* until when */
	size_t read_count, slice_bytes;
	char *slots;
	size_t slot_count, slot_bytes, all_slots_bytes;
	/* Where the slots are too few. A ring is read in place, so it needs no second half. */
	size_t ring_count, first_ring, cpu_limit;
	struct ring_range {
		__u64 tail, head;
	} * rings;
	struct cpuset traced; /* the CPUs that may have slices */
	struct time_offsets offsets;
	__u8 interval;
	bool waits, wants_waiting;

	/* The last batch. */
	struct slice_key *keys;
	char *values;
	struct tracer_batch batch;
	struct arena arena;
	size_t count, room, batch_room;
};

static void size_maps(struct tracer *tracer, const struct tracer_config *config)
{
	struct bpf_program_set *set = &tracer->programs;
	size_t cpus = (size_t)config->cpu_limit, bytes = tracer->slice_bytes;
	unsigned lazy = kernel_is_at_least(6, 1) ? BPF_F_NO_PREALLOC : 0;
	size_t room = 2 * config->thread_count + 256 * cpus + WHOLE_TABLE_ROOM;

	if (lazy)
		room = MAX(room + config->thread_count, TABLE_SLICES);
	bpf_set_size_map(set, "pmtop_counters", cpus * tracer->read_count + 1, 0, 0);
	bpf_set_size_map(set, "pmtop_slots", tracer->all_slots_bytes / tracer->slot_bytes,
			 tracer->slot_bytes, BPF_F_MMAPABLE);
	bpf_set_size_map(set, "pmtop_table", room, bytes, lazy);
	bpf_set_size_map(set, "pmtop_spare", 1 + 2 * cpus, bytes, 0);
	bpf_set_size_map(set, "pmtop_names", config->cmdlines ? MANY_NAMES_BYTES : FEW_NAMES_BYTES,
			 0, 0);
	if (!config->btf)
		bpf_set_size_map(set, "pmtop_threads", room, 0, lazy);
}

static void size_slots(struct tracer *tracer, const struct tracer_config *config)
{
	size_t cpus = tracer->cpu_limit = (size_t)config->cpu_limit;
	size_t threads = config->thread_count;

	tracer->slot_bytes = sizeof(struct slice_key) + tracer->slice_bytes;
	for (tracer->slot_count = LEAST_SLOTS_OF_CPU; tracer->slot_count * cpus < ALL_SLOTS;)
		tracer->slot_count *= 2;
	tracer->first_ring = 2 * cpus * tracer->slot_count;
	/* With a margin, as threads move and are not spread evenly. */
	if (threads > cpus * tracer->slot_count)
		tracer->ring_count =
			MIN(threads + threads / 5, MOST_RING_BYTES / tracer->slot_bytes) / cpus;
	tracer->rings = xcalloc(cpus, sizeof(*tracer->rings));
	tracer->all_slots_bytes =
		(tracer->first_ring + cpus * tracer->ring_count) * tracer->slot_bytes;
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

static int keep_name(void *context, void *data, size_t size)
{
	struct tracer *tracer = context;
	/* With room for a final NUL. */
	struct slice_name *name = memcpy(arena_alloc(&tracer->arena, 1, size + 1), data, size);

	if (name->pid > 0)
		name->id += tracer->offsets.boot_ns;
	*ARRAY_PUSH(tracer->batch.names, tracer->batch.name_count) = name;
	return 0;
}

static void *map_memory(struct bpf_program_set *set, const char *name, size_t bytes)
{
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_set_map_fd(set, name), 0);

	if (memory != MAP_FAILED)
		return memory;
	set->result = set->result ? set->result : -errno;
	return NULL;
}

static void find_maps(struct tracer *tracer)
{
	struct bpf_program_set *set = &tracer->programs;

	tracer->shared = map_memory(set, ".bss", sizeof(*tracer->shared));
	tracer->slots = map_memory(set, "pmtop_slots", tracer->all_slots_bytes);
	tracer->flush_fd = bpf_set_program_fd(set, "pmtop_flush");
	tracer->counters_fd = bpf_set_map_fd(set, "pmtop_counters");
	tracer->spare_fd = bpf_set_map_fd(set, "pmtop_spare");
	tracer->table_fd = bpf_set_map_fd(set, "pmtop_table");
	/* Kernels before 5.10 load the program but cannot run it on a chosen CPU. */
	if (!set->result && flush(tracer, CPUSET_MAX, 0) != -ENXIO)
		set->result = -ENOTSUP;
}

/*
 * Counters can be split at a switch that is not reported only by a second hook, at its end. That
 * slows every switch, so it is soon taken off where the kernel reports them all.
 */
static void hook_arrivals(struct tracer *tracer)
{
	int fd = bpf_set_program_fd(&tracer->programs, "pmtop_arrive");
	bool needed = fd >= 0 && clock_now_ns() < tracer->arrival_needed_ns;

	if (needed && tracer->arrival_link < 0) {
		tracer->arrival_link = bpf_raw_tracepoint_open("sched_exit_tp", fd);
	} else if (!needed && tracer->arrival_link >= 0) {
		close(tracer->arrival_link);
		tracer->arrival_link = -1;
	}
}

static void load(struct tracer *tracer, const struct tracer_config *config, bool in_kernel)
{
	/* Forgetting tasks starts before remembering them. */
	static const char *const hooks[] = { "pmtop_free",     "pmtop_exit",	    "pmtop_fork",
					     "pmtop_switch",   "pmtop_switch_cast", "pmtop_follow",
					     "pmtop_new_user", "pmtop_exec",	    "pmtop_move",
					     "pmtop_rmdir",    "pmtop_rename" };
	struct bpf_program_set *set = &tracer->programs;
	struct slice_settings settings = config->settings;
	struct pid_namespace namespace = pid_namespace_of_proc();

	settings.namespace_device = namespace.device;
	settings.namespace_inode = namespace.inode;
	settings.slot_count = (__u32)tracer->slot_count;
	settings.ring_count = (__u32)tracer->ring_count;
	settings.first_ring = (__u32)tracer->first_ring;
	settings.futex_call = SYS_futex;
	settings.flock_call = SYS_flock;
	settings.fcntl_call = SYS_fcntl;
	bpf_set_open(set, config->btf ? "switch_btf" : "switch", &settings, sizeof(settings));
	size_maps(tracer, config);
	bpf_set_skip(set,
		     in_kernel && kernel_is_at_least(6, 10) ? "pmtop_switch" : "pmtop_switch_cast");
	if (!settings.waits) {
		bpf_set_skip(set, "pmtop_runnable");
		bpf_set_skip(set, "pmtop_waiting");
	}
	if (config->btf && !settings.read_count)
		bpf_set_skip(set, "pmtop_arrive");
	if (!settings.command_pid)
		bpf_set_skip(set, "pmtop_follow");
	if (!settings.by_name)
		bpf_set_skip(set, "pmtop_rename");
	if (!settings.by_user)
		bpf_set_skip(set, "pmtop_new_user");
	if (!settings.by_cgroup) {
		bpf_set_skip(set, "pmtop_move");
		bpf_set_skip(set, "pmtop_rmdir");
	}
	(in_kernel ? bpf_set_load_in_kernel : bpf_set_load)(set);
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		bpf_set_attach(set, hooks[i]);
	tracer->waiting_link = bpf_set_attach(set, "pmtop_waiting");
	tracer->runnable_link = bpf_set_attach(set, "pmtop_runnable");
	if (!set->result)
		find_maps(tracer);
	/* libbpf has read the kernel's whole BTF, and freed it. */
	if (config->btf && !in_kernel)
		malloc_trim(0);
}

int tracer_open(const struct tracer_config *config, struct tracer **out, struct error *err)
{
	struct tracer *tracer;
	bool in_kernel;
	int result;

	if (config->settings.read_count > SLICE_MAX_READS)
		return error_set(err, E2BIG,
				 "BPF reads at most %d events at a switch: choose fewer",
				 SLICE_MAX_READS);
	if (!task_may_use_bpf())
		return bpf_set_explain(&(struct bpf_program_set){ .result = -EPERM }, err);
	if (config->btf && !bpf_has_btf())
		return error_set(err, ENOTSUP, "it needs Linux 5.15 with /sys/kernel/btf/vmlinux");
	tracer = xcalloc(1, sizeof(*tracer));
	tracer->read_count = config->settings.read_count;
	tracer->waits = config->settings.waits;
	tracer->arrival_link = -1;
	tracer->offsets = time_namespace_offsets();
	tracer->slice_bytes =
		sizeof(struct slice) + tracer->read_count * sizeof(struct slice_counts);
	size_slots(tracer, config);
	/* Only libbpf has a log. */
	in_kernel = config->btf && !bpf_log_is_enabled();
	load(tracer, config, in_kernel);
	if (tracer->programs.result && in_kernel && !tracer->shared) {
		bpf_set_close(&tracer->programs);
		load(tracer, config, false);
	}
	if (!tracer->programs.result && !descriptors_are_free(DESCRIPTORS_RESERVED))
		tracer->programs.result = -EMFILE;
	if (tracer->programs.result) {
		result = bpf_set_explain(&tracer->programs, err);
		tracer_close(tracer);
		return result;
	}
	tracer->arrival_needed_ns = clock_now_ns() + ARRIVAL_TRIAL_NS;
	hook_arrivals(tracer);
	*out = tracer;
	return 0;
}

int tracer_probe(bool btf, struct error *err)
{
	struct tracer_config config = { .settings = { .read_count = 1, .waits = btf },
					.cpu_limit = 1,
					.btf = btf };
	struct tracer *tracer = NULL;
	int result = tracer_open(&config, &tracer, err);

	tracer_close(tracer);
	return result;
}

void tracer_close(struct tracer *tracer)
{
	if (!tracer)
		return;
	if (tracer->arrival_link >= 0)
		close(tracer->arrival_link);
	ring_buffer__free(tracer->names);
	if (tracer->shared)
		munmap(tracer->shared, sizeof(*tracer->shared));
	if (tracer->slots)
		munmap(tracer->slots, tracer->all_slots_bytes);
	bpf_set_close(&tracer->programs);
	arena_free(&tracer->arena);
	free(tracer->rings);
	free(tracer->keys);
	free(tracer->values);
	free(tracer->batch.slices);
	free(tracer->batch.names);
	free(tracer);
}

void tracer_want_cmdlines(struct tracer *tracer, bool wanted)
{
	tracer->shared->wants_cmdlines = wanted;
}

void tracer_want_waiting(struct tracer *tracer)
{
	tracer->wants_waiting = tracer->waits;
}

static void make_room(struct tracer *tracer)
{
	if (tracer->room - tracer->count >= BATCH_MIN_ROOM)
		return;
	tracer->room = 2 * (tracer->room + BATCH_MIN_ROOM);
	tracer->keys = xreallocarray(tracer->keys, tracer->room, sizeof(*tracer->keys));
	tracer->values = xreallocarray(tracer->values, tracer->room, tracer->slice_bytes);
}

static struct slice *slice_at(const struct tracer *tracer, size_t index)
{
	return (void *)(tracer->values + index * tracer->slice_bytes);
}

static void take_spare(struct tracer *tracer, int cpu, __u8 interval)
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
	slice->cgroup_id = 0;
	slice->uid = (__u32)-1;
	tracer->keys[tracer->count++] =
		(struct slice_key){ .cpu = (__u16)cpu, .interval = interval };
}

static void take_slots(struct tracer *tracer, int cpu)
{
	size_t first = (2 * (size_t)cpu + (tracer->interval & 1)) * tracer->slot_count;

	for (size_t i = first; i < first + tracer->slot_count; i++) {
		struct slice_slot *slot = (void *)(tracer->slots + i * tracer->slot_bytes);

		if (!slot->slice.used)
			continue;
		make_room(tracer);
		tracer->keys[tracer->count] = slot->key;
		memcpy(slice_at(tracer, tracer->count++), &slot->slice, tracer->slice_bytes);
		memset(slot, 0, tracer->slot_bytes);
	}
}

static struct slice_slot *in_ring(const struct tracer *tracer, size_t cpu, __u64 position)
{
	size_t index =
		tracer->first_ring + cpu * tracer->ring_count + position % tracer->ring_count;

	return (void *)(tracer->slots + index * tracer->slot_bytes);
}

static void add_to_batch(struct tracer *tracer, struct slice_key *key, struct slice *slice)
{
	if (key->interval != tracer->interval)
		return;
	key->thread_born += key->thread_born ? tracer->offsets.boot_ns : 0;
	slice->process_born += slice->process_born ? tracer->offsets.boot_ns : 0;
	slice->latest_ns += tracer->offsets.monotonic_ns;
	if (tracer->batch.count == tracer->batch_room) {
		tracer->batch_room += tracer->batch_room / 2 + BATCH_MIN_ROOM;
		tracer->batch.slices = xreallocarray(tracer->batch.slices, tracer->batch_room,
						     sizeof(*tracer->batch.slices));
	}
	tracer->batch.slices[tracer->batch.count++] = (struct tracer_slice){ key, slice };
}

static void take_ring(struct tracer *tracer, int cpu)
{
	struct ring_range *ring = &tracer->rings[cpu];

	/* Only a flush tells the head. */
	while (!cpuset_has(&tracer->batch.flushed, cpu) &&
	       ring->head - ring->tail < tracer->ring_count &&
	       in_ring(tracer, (size_t)cpu, ring->head)->slice.used)
		ring->head++;
	for (__u64 position = ring->tail; position < ring->head; position++) {
		struct slice_slot *slot = in_ring(tracer, (size_t)cpu, position);

		add_to_batch(tracer, &slot->key, &slot->slice);
	}
}

void tracer_release(struct tracer *tracer)
{
	for (size_t cpu = 0; cpu < tracer->cpu_limit; cpu++) {
		for (struct ring_range *ring = &tracer->rings[cpu]; ring->tail < ring->head;) {
			struct slice_slot *slot = in_ring(tracer, cpu, ring->tail++);
			char *used = (char *)&slot->slice.used;

			/* The program may take it the moment that it is marked unused. */
			memset(slot, 0, (size_t)(used - (char *)slot));
			memset(used + 1, 0, (size_t)((char *)slot + tracer->slot_bytes - used - 1));
			__atomic_store_n(used, 0, __ATOMIC_RELEASE);
		}
	}
}

/* The CPUs are already filling the next interval's slices there, and those stay. */
static void take_table(struct tracer *tracer)
{
	__u8 next_interval = (__u8)(tracer->interval + 1);
	size_t first = tracer->count;
	__u32 position, *from = NULL, count;
	int result;

	do {
		size_t read = tracer->count;

		make_room(tracer);
		count = (__u32)(tracer->room - read);
		result =
			bpf_map_lookup_batch(tracer->table_fd, from, &position, &tracer->keys[read],
					     slice_at(tracer, read), &count, NULL);
		for (; (!result || result == -ENOENT) && count--; read++) {
			if (tracer->keys[read].interval == next_interval)
				continue;
			tracer->keys[tracer->count] = tracer->keys[read];
			memmove(slice_at(tracer, tracer->count++), slice_at(tracer, read),
				tracer->slice_bytes);
		}
		from = &position;
	} while (!result);
	count = (__u32)(tracer->count - first);
	bpf_map_delete_batch(tracer->table_fd, &tracer->keys[first], &count, NULL);
}

static FILE *open_iterator(int link)
{
	int fd = bpf_iter_create(link);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

size_t tracer_list_runnable(const struct tracer *tracer, struct slice_runnable **out)
{
	FILE *records = open_iterator(tracer->runnable_link);
	struct slice_runnable thread;
	size_t count = 0;

	*out = NULL;
	if (!records)
		return 0;
	while (fread(&thread, sizeof(thread), 1, records)) {
		thread.born += tracer->offsets.boot_ns;
		thread.process_born += tracer->offsets.boot_ns;
		*ARRAY_PUSH(*out, count) = thread;
	}
	fclose(records);
	return count;
}

static void take_waiting(struct tracer *tracer)
{
	FILE *records = open_iterator(tracer->waiting_link);

	tracer->wants_waiting = false;
	while (records) {
		struct slice *slice;

		make_room(tracer);
		slice = memset(slice_at(tracer, tracer->count), 0, tracer->slice_bytes);
		if (!fread(&tracer->keys[tracer->count], sizeof(*tracer->keys), 1, records) ||
		    !fread(slice, sizeof(*slice), 1, records)) {
			fclose(records);
			return;
		}
		tracer->keys[tracer->count++].interval = tracer->interval;
	}
}

void tracer_take_names(struct tracer *tracer, struct tracer_batch *batch)
{
	tracer->batch.name_count = 0;
	/* Mapping the ring makes all of it resident, twice over. */
	if (!tracer->names && tracer->shared->has_names)
		tracer->names = ring_buffer__new(bpf_set_map_fd(&tracer->programs, "pmtop_names"),
						 keep_name, tracer, NULL);
	if (tracer->names)
		ring_buffer__consume(tracer->names);
	batch->names = tracer->batch.names;
	batch->name_count = tracer->batch.name_count;
}

void tracer_drain(struct tracer *tracer, const struct cpuset *cpus, struct tracer_batch *out)
{
	struct tracer_batch *batch = &tracer->batch;
	int troubles = 0;

	*batch = (struct tracer_batch){ batch->slices, .names = batch->names };
	arena_free(&tracer->arena);
	tracer->count = 0;
	if (tracer->wants_waiting)
		take_waiting(tracer);
	/* Each CPU turns to the next interval as it is flushed, so this one's slices are then
	 * still. */
	cpuset_for_each(cpu, cpus) {
		int result = flush(tracer, cpu, tracer->interval + 1U);

		if (result < 0)
			continue;
		/* Timed by the kernel, as pmtop can be held up on either side of the call. */
		if (!batch->flushed_ns)
			batch->flushed_ns =
				tracer->shared->flushed_ns + tracer->offsets.monotonic_ns;
		cpuset_add(&batch->flushed, cpu);
		tracer->rings[cpu].head = tracer->shared->ring_head;
		batch->runnable_count += (size_t)result / SLICE_RUNNABLE_UNIT;
		troubles |= result;
		if (result & (SLICE_OVERFLOWED | SLICE_UNREPORTED))
			take_spare(tracer, cpu, tracer->interval);
		if (result & SLICE_UNREPORTED) {
			cpuset_add(&batch->unreported, cpu);
			tracer->arrival_needed_ns = UINT64_MAX;
		}
	}
	if (!batch->flushed_ns)
		batch->flushed_ns = clock_now_ns();
	hook_arrivals(tracer);
	/* A CPU that has gone offline cannot be flushed, but what it counted before is there. */
	cpuset_for_each(cpu, &batch->flushed)
		cpuset_add(&tracer->traced, cpu);
	cpuset_for_each(cpu, &tracer->traced) {
		take_slots(tracer, cpu);
		take_ring(tracer, cpu);
	}
	if (troubles & SLICE_SPILLED || !cpuset_equal(&tracer->traced, &batch->flushed))
		take_table(tracer);
	tracer->traced = batch->flushed;
	tracer_take_names(tracer, batch);
	batch->overflowed = troubles & SLICE_OVERFLOWED;
	batch->forks_lost = tracer->shared->forks_lost != 0;
	for (size_t i = 0; i < tracer->count; i++)
		add_to_batch(tracer, &tracer->keys[i], slice_at(tracer, i));
	tracer->interval++;
	*out = *batch;
}

void tracer_start_cpu(struct tracer *tracer, int cpu, const int *fds)
{
	/* The step from old counters to new is charged to an interval that no drain asks for. */
	flush(tracer, cpu, tracer->interval - 1U);
	cpuset_add(&tracer->traced, cpu);
	for (size_t i = 0; i < tracer->read_count; i++) {
		__u32 key = (__u32)((size_t)cpu * tracer->read_count + i);

		if (fds[i] < 0 || bpf_map_update_elem(tracer->counters_fd, &key, &fds[i], BPF_ANY))
			bpf_map_delete_elem(tracer->counters_fd, &key);
	}
	if (flush(tracer, cpu, tracer->interval) & (SLICE_OVERFLOWED | SLICE_UNREPORTED))
		take_spare(tracer, cpu, tracer->interval - 1U);
}
