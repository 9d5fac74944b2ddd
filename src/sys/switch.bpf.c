/*
 * Charges each CPU's counters to the thread that leaves it. Only helper calls touch the kernel's
 * data, so this needs no BTF and runs on any kernel from 5.10.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "sys/slice.h"

#define CLONE_THREAD 0x10000

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct slice_settings settings = { 0 };

struct cpu_state {
	__u64 last_ns;	/* 0 until it is started */
	__u16 interval; /* odd ones fill one table, even ones the other */
	__u16 overflowed;
	volatile __u16 busy;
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
MAP(pmtop_even, BPF_MAP_TYPE_HASH, sizeof(struct slice_key), 1);
MAP(pmtop_odd, BPF_MAP_TYPE_HASH, sizeof(struct slice_key), 1);
MAP(pmtop_cgroup, BPF_MAP_TYPE_CGROUP_ARRAY, sizeof(__u32), sizeof(__u32));
/* Entry 0 stays blank; then two for each CPU take what the tables have no room for. */
MAP(pmtop_spare, BPF_MAP_TYPE_ARRAY, sizeof(__u32), 1);
/* By the address of the task, which is all that the fork hook can know of the child. */
MAP(pmtop_lineage, BPF_MAP_TYPE_HASH, sizeof(__u64), sizeof(struct slice_lineage));

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&pmtop_cpus, &zero);
}

static __always_inline struct slice_lineage *own_lineage(void)
{
	__u64 task = bpf_get_current_task();

	return bpf_map_lookup_elem(&pmtop_lineage, &task);
}

static __always_inline struct bpf_pidns_info own_ids(void)
{
	__u64 ids = bpf_get_current_pid_tgid();
	struct bpf_pidns_info info = { .pid = (__u32)ids, .tgid = ids >> 32 };

	if (ids && settings.namespace_inode &&
	    bpf_get_ns_current_pid_tgid(settings.namespace_device, settings.namespace_inode, &info,
					sizeof(info)))
		info.pid = info.tgid = -1;
	return info;
}

static __always_inline struct slice *add_slice(struct cpu_state *cpu, void *table,
					       const struct slice_key *key,
					       const struct slice_lineage *lineage)
{
	struct bpf_pidns_info ids = own_ids();
	__u32 index = 0;
	struct slice *slice = bpf_map_lookup_elem(&pmtop_spare, &index);

	if (!slice)
		return 0;
	bpf_map_update_elem(table, key, slice, BPF_NOEXIST);
	slice = bpf_map_lookup_elem(table, key);
	if (!slice) {
		cpu->overflowed = 1;
		index = 1 + 2 * key->cpu + (key->interval & 1);
		return bpf_map_lookup_elem(&pmtop_spare, &index);
	}
	slice->pid = ids.tgid;
	slice->tid = ids.pid;
	if (settings.by_cgroup)
		slice->in_cgroup = bpf_current_task_under_cgroup(&pmtop_cgroup, 0) == 1;
	if (lineage) {
		slice->process_born = lineage->process_born;
		if (lineage->flags & SLICE_EXITED) {
			slice->pid = lineage->pid;
			slice->tid = lineage->tid;
		}
	}
	return slice;
}

static __always_inline struct slice *own_slice(struct cpu_state *cpu, __u32 cpu_id)
{
	struct slice_key key = { .kernel_tid = (__u32)bpf_get_current_pid_tgid(),
				 .cpu = cpu_id,
				 .interval = cpu->interval };
	void *table = key.interval & 1 ? (void *)&pmtop_odd : (void *)&pmtop_even;
	const struct slice_lineage *lineage = key.kernel_tid ? own_lineage() : 0;
	struct slice *slice;

	if (lineage) {
		key.thread_born = lineage->thread_born;
		key.followed = lineage->flags & SLICE_FOLLOWED;
	}
	if (settings.by_cgroup)
		key.cgroup_id = bpf_get_current_cgroup_id();
	if (settings.by_user)
		key.uid = (__u32)bpf_get_current_uid_gid();
	slice = bpf_map_lookup_elem(table, &key);
	if (!slice)
		slice = add_slice(cpu, table, &key, lineage);
	if (slice && lineage)
		slice->flags = lineage->flags;
	return slice;
}

