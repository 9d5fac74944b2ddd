#include "pmu/core_health.h"

#include <errno.h>

#include "base/text.h"
#include "pmu/probe.h"
#include "sys/clock.h"

/* How long a counter must stay at 0, while there is work to count, to be called dead. */
#define DEAD_AFTER_NS (2 * NS_PER_MS)

/* Each read makes the counter's CPU do some work, even if that CPU is otherwise idle. */
static bool stays_zero(int fd)
{
	uint64_t deadline_ns = clock_now_ns() + DEAD_AFTER_NS;
	struct perf_group_values values;
	bool late;

	perf_enable(fd, true);
	do {
		late = clock_now_ns() >= deadline_ns;
		if (perf_read_group(fd, &values) || values.values[0])
			return false;
	} while (!late);
	return values.running_ns > 0;
}

static void watch_event(struct pmus *pmus, const struct access *access, const char *name,
			bool *silent)
{
	struct resolved resolved;

	resolve_event(pmus, name, &resolved, NULL);
	for (size_t i = 0; i < resolved.target_count; i++) {
		struct target *target = &resolved.targets[i];
		struct cpuset cpus;
		int fd, cpu;

		pmu_read_cpus(target->pmu, &cpus);
		if (access_fit(access, target).state || !cpuset_count(&cpus))
			continue;
		cpu = access->cpus.state ? PROBE_OWN_TASK : probe_pick_cpu(&cpus, NULL);
		fd = probe_open(&target->encoding, cpu);
		if (fd == -EOPNOTSUPP || fd == -EBUSY) {
			target->encoding.flags |= ENCODING_EXCLUDE_GUEST;
			fd = probe_open(&target->encoding, cpu);
			pmus->health.must_exclude_guest |= fd >= 0;
		}
		if (fd < 0)
			continue;
		pmus->health.opens = true;
		*silent |= stays_zero(fd);
		perf_close(fd);
	}
	resolved_free(&resolved);
}

const struct core_health *probe_core(struct pmus *pmus, const struct access *access)
{
	struct core_health *health = &pmus->health;

	if (health->known)
		return health;
	health->known = true;
	if (access->tasks.state) {
		health->opens = pmus_lists_core(pmus);
		return health;
	}
	watch_event(pmus, access, "cycles", &health->no_cycles);
	if (!health->no_cycles)
		watch_event(pmus, access, "instructions", &health->no_instructions);
	return health;
}

bool pmus_have_core(struct pmus *pmus)
{
	if (!pmus->health.known) {
		struct access access;

		access_probe(&access);
		probe_core(pmus, &access);
	}
	return pmus->health.opens && !pmus->health.no_cycles;
}
