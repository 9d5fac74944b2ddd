#ifndef PMTOP_COLLECT_SAMPLE_EVENTS_H
#define PMTOP_COLLECT_SAMPLE_EVENTS_H

#include "collect/sample/call_tree.h"
#include "collect/sample/group_plan.h"

/* Who else is counted by an event that is opened on a thread. */
enum sample_inherit {
	SAMPLE_INHERIT_NONE,
	SAMPLE_INHERIT_THREADS,
	SAMPLE_INHERIT_ALL,
};

/* Where an event is opened. */
struct event_target {
	int tid; /* -1 for a whole CPU or else PERF_CGROUP(), 0 for pmtop itself */
	int cpu; /* -1 for any */
	enum sample_inherit inherit;
	bool from_exec;
};

/* What a group has counted. */
struct counts {
	uint64_t enabled_ns, running_ns;
	uint64_t values[GROUP_PLAN_MAX_MEMBERS];
};

/* An open group plan. */
struct sample_group {
	const struct group_plan *group_plan;
	int fds[GROUP_PLAN_MAX_MEMBERS];
};

/* The start of a sample. The members' values follow. */
struct sample_record {
	struct perf_event_header header;
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time_ns;
	uint64_t id;	    /* of the event that was opened */
	uint64_t stream_id; /* of the thread's own copy of it */
	uint32_t cpu, reserved;
	uint64_t member_count, enabled_ns, running_ns;
	uint64_t values[];
};

/* The end of every other record. */
struct record_trailer {
	int32_t pid, tid;
	uint64_t time_ns;
	uint64_t id, stream_id;
	uint32_t cpu, reserved;
};

/* Leaves the group stopped, unless an exec starts it. */
int sample_group_open(struct sample_group *group, const struct group_plan *group_plan,
		      struct event_target target);
void sample_group_close(struct sample_group *group);

/* `lost` receives how many samples found their ring full, where the kernel says. */
int sample_group_read(const struct sample_group *group, struct counts *counts, uint64_t *lost);

/* False if the sample does not hold the group plan's members. */
bool sample_parse(const struct group_plan *group_plan, const struct sample_record *sample,
		  struct counts *counts);

/*
 * The stack that a sample of the group plan carries. With NULL it is a sample of wait_event_open(),
 * and `raw` gets what BPF added. Borrows from the sample.
 */
bool sample_parse_stack(const struct group_plan *group_plan, const struct sample_record *sample,
			struct stack_sample *stack, void *raw, size_t raw_size);

/* Opens the event through which BPF takes a CPU's off-CPU samples. */
int wait_event_open(int cpu);
/* Opens a stopped event that reports forks, execs, names, mappings and exits. */
int sideband_event_open(struct event_target target);

/* Opens an event that does nothing but own a ring, and wakes its reader at this many bytes. */
int ring_event_open(struct event_target target, size_t watermark);

/* These two touch only the members that there are, which are few of those that there can be. */
void counts_copy(struct counts *to, const struct counts *from, size_t member_count);
void counts_subtract(struct counts *counts, const struct counts *part, size_t member_count);
/* a - b, and 0 where that would be negative. */
struct counts counts_since(const struct counts *a, const struct counts *b, size_t member_count);
void counts_add(struct counts *sum, const struct counts *part, size_t member_count);

#endif
