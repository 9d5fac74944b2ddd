/*
 * Charges each CPU's counters to the thread that leaves it. This is the part that switch.bpf.c and
 * switch_btf.bpf.c share; each has its own way to learn about a task.
 */

#ifndef PMTOP_SYS_SWITCH_BPF_H
#define PMTOP_SYS_SWITCH_BPF_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "sys/slice.h"

#define CLONE_THREAD 0x10000
#define SLOT_TRIES 4

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct slice_settings settings = { 0 };
struct slice_shared shared = { 0 };

struct thread_state {
	__u64 born, process_born, cgroup_id;
	__u64 left_ns;	 /* when it last left a CPU, or 0 */
	__u64 run_delay; /* the kernel's sum of its run-queue waits by then */
	__u64 css_set;	 /* from which `cgroup_id` was taken */
	__u64 registers; /* the address of its user registers, or 0 */
	__s32 pid, tid, forked_by;
	__u32 kernel_tid, uid;
	__u32 ring_indexes[2];		     /* of its last slices in the rings, the newer first */
	__u32 accounts[SLICE_ACCOUNT_COUNT]; /* their low halves when it last left a CPU */
	__u16 epoch;
	__u8 flags, waiting, has_accounts;
	__u8 wait_began_earlier; /* than `left_ns`, which is when tracing found it */
};

struct cpu_state {
	__u64 last_ns; /* the last switch or flush; 0 until it is started */
	/* The running task as it was then. */
	__u64 accounts[SLICE_ACCOUNT_COUNT], rare_sum, run_delay, css_set;
	__u64 task;	       /* its address */
	__u64 queue_offset_ns; /* from the run queue's clock to that of `last_ns` */
	__u64 compared_ns;     /* when that was taken, by the former */
	__u64 ring_head;       /* how many slices it has ever put into its ring */
	__u32 uid, tgid;
	__u8 wait_is_charged;
	__u8 interval; /* odd ones fill one half of its slots, even ones the other */
	__u8 trouble;  /* enum slice_flush_result */
	volatile __u8 busy;
	struct thread_state idle, stand_in;
	struct slice_counts last[SLICE_MAX_READS];
};

/* The loader sets the sizes that are given as 1. */
#define MAP(name, map_type, key_bytes, value_bytes)                                                \
	struct {                                                                                   \
		__uint(type, map_type);                                                            \
		__uint(max_entries, 1);                                                            \
		__uint(key_size, key_bytes);                                                       \
		__uint(value_size, value_bytes);                                                   \
	} name SEC(".maps")

MAP(pmtop_counters, BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(__u32), sizeof(__u32));
MAP(pmtop_cpus, BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(__u32), sizeof(struct cpu_state));
/* An array is reached without a call, and read without a system call. Each CPU has two parts. */
MAP(pmtop_slots, BPF_MAP_TYPE_ARRAY, sizeof(__u32), 1);
/* For the slices that find no room in the array. */
MAP(pmtop_table, BPF_MAP_TYPE_HASH, sizeof(struct slice_key), 1);
/* Entry 0 stays blank; then two for each CPU take what cannot be charged to a thread. */
MAP(pmtop_spare, BPF_MAP_TYPE_ARRAY, sizeof(__u32), 1);

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&pmtop_cpus, &zero);
}

static __always_inline bool same_thread_and_interval(const struct slice_key *a,
						     const struct slice_key *b)
{
	return a->kernel_tid == b->kernel_tid && a->thread_born == b->thread_born &&
	       a->interval == b->interval;
}

static __always_inline __u32 slot_index(__u32 cpu, __u32 interval, __u32 kernel_tid)
{
	return (2 * cpu + (interval & 1)) * settings.slot_count +
	       (kernel_tid & (settings.slot_count - 1));
}

static __always_inline struct slice *find_in_slots(const struct slice_key *key)
{
	/* Linux 6.1 refuses some of the ways in which clang lays out such a loop. */
#pragma unroll
	for (__u32 i = 0; i < SLOT_TRIES; i++) {
		__u32 index = slot_index(key->cpu, key->interval, key->kernel_tid + i);
		struct slice_slot *slot = bpf_map_lookup_elem(&pmtop_slots, &index);

		if (!slot)
			break;
		if (!slot->slice.used)
			slot->key = *key;
		if (same_thread_and_interval(&slot->key, key) && slot->key.epoch == key->epoch)
			return &slot->slice;
	}
	return 0;
}

/* The slot at this index, if it holds this thread's slice of this interval. */
static __always_inline struct slice_slot *own_slot(__u32 index, const struct slice_key *key)
{
	struct slice_slot *slot = bpf_map_lookup_elem(&pmtop_slots, &index);

	return index && slot && slot->slice.used && same_thread_and_interval(&slot->key, key) ? slot
											      : 0;
}

static __always_inline bool same_cpu_and_epoch(const struct slice_key *a, const struct slice_key *b)
{
	return a->cpu == b->cpu && a->epoch == b->epoch;
}

/* A thread has at most two slices of an interval in the rings, and remembers where. */
static __always_inline struct slice *
find_in_ring(struct cpu_state *cpu, struct thread_state *thread, const struct slice_key *key)
{
	struct slice_slot *slot = own_slot(thread->ring_indexes[0], key);
	__u32 index;

	if (slot && !same_cpu_and_epoch(&slot->key, key))
		slot = own_slot(thread->ring_indexes[1], key);
	if (slot)
		return same_cpu_and_epoch(&slot->key, key) ? &slot->slice : 0;
	index = settings.first_ring + key->cpu * settings.ring_count +
		cpu->ring_head % settings.ring_count;
	slot = bpf_map_lookup_elem(&pmtop_slots, &index);
	if (!slot || slot->slice.used)
		return 0;
	cpu->ring_head++;
	thread->ring_indexes[1] = thread->ring_indexes[0];
	thread->ring_indexes[0] = index;
	slot->key = *key;
	return &slot->slice;
}

