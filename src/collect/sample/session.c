#include "collect/sample/session.h"

#include <errno.h>

#include "base/alloc.h"
#include "collect/count/group.h"
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sys/clock.h"
#include "sys/fs.h"

/* Together they stay within what any user may lock for each CPU. */
#define CPU_SAMPLE_RING_BYTES ((size_t)256 * 1024)
#define CPU_TASK_RING_BYTES ((size_t)128 * 1024)
/* An event that leads with a period can fire far more often than a frequency allows. */
#define CPU_FAST_RING_BYTES ((size_t)2048 * 1024)
/* A sample with a stack takes 64 KiB, however shallow the stack. */
#define CPU_STACK_RING_BYTES ((size_t)8192 * 1024)
#define ALL_RINGS_BYTES ((size_t)64 << 20)
/* At most this fraction of an interval is left to the next one's samples. */
#define OVERDUE_DIVISOR 10

const struct group_plan *session_group_plan_for(const struct session *session, int cpu)
{
	for (size_t i = 0; i < session->group_plans.count; i++)
		if (cpuset_has(&session->group_plans.items[i].cpus, cpu))
			return &session->group_plans.items[i];
	return NULL;
}

/* The rings belong to pmtop itself, and so outlast every task that writes to them. */
static int make_cpu_ring(struct session *session, int cpu, struct sample_ring **buffer, size_t size,
			 bool urgent)
{
	return *buffer ? 0 : ring_set_add(&session->ring_set, 0, cpu, size, urgent, buffer);
}

void session_size_rings(struct session *session)
{
	size_t cpus = (size_t)MAX(cpuset_count(&session->present), 1),
	       most = ALL_RINGS_BYTES / cpus;
	bool fast = session->request.period || session->request.frequency_hz > 8000;
	size_t bytes = session->request.stacks ? CPU_STACK_RING_BYTES
		       : fast		       ? CPU_FAST_RING_BYTES
					       : CPU_SAMPLE_RING_BYTES;
	struct rlimit limit = { RLIM_INFINITY };
	int64_t free_kib = 0;

	if (geteuid() != 0 && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	    limit.rlim_cur != RLIM_INFINITY) {
		fs_read_i64(FS_PROC, &free_kib, "sys/kernel/perf_event_mlock_kb");
		most = MIN(most, limit.rlim_cur / cpus + (size_t)free_kib * 1024);
		most -= MIN(most, CPU_TASK_RING_BYTES + 2 * (size_t)getpagesize());
	}
	while (bytes > most && bytes > CPU_SAMPLE_RING_BYTES)
		bytes /= 2;
	session->sample_ring_bytes = bytes;
}

int session_redirect(struct session *session, int cpu, int fd)
{
	struct sample_ring **ring = &session->rings[cpu].samples;
	int result = make_cpu_ring(session, cpu, ring, session->sample_ring_bytes, false);

	return result ? result : perf_redirect(fd, (*ring)->fd);
}

static int start(int fd, struct event_target target)
{
	return target.from_exec ? 0 : perf_enable(fd, true);
}

static int connect_evlist(struct session *session, struct evlist *evlist,
			  struct event_target target, const struct sample_ring *buffer)
{
	const struct group_plan *group_plan = evlist->group.group_plan;
	int result = 0;

	for (size_t i = 0; !result && i < group_plan->member_count; i++) {
		int fd = evlist->group.fds[i];

		if ((int)i != group_plan->sampler && !group_plan->members[i].self_sampled)
			continue;
		result = buffer ? perf_redirect(fd, buffer->fd)
				: session_redirect(session, target.cpu, fd);
		if (result == 0)
			result = perf_event_id(fd, &evlist->events[i].id);
		/* On a tracepoint the program would be of the wrong type, and is refused. */
		if (session->records.python.probe)
			python_probe_attach(session->records.python.probe, fd);
	}
	return result < 0 ? result : start(evlist->group.fds[0], target);
}

int session_open_evlist(struct session *session, const struct group_plan *group_plan, int pid,
			struct event_target target, struct sample_ring *buffer, struct evlist **out)
{
	struct evlist evlist = { .pid = pid, .tid = target.tid, .cpu = target.cpu };
	int result = sample_group_open(&evlist.group, group_plan, target);

	if (result < 0)
		return result;
	evlist.events = xcalloc(group_plan->member_count, sizeof(*evlist.events));
	result = connect_evlist(session, &evlist, target, buffer);
	if (result < 0) {
		sample_group_close(&evlist.group);
		free(evlist.events);
		return result;
	}
	evlist.inherited = target.inherit != SAMPLE_INHERIT_NONE;
	*out = memcpy(xcalloc(1, sizeof(evlist)), &evlist, sizeof(evlist));
	records_add_evlist(&session->records, *out);
	return 0;
}

void session_close_evlist(struct session *session, struct evlist *evlist)
{
	records_remove_evlist(&session->records, evlist);
	sample_group_close(&evlist->group);
	free(evlist->events);
	free(evlist);
}

int session_read_evlist(struct session *session, struct evlist *evlist, struct counts *increase)
{
	struct counts now;
	uint64_t lost;
	int result = sample_group_read(&evlist->group, &now, &lost);

	if (result < 0)
		return result;
	*increase = counts_since(&now, &evlist->total, evlist->group.group_plan->member_count);
	counts_add(&evlist->total, increase, evlist->group.group_plan->member_count);
	evlist->read_ns = clock_now_ns();
	session->running_ns += increase->running_ns;
	session->lost += lost - evlist->lost;
	evlist->lost = lost;
	return 0;
}

void session_flush_unsampled(struct session *session, struct evlist *evlist)
{
	if (evlist->total.running_ns >
	    evlist->charged.running_ns + (evlist->read_ns - session->began_ns) / OVERDUE_DIVISOR)
		records_flush_unsampled(&session->records, evlist, false);
}

int session_open_sideband(struct session *session, struct event_target target,
			  struct sample_ring *buffer, bool urgent, struct sideband *sideband)
{
	int fd, result;

	if (!buffer) {
		struct sample_ring **ring = &session->rings[target.cpu].tasks;

		result = make_cpu_ring(session, target.cpu, ring, CPU_TASK_RING_BYTES, urgent);
		if (result < 0)
			return result;
		buffer = *ring;
	}
	buffer->tracking = true;
	fd = sideband_event_open(target);
	if (fd < 0)
		return fd;
	result = perf_redirect(fd, buffer->fd);
	if (result == 0)
		result = start(fd, target);
	if (result < 0)
		perf_close(fd);
	else
		*sideband = (struct sideband){ fd, target.cpu };
	return result;
}

uint64_t session_read_sideband(struct sideband *sideband)
{
	struct perf_group_values values;
	uint64_t before_ns = sideband->running_ns;

	if (perf_read_group(sideband->fd, &values) == 0 && values.running_ns > before_ns)
		sideband->running_ns = values.running_ns;
	return sideband->running_ns - before_ns;
}

bool session_drain(struct session *session, uint64_t deadline_ns)
{
	return ring_set_drain(&session->ring_set, deadline_ns, records_take_record,
			      &session->records);
}

struct reading session_failure(int error)
{
	if (error == -ENOMEM)
		return reading_missing(VALUE_NOT_COUNTED, "out of locked memory: raise ulimit -l");
	if (error == -EUSERS)
		return reading_missing(VALUE_NOT_COUNTED, "the busiest only; choose fewer tasks");
	return group_failure(error);
}
