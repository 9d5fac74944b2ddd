#include "collect/sampling/watch.h"

#include "base/alloc.h"
#include "sys/clock.h"

#define THREAD_TASK_RING_BYTES ((size_t)8 * 1024)

static int add_tracker(struct station *station, struct watch *watch, struct site site, bool urgent)
{
	struct tracker tracker;
	int result = station_open_tracker(station, site, watch->tasks, urgent, &tracker);

	if (result == 0)
		*ARRAY_PUSH(watch->trackers, watch->tracker_count) = tracker;
	return result;
}

static int add_tap(struct station *station, struct watch *watch, const struct recipe *recipe,
		   struct site site)
{
	struct tap *tap;
	int result =
		station_open_tap(station, recipe, watch->target.pid, site, watch->samples, &tap);

	if (result == 0)
		*ARRAY_PUSH(watch->taps, watch->tap_count) = tap;
	return result;
}

static int open_on_each_cpu(struct station *station, struct watch *watch, struct site site,
			    bool with_taps)
{
	cpuset_for_each(cpu, &station->present) {
		const struct recipe *recipe = station_recipe_for(station, cpu);
		int result;

		site.cpu = cpu;
		result = add_tracker(station, watch, site, !with_taps);
		if (result == 0 && with_taps && recipe && cpuset_has(&station->cpus, cpu))
			result = add_tap(station, watch, recipe, site);
		if (result < 0)
			return result;
	}
	return 0;
}

static int open_shadow(struct watch *watch, const struct recipe *recipe, struct site site)
{
	int result = sample_group_open(&watch->shadow, recipe, site);

	if (result < 0)
		watch->shadow.recipe = NULL;
	return result < 0 || site.from_exec ? result : perf_enable(watch->shadow.fds[0], true);
}

static int open_on_any_cpu(struct station *station, struct watch *watch, struct site site,
			   size_t ring_bytes)
{
	const struct recipes *recipes = &station->recipes;
	int result = inbox_add(&station->inbox, site.tid, -1, ring_bytes, false, &watch->samples);

	/* Only its hardware keeps a group to its own kind of core. */
	for (size_t i = 0; i < recipes->count && result == 0; i++)
		if (recipes->count == 1 || recipe_has_hardware(&recipes->items[i]))
			result = add_tap(station, watch, &recipes->items[i], site);
	return result;
}

static int open_events(struct station *station, struct watch *watch,
		       const struct watch_terms *terms)
{
	struct site alone = { watch->target.tid, -1, HEIRS_NONE, terms->from_exec };
	struct site with_heirs = { alone.tid, -1, watch->target.heirs, terms->from_exec };
	int result = 0;

	if (terms->following == FOLLOW_INHERIT)
		return open_on_each_cpu(station, watch, with_heirs, true);
	if (terms->following == FOLLOW_PARENTS) {
		result = inbox_add(&station->inbox, alone.tid, -1, THREAD_TASK_RING_BYTES, true,
				   &watch->tasks);
		if (result == 0)
			result = add_tracker(station, watch, alone, true);
	} else if (!terms->reported) {
		result = open_on_each_cpu(station, watch, with_heirs, false);
		if (result == 0 && terms->shadow)
			result = open_shadow(watch, &terms->shadow->recipe, with_heirs);
	}
	return result < 0 ? result : open_on_any_cpu(station, watch, alone, terms->ring_bytes);
}

int watch_open(struct station *station, const struct target *target,
	       const struct watch_terms *terms, struct watch **out)
{
	struct watch *watch = xcalloc(1, sizeof(*watch));
	int result;

	watch->target = *target;
	watch->opened_ns = clock_now_ns();
	result = open_events(station, watch, terms);
	if (result < 0)
		watch_close(station, watch);
	else
		*out = watch;
	return result;
}

void watch_close(struct station *station, struct watch *watch)
{
	for (size_t i = 0; i < watch->tap_count; i++)
		station_close_tap(station, watch->taps[i]);
	for (size_t i = 0; i < watch->tracker_count; i++)
		perf_close(watch->trackers[i].fd);
	if (watch->shadow.recipe)
		sample_group_close(&watch->shadow);
	inbox_remove(&station->inbox, watch->samples);
	inbox_remove(&station->inbox, watch->tasks);
	free(watch->taps);
	free(watch->trackers);
	free(watch);
}

bool watch_has_ended(const struct watch *watch)
{
	return ring_event_ended(watch->tracker_count ? watch->trackers[0].fd : watch->samples->fd);
}

void watch_read_shadow(struct watch *watch, struct shadow *shadow)
{
	struct counts now, increase;
	uint64_t lost;

	if (!watch->shadow.recipe || sample_group_read(&watch->shadow, &now, &lost) < 0)
		return;
	increase = counts_since(&now, &watch->shadow_total, watch->shadow.recipe->member_count);
	watch->shadow_total = now;
	counts_add(&shadow->counted, &increase, watch->shadow.recipe->member_count);
}

void watch_read(struct station *station, struct watch *watch, struct shadow *shadow)
{
	bool any_cpu = watch->samples;

	for (size_t i = 0; i < watch->tap_count; i++) {
		struct counts increase;

		if (station_read_tap(station, watch->taps[i], &increase) < 0)
			continue;
		if (shadow)
			shadow_add_tapped(shadow, station, watch->taps[i]->group.recipe, &increase,
					  i == 0);
		if (any_cpu && i == 0)
			station->due_ns += increase.enabled_ns;
	}
	/* A group bound to a CPU is enabled wherever its task runs; the tracker knows better. */
	for (size_t i = 0; i < watch->tracker_count && !any_cpu; i++) {
		int cpu = watch->trackers[i].cpu;
		const struct recipe *recipe = station_recipe_for(station, cpu);

		if (recipe && cpuset_has(&station->cpus, cpu))
			station->due_ns += station_read_tracker(&watch->trackers[i]);
	}
}

uint64_t watch_active_ns(const struct watch *watch)
{
	uint64_t latest_ns = watch->opened_ns;

	for (size_t i = 0; i < watch->tap_count; i++)
		if (watch->taps[i]->sampled_ns > latest_ns)
			latest_ns = watch->taps[i]->sampled_ns;
	return latest_ns;
}