static __always_inline void charge(struct cpu_state *cpu, __u64 switches)
{
	__u32 cpu_id = bpf_get_smp_processor_id();
	struct slice *slice = own_slice(cpu, cpu_id);
	__u64 now_ns = bpf_ktime_get_ns();

	if (!slice)
		return;
	slice->on_ns += now_ns - cpu->last_ns;
	slice->switches += switches;
	slice->latest_ns = cpu->last_ns = now_ns;
	for (__u32 i = 0; i < SLICE_MAX_READS && i < settings.read_count; i++) {
		struct slice_counts *last = &cpu->last[i], *sum = &slice->reads[i];
		struct bpf_perf_event_value now;

		if (bpf_perf_event_read_value(&pmtop_counters, cpu_id * settings.read_count + i,
					      &now, sizeof(now)))
			continue;
		sum->count += now.counter - last->count;
		sum->enabled_ns += now.enabled - last->enabled_ns;
		sum->running_ns += now.running - last->running_ns;
		*last = (struct slice_counts){ now.counter, now.enabled, now.running };
	}
	bpf_get_current_comm(slice->comm, sizeof(slice->comm));
}

SEC("raw_tp/sched_switch")
int pmtop_switch(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu && cpu->last_ns && !cpu->busy)
		charge(cpu, 1);
	return 0;
}

/* Run on each CPU at the end of an interval, or a thread that never switches would be missed. */
SEC("raw_tp")
int pmtop_flush(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();
	int result;

	if (!cpu || cpu->busy)
		return SLICE_BUSY;
	charge(cpu, 0);
	result = cpu->overflowed ? SLICE_OVERFLOWED : SLICE_FLUSHED;
	cpu->overflowed = 0;
	cpu->interval = context->args[0];
	return result;
}

SEC("raw_tp/task_newtask")
int pmtop_fork(struct bpf_raw_tracepoint_args *context)
{
	const struct slice_lineage *parent = own_lineage();
	struct slice_lineage child = { .thread_born = bpf_ktime_get_ns() };
	__u64 task = context->args[0];

	if (!(context->args[1] & CLONE_THREAD))
		child.process_born = child.thread_born;
	else if (parent)
		child.process_born = parent->process_born;
	if (parent)
		child.flags = parent->flags & SLICE_FOLLOWED;
	bpf_map_update_elem(&pmtop_lineage, &task, &child, BPF_ANY);
	return 0;
}

static __always_inline void mark(__u32 flag)
{
	const struct slice_lineage *known = own_lineage();
	struct bpf_pidns_info ids = own_ids();
	struct slice_lineage lineage = { 0 };
	__u64 task = bpf_get_current_task();

	if (known)
		lineage = *known;
	lineage.flags |= flag;
	lineage.pid = ids.tgid;
	lineage.tid = ids.pid;
	bpf_map_update_elem(&pmtop_lineage, &task, &lineage, BPF_ANY);
}

SEC("raw_tp/sched_process_exec")
int pmtop_exec(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !cpu->last_ns || own_ids().tgid != settings.command_pid)
		return 0;
	/* What came before the exec was pmtop's doing. Interrupts are on, hence the flag. */
	cpu->busy = 1;
	charge(cpu, 0);
	mark(SLICE_FOLLOWED);
	cpu->busy = 0;
	return 0;
}

SEC("raw_tp/sched_process_exit")
int pmtop_exit(void *context)
{
	mark(SLICE_EXITED);
	return 0;
}

SEC("raw_tp/sched_process_free")
int pmtop_free(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];

	bpf_map_delete_elem(&pmtop_lineage, &task);
	return 0;
}
