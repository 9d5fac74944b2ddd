#include "collect/sampling/station.h"

#include <errno.h>

#include "base/alloc.h"
#include "collect/group.h"
#include "sys/clock.h"

/* Together they stay within what any user may lock for each CPU. */
#define CPU_SAMPLE_RING_BYTES ((size_t)256 * 1024)
#define CPU_TASK_RING_BYTES ((size_t)128 * 1024)
/* An event that leads with a period can fire far more often than a frequency allows. */
#define CPU_FAST_RING_BYTES ((size_t)2048 * 1024)
#define MAX_FAST_RINGS 32
/* At most this fraction of an interval is left to the next one's samples. */
#define OVERDUE_DIVISOR 10

const struct recipe *station_recipe_for(const struct station *station, int cpu)
{
	for (size_t i = 0; i < station->recipes.count; i++)
		if (cpuset_has(&station->recipes.items[i].cpus, cpu))
			return &station->recipes.items[i];
	return NULL;
}

/* The rings belong to pmtop itself, and so outlast every task that writes to them. */
static int make_cpu_ring(struct station *station, int cpu, struct mailbox **box, size_t size,
			 bool urgent)
{
	return *box ? 0 : inbox_add(&station->inbox, 0, cpu, size, urgent, box);
}

static size_t sample_ring_bytes(const struct station *station)
{
	bool fast = station->wants.period || station->wants.frequency_hz > 8000;

	return fast && station->plan->cpus.state == VALUE_EXACT &&
			       cpuset_count(&station->cpus) <= MAX_FAST_RINGS
		       ? CPU_FAST_RING_BYTES
		       : CPU_SAMPLE_RING_BYTES;
}

static int start(int fd, struct site site)
{
	return site.from_exec ? 0 : perf_enable(fd, true);
}

static int connect_tap(struct tap *tap, struct site site, const struct mailbox *box)
{
	int fd = tap->group.fds[tap->group.recipe->sampler];
	int result = ring_redirect(fd, box->fd);

	if (result == 0)
		result = ring_event_id(fd, &tap->id);
	return result < 0 ? result : start(tap->group.fds[0], site);
}

int station_open_tap(struct station *station, const struct recipe *recipe, int pid,
		     struct site site, struct mailbox *box, struct tap **out)
{
	struct tap tap = { .pid = pid, .tid = site.tid, .cpu = site.cpu };
	int result;

	if (!box) {
		struct mailbox **ring = &station->rings[site.cpu].samples;

		result = make_cpu_ring(station, site.cpu, ring, sample_ring_bytes(station), false);
		if (result < 0)
			return result;
		box = *ring;
	}
	result = sample_group_open(&tap.group, recipe, site);
	if (result < 0)
		return result;
	result = connect_tap(&tap, site, box);
	if (result < 0) {
		sample_group_close(&tap.group);
		return result;
	}
	tap.inherited = site.heirs != HEIRS_NONE;
	*out = memcpy(xcalloc(1, sizeof(tap)), &tap, sizeof(tap));
	ledger_add_tap(&station->ledger, *out);
	return 0;
}

void station_close_tap(struct station *station, struct tap *tap)
{
	ledger_remove_tap(&station->ledger, tap);
	sample_group_close(&tap->group);
	free(tap);
}

int station_read_tap(struct station *station, struct tap *tap, struct counts *increase)
{
	struct counts now;
	uint64_t lost;
	int result = sample_group_read(&tap->group, &now, &lost);

	if (result < 0)
		return result;
	*increase = counts_since(&now, &tap->total, tap->group.recipe->member_count);
	counts_add(&tap->total, increase, tap->group.recipe->member_count);
	tap->read_ns = clock_now_ns();
	station->running_ns += increase->running_ns;
	station->lost += lost - tap->lost;
	tap->lost = lost;
	return 0;
}

void station_settle_overdue(struct station *station, struct tap *tap)
{
	if (tap->total.running_ns >
	    tap->charged.running_ns + (tap->read_ns - station->began_ns) / OVERDUE_DIVISOR)
		ledger_settle(&station->ledger, tap, false);
}

int station_open_tracker(struct station *station, struct site site, struct mailbox *box,
			 bool urgent, struct tracker *tracker)
{
	int fd, result;

	if (!box) {
		struct mailbox **ring = &station->rings[site.cpu].tasks;

		result = make_cpu_ring(station, site.cpu, ring, CPU_TASK_RING_BYTES, urgent);
		if (result < 0)
			return result;
		box = *ring;
	}
	box->tracking = true;
	fd = tracker_event_open(site);
	if (fd < 0)
		return fd;
	result = ring_redirect(fd, box->fd);
	if (result == 0)
		result = start(fd, site);
	if (result < 0)
		perf_close(fd);
	else
		*tracker = (struct tracker){ fd, site.cpu };
	return result;
}

uint64_t station_read_tracker(struct tracker *tracker)
{
	struct perf_group_values values;
	uint64_t before_ns = tracker->running_ns;

	if (perf_read_group(tracker->fd, &values) == 0 && values.running_ns > before_ns)
		tracker->running_ns = values.running_ns;
	return tracker->running_ns - before_ns;
}

bool station_drain(struct station *station, uint64_t deadline_ns)
{
	return inbox_drain(&station->inbox, deadline_ns, ledger_take_record, &station->ledger);
}

struct reading station_failure(int error)
{
	if (error == -ENOMEM)
		return reading_missing(VALUE_NOT_COUNTED, "out of locked memory: raise ulimit -l");
	if (error == -EUSERS)
		return reading_missing(VALUE_NOT_COUNTED, "the busiest only; choose fewer tasks");
	return group_failure(error);
}
