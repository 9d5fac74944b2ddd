/* Runs at each sample. Python's frames are on the heap, so a copy of the stack lacks them. */

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "sys/python_walk.h"

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct {
	__u64 device, inode;
} namespace = { 0 };

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __s32);
	__type(value, struct python_thread);
} pmtop_pythons SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_frames);
} pmtop_walk SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} pmtop_frames SEC(".maps");

static __always_inline __u64 read_word(const void *context, __u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address); /* NOLINT(*-int-to-ptr) */
	return word;
}

SEC("perf_event")
int pmtop_python(void *context)
{
	struct bpf_pidns_info ids = { .pid = (__u32)bpf_get_current_pid_tgid() };
	const struct python_thread *thread;
	struct python_frames *out;
	__u32 zero = 0;
	__u64 count;

	if (namespace.inode)
		bpf_get_ns_current_pid_tgid(namespace.device, namespace.inode, &ids, sizeof(ids));
	thread = bpf_map_lookup_elem(&pmtop_pythons, &ids.pid);
	out = thread ? bpf_map_lookup_elem(&pmtop_walk, &zero) : 0;
	if (!out)
		return 1;
	out->time_ns = bpf_ktime_get_ns();
	out->tid = (__s32)ids.pid;
	if (!python_walk(thread, out, read_word, 0))
		return 1;
	count = *(volatile __u16 *)&out->count;
	if (count <= PYTHON_MAX_FRAMES)
		bpf_ringbuf_output(&pmtop_frames, out,
				   __builtin_offsetof(struct python_frames, frames) +
					   count * sizeof(out->frames[0]),
				   BPF_RB_NO_WAKEUP);
	/* Anything but 0 lets the sample itself be written. */
	return 1;
}
