#ifndef PMTOP_COLLECT_SAMPLE_THREAD_SAMPLER_H
#define PMTOP_COLLECT_SAMPLE_THREAD_SAMPLER_H

#include "collect/sample/counting_group.h"
#include "collect/sample/targets.h"

/*
 * How new threads and children come to be sampled. An inherited event has to be opened on each CPU,
 * so the better ways cost more descriptors.
 */
enum following {
	FOLLOW_INHERIT, /* the kernel copies the groups: Linux 6.12 and later */
	FOLLOW_REPORTS, /* it copies only a sideband event, and pmtop attaches to each task reported
			 */
	FOLLOW_PARENTS, /* nothing is copied: each thread reports the tasks that it starts */
};

/* How one thread is to be watched. */
struct thread_sampler_terms {
	enum following following;
	bool reported; /* a sideband event that it has inherited covers it */
	bool from_exec;
	size_t ring_bytes;
	const struct counting_group
		*counting_group; /* opened beside the inherited sideband event; may be NULL */
};

/* The events that are open on one thread. */
struct thread_sampler {
	struct target target;
	struct evlist **evlists;
	size_t evlist_count;
	struct sideband *sidebands;
	size_t sideband_count;
	struct sample_ring *samples, *tasks; /* its own rings, unless it uses the CPUs' */
	struct sample_group counting_group;  /* open if it has a group plan */
	struct counts counting_group_total;
	uint64_t opened_ns;
	bool saw_exit; /* of its thread or a task that inherited it, since it was last flushed */
	bool ended;    /* nothing is left that it could count */
	UT_hash_handle hh;
};

int thread_sampler_open(struct session *session, const struct target *target,
			const struct thread_sampler_terms *terms, struct thread_sampler **out);
void thread_sampler_close(struct session *session, struct thread_sampler *thread_sampler);

bool thread_sampler_has_ended(const struct thread_sampler *thread_sampler);

/* `counting_group` is that of its terms. */
void thread_sampler_read_counting_group(struct thread_sampler *thread_sampler,
					struct counting_group *counting_group);
void thread_sampler_read(struct session *session, struct thread_sampler *thread_sampler,
			 struct counting_group *counting_group);

/* When it was last sampled, or else opened. */
uint64_t thread_sampler_active_ns(const struct thread_sampler *thread_sampler);

#endif