static __always_inline struct slice *find_spare(const struct cpu_state *cpu)
{
	__u32 index = 1 + 2 * bpf_get_smp_processor_id() + (cpu->interval & 1);

	return bpf_map_lookup_elem(&pmtop_spare, &index);
}

static __always_inline struct slice *find_in_table(struct cpu_state *cpu,
						   const struct slice_key *key)
{
	struct slice *slice = bpf_map_lookup_elem(&pmtop_table, key);
	__u32 index = 0;
	const struct slice *blank = bpf_map_lookup_elem(&pmtop_spare, &index);

	if (slice || !blank)
		return slice;
	cpu->trouble |= SLICE_SPILLED;
	if (!bpf_map_update_elem(&pmtop_table, key, blank, BPF_NOEXIST))
		return bpf_map_lookup_elem(&pmtop_table, key);
	cpu->trouble |= SLICE_OVERFLOWED;
	return find_spare(cpu);
}

static __always_inline void name_slice(struct slice *slice, const struct thread_state *thread)
{
	slice->used = 1;
	slice->process_born = thread->process_born;
	slice->cgroup_id = thread->cgroup_id;
	slice->pid = thread->pid;
	slice->tid = thread->tid;
	slice->forked_by = thread->forked_by;
	slice->uid = thread->uid;
}

static __always_inline struct slice *find_slice(struct cpu_state *cpu, struct thread_state *thread)
{
	struct slice_key key = { thread->born, thread->kernel_tid, cpu->interval,
				 bpf_get_smp_processor_id(), thread->epoch };
	struct slice *slice = find_in_slots(&key);

	if (!slice && settings.ring_count)
		slice = find_in_ring(cpu, thread, &key);
	if (!slice)
		slice = find_in_table(cpu, &key);
	if (!slice)
		return 0;
	if (!slice->used)
		name_slice(slice, thread);
	slice->flags |= thread->flags;
	/* The epoch has wrapped round. */
	if (settings.by_cgroup && slice->cgroup_id != thread->cgroup_id)
		slice->flags |= SLICE_MOVED;
	return slice;
}

static __always_inline void charge_time(struct cpu_state *cpu, struct slice *slice, __u64 now_ns)
{
	slice->on_ns += now_ns - cpu->last_ns;
	slice->latest_ns = cpu->last_ns = now_ns;
}

static __always_inline void charge_events(struct cpu_state *cpu, struct slice *slice)
{
	for (__u32 i = 0; i < SLICE_MAX_READS && i < settings.read_count; i++) {
		struct slice_counts *last = &cpu->last[i], *sum = &slice->reads[i];
		struct bpf_perf_event_value now;

		if (bpf_perf_event_read_value(&pmtop_counters,
					      bpf_get_smp_processor_id() * settings.read_count + i,
					      &now, sizeof(now)))
			continue;
		sum->count += now.counter - last->count;
		sum->enabled_ns += now.enabled - last->enabled_ns;
		sum->running_ns += now.running - last->running_ns;
		*last = (struct slice_counts){ now.counter, now.enabled, now.running };
	}
}

static __always_inline void charge_counters(struct cpu_state *cpu, struct slice *slice,
					    __u64 now_ns)
{
	charge_time(cpu, slice, now_ns);
	charge_events(cpu, slice);
}

/*
 * Some kernels leave the tracepoint out when certain tasks leave a CPU. The next task then runs on
 * a baseline that is not its own. This is the slice for what came before it.
 */
static __always_inline struct slice *find_unreported(struct cpu_state *cpu)
{
	struct slice *spare = find_spare(cpu);

	cpu->trouble |= SLICE_UNREPORTED;
	if (spare && !settings.namespace_inode)
		spare->unreported_pid = (__s32)cpu->tgid;
	return spare;
}

/* For the hook at the end of a switch. Interrupts are on there, hence the flag, which stays set. */
static __always_inline bool charge_unreported(struct cpu_state *cpu)
{
	struct slice *spare;

	if (!cpu || cpu->task == bpf_get_current_task() || !cpu->last_ns)
		return false;
	cpu->busy = 1;
	spare = find_unreported(cpu);
	if (spare) {
		charge_counters(cpu, spare, bpf_ktime_get_ns());
		spare->switches++;
	}
	return true;
}

static __always_inline bool owner_differs(const struct thread_state *thread, __u32 uid,
					  __u64 cgroup_id)
{
	return (settings.by_user && uid != thread->uid) ||
	       (settings.by_cgroup && cgroup_id != thread->cgroup_id);
}

static __always_inline void set_owner(struct thread_state *thread, __u32 uid, __u64 cgroup_id)
{
	thread->epoch += owner_differs(thread, uid, cgroup_id);
	thread->uid = uid;
	thread->cgroup_id = cgroup_id;
}

static __always_inline int end_interval(struct cpu_state *cpu, __u8 next_interval)
{
	int result = cpu->trouble;

	shared.ring_head = cpu->ring_head;
	shared.flushed_ns = bpf_ktime_get_ns();
	cpu->trouble = 0;
	cpu->interval = next_interval;
	return result;
}

#endif
