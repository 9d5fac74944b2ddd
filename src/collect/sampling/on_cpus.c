#include "collect/sampling/on_cpus.h"

#include <errno.h>

#include "base/alloc.h"
#include "collect/cpu_times.h"
#include "sys/clock.h"
#include "sys/fs.h"

/* /proc/stat moves in ticks, so one interval's excess is taken from the next, up to this. */
#define MAX_CARRY_NS (20 * (int64_t)NS_PER_MS)

struct cpu_post {
	struct tracker tracker; /* on every CPU, since a task may map its code on any */
	struct tap *tap;
	int64_t carry_ns;
	bool open;
	int error;
};

struct on_cpus {
	struct station *station;
	struct cpu_post *posts; /* by CPU id */
	struct cpu_times times;
};

static int open_post(struct station *station, struct cpu_post *post, int cpu)
{
	const struct recipe *recipe = station_recipe_for(station, cpu);
	struct site site = { .tid = -1, .cpu = cpu };
	int result = station_open_tracker(station, site, NULL, false, &post->tracker);

	if (result == 0 && recipe && cpuset_has(&station->cpus, cpu)) {
		result = station_open_tap(station, recipe, ROW_PID_UNATTRIBUTED, site, NULL,
					  &post->tap);
		if (result < 0)
			perf_close(post->tracker.fd);
	}
	post->open = result == 0;
	return result;
}

static void close_post(struct station *station, struct cpu_post *post)
{
	if (post->tap)
		station_close_tap(station, post->tap);
	if (post->open)
		perf_close(post->tracker.fd);
	*post = (struct cpu_post){ 0 };
}

/* Returns 0 if any CPU is being sampled. */
static int open_online(struct on_cpus *on_cpus)
{
	struct station *station = on_cpus->station;
	struct cpuset online = station->present;
	int result = -ENODEV;

	fs_read_cpuset(FS_SYS, &online, "devices/system/cpu/online");
	cpuset_intersect(&online, &station->present);
	cpuset_for_each(cpu, &online) {
		struct cpu_post *post = &on_cpus->posts[cpu];

		if (!post->open)
			post->error = open_post(station, post, cpu);
		if (post->tap)
			result = 0;
		else if (result < 0 && post->error < 0)
			result = post->error;
	}
	return result;
}

int on_cpus_open(struct station *station, struct on_cpus **out)
{
	struct on_cpus *on_cpus = *out = xcalloc(1, sizeof(*on_cpus));

	on_cpus->station = station;
	on_cpus->posts = xcalloc(station->cpu_limit, sizeof(*on_cpus->posts));
	cpu_times_read(&on_cpus->times);
	return open_online(on_cpus);
}

void on_cpus_close(struct on_cpus *on_cpus)
{
	for (int cpu = 0; cpu < on_cpus->station->cpu_limit; cpu++)
		close_post(on_cpus->station, &on_cpus->posts[cpu]);
	cpu_times_free(&on_cpus->times);
	free(on_cpus->posts);
	free(on_cpus);
}

/* False when the CPU has been offline, which stops its events for good. */
static bool read_post(struct station *station, struct cpu_post *post)
{
	struct counts increase = { 0 };

	if (!post->tap)
		return station_read_tracker(&post->tracker) > 0;
	station_read_tap(station, post->tap, &increase);
	station->due_ns += increase.enabled_ns;
	return increase.enabled_ns > 0;
}

static uint64_t busy_by_proc(const struct on_cpus *on_cpus, int cpu, uint64_t span_ns)
{
	struct plan_counter counter = { .builtin = BUILTIN_OS_CPU_NS };
	struct plan plan = { .counters = &counter, .counter_count = 1 };
	struct reading reading = { 0 };
	struct snapshot_row row = { .key.cpu = cpu, .span_ns = span_ns, .readings = &reading };

	cpu_times_fill(&on_cpus->times, &plan, &row);
	return reading.count;
}

/* Samples do not say how much of a span with a task switch in it was idle; /proc/stat does. */
static void charge_busy_time(struct on_cpus *on_cpus, struct cpu_post *post)
{
	static const struct counts nothing;
	struct tap *tap = post->tap;
	struct account account = { tap->group.recipe, .pid = tap->pid, .tid = -1, .cpu = tap->cpu };
	int64_t owed_ns = post->carry_ns - (int64_t)tap->busy_ns +
			  (int64_t)busy_by_proc(on_cpus, tap->cpu, tap->charged_ns);
	int64_t paid_ns = owed_ns < 0 ? 0 : owed_ns;

	if (paid_ns > (int64_t)tap->mixed_ns)
		paid_ns = tap->mixed_ns;
	if (paid_ns > 0)
		ledger_charge_remainder(&on_cpus->station->ledger, account, &nothing, paid_ns);
	post->carry_ns = owed_ns > 0 ? 0 : owed_ns < -MAX_CARRY_NS ? -MAX_CARRY_NS : owed_ns;
	tap->busy_ns = tap->mixed_ns = tap->charged_ns = 0;
}

void on_cpus_read(struct on_cpus *on_cpus, struct snapshot *snapshot)
{
	struct station *station = on_cpus->station;
	struct cpuset stopped = { 0 };
	int failed = 0, error = 0;

	cpuset_for_each(cpu, &station->present)
		if (on_cpus->posts[cpu].open && !read_post(station, &on_cpus->posts[cpu]))
			cpuset_add(&stopped, cpu);
	cpu_times_read(&on_cpus->times);
	station_drain(station, CLOCK_NEVER);
	cpuset_for_each(cpu, &station->present) {
		struct cpu_post *post = &on_cpus->posts[cpu];
		struct tap *tap = post->tap;

		if (post->error < 0 && post->error != -ENODEV) {
			failed++;
			error = post->error;
		}
		if (tap) {
			int switches = tap->group.recipe->switches;

			/* The next sample could not claim it either, and may be long in coming. */
			if (tap->total.values[switches] > tap->charged.values[switches])
				ledger_settle(&station->ledger, tap, false);
			station_settle_overdue(station, tap);
			charge_busy_time(on_cpus, post);
		}
		if (cpuset_has(&stopped, cpu))
			close_post(station, post);
	}
	if (failed)
		snapshot_add_note(snapshot, PANE_FUNCTION, "%d CPUs are not sampled: %s", failed,
				  station_failure(error).reason);
	open_online(on_cpus);
}
