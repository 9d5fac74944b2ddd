#include "pmu/pmu.h"

#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

struct pmus *pmus_discover(void)
{
	return xcalloc(1, sizeof(struct pmus));
}

void pmus_free(struct pmus *pmus)
{
	if (!pmus)
		return;
	for (size_t i = 0; i < pmus->count; i++)
		fs_names_free(&pmus->all[i].aliases);
	free(pmus->all);
	free(pmus);
}

static enum pmu_class classify(const char *name)
{
	/* Devices whose drivers have not always published a cpumask. */
	static const char *const devices[] = { "i915", "xe_", "amdgpu", "uncore_" };

	if (strcmp(name, "cpu") == 0 || fs_exists(FS_SYS, PMU_FOLDER "/%s/cpus", name))
		return PMU_CORE;
	if (fs_exists(FS_SYS, PMU_FOLDER "/%s/cpumask", name))
		return PMU_DEVICE;
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		if (text_starts_with(name, devices[i]))
			return PMU_DEVICE;
	return PMU_SOFTWARE;
}

/* An instance's number is decimal, or an address of three or more hex digits. */
static const char *family_of(const char *name)
{
	const char *mark = strrchr(name, '_');
	size_t length = mark ? strlen(mark + 1) : 0;

	if (length && (strspn(mark + 1, "0123456789") == length ||
		       (length >= 3 && strspn(mark + 1, "0123456789abcdef") == length)))
		return text_internf("%.*s", (int)(mark - name), name);
	return text_intern(name);
}

static void add(struct pmus *pmus, const char *name, uint32_t type, enum pmu_class class,
		bool listed)
{
	struct pmu *pmu = ARRAY_PUSH(pmus->all, pmus->count);

	pmu->name = text_intern(name);
	pmu->family = class == PMU_DEVICE ? family_of(name) : pmu->name;
	pmu->type = type;
	pmu->class = class;
	pmu->listed = listed;
	pmus->core_count += class == PMU_CORE;
}

static void add_unless_listed(struct pmus *pmus, const char *name, uint32_t type)
{
	for (size_t i = 0; i < pmus->count; i++)
		if (strcmp(pmus->all[i].name, name) == 0)
			return;
	add(pmus, name, type, PMU_SOFTWARE, false);
}

void pmus_load(struct pmus *pmus)
{
	struct fs_names folders;

	if (pmus->count)
		return;
	folders = fs_list(FS_SYS, PMU_FOLDER);
	for (size_t i = 0; i < folders.count; i++) {
		const char *name = folders.names[i];
		int64_t type;

		if (fs_read_i64(FS_SYS, &type, PMU_FOLDER "/%s/type", name) == 0 && type >= 0 &&
		    type <= INT32_MAX)
			add(pmus, name, (uint32_t)type, classify(name), true);
	}
	fs_names_free(&folders);
	if (!pmus->core_count)
		add(pmus, "cpu", PERF_TYPE_RAW, PMU_CORE, false);
	add_unless_listed(pmus, "software", PERF_TYPE_SOFTWARE);
	add_unless_listed(pmus, "tracepoint", PERF_TYPE_TRACEPOINT);
}

struct pmu *pmus_find_type(struct pmus *pmus, uint32_t type)
{
	const char *name = type == PERF_TYPE_SOFTWARE	  ? "software"
			   : type == PERF_TYPE_TRACEPOINT ? "tracepoint"
							  : NULL;

	pmus_load(pmus);
	for (size_t i = 0; i < pmus->count; i++)
		if (name ? strcmp(pmus->all[i].name, name) == 0 : pmus->all[i].type == type)
			return &pmus->all[i];
	return NULL;
}

bool pmus_lists_core(struct pmus *pmus)
{
	pmus_load(pmus);
	for (size_t i = 0; i < pmus->count; i++)
		if (pmus->all[i].class == PMU_CORE && pmus->all[i].listed)
			return true;
	return false;
}

bool pmu_is_hybrid(const struct pmus *pmus, const struct pmu *pmu)
{
	return pmu->class == PMU_CORE && pmus->core_count > 1;
}

/* lxcfs lists as many CPUs as a quota is worth, yet tasks run on all that their cpuset has. */
static void add_usable_cpus(struct cpuset *cpus)
{
	static struct statfs mount;
	struct cpuset own, all;

	if (!fs_root_is_default(FS_SYS) ||
	    (!mount.f_type && statfs("/sys/devices/system/cpu/online", &mount)) ||
	    mount.f_type == SYSFS_MAGIC || sched_getaffinity(0, sizeof(own), (void *)&own))
		return;
	memset(&all, 0xff, sizeof(all));
	if (!sched_setaffinity(0, sizeof(all), (void *)&all) &&
	    !sched_getaffinity(0, sizeof(all), (void *)&all))
		cpuset_for_each(cpu, &all)
			cpuset_add(cpus, cpu);
	sched_setaffinity(0, sizeof(own), (void *)&own);
}

void pmu_read_online_cpus(struct cpuset *cpus)
{
	long count;

	if (!cpuset_parse(fs_read_kept(FS_KEPT_ONLINE_CPUS), cpus, NULL) && cpuset_count(cpus)) {
		add_usable_cpus(cpus);
		return;
	}
	*cpus = (struct cpuset){ 0 };
	count = sysconf(_SC_NPROCESSORS_ONLN);
	for (int cpu = 0; cpu < count && cpu < CPUSET_MAX; cpu++)
		cpuset_add(cpus, cpu);
}

void pmu_read_cpus(const struct pmu *pmu, struct cpuset *cpus)
{
	const char *file = pmu->class == PMU_DEVICE ? "cpumask" : "cpus";

	if (fs_read_cpuset(FS_SYS, cpus, PMU_FOLDER "/%s/%s", pmu->name, file) == 0)
		return;
	pmu_read_online_cpus(cpus);
	if (pmu->class == PMU_DEVICE) {
		int first = cpuset_next(cpus, -1);

		*cpus = (struct cpuset){ 0 };
		cpuset_add(cpus, first < 0 ? 0 : first);
	}
}

const struct fs_names *pmu_aliases(struct pmu *pmu)
{
	static const char *const attributes[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	size_t kept = 0;

	if (pmu->aliases_read)
		return &pmu->aliases;
	pmu->aliases = fs_list(FS_SYS, PMU_FOLDER "/%s/events", pmu->name);
	pmu->aliases_read = true;
	for (size_t i = 0; i < pmu->aliases.count; i++) {
		char *name = pmu->aliases.names[i];
		bool attribute = false;

		for (size_t j = 0; j < ARRAY_SIZE(attributes); j++)
			attribute |= text_ends_with(name, attributes[j]);
		if (attribute)
			free(name);
		else
			pmu->aliases.names[kept++] = name;
	}
	pmu->aliases.count = kept;
	return &pmu->aliases;
}

const char *pmu_find_alias(struct pmu *pmu, const char *name)
{
	const struct fs_names *aliases = pmu_aliases(pmu);

	for (size_t i = 0; i < aliases->count; i++)
		if (strcasecmp(aliases->names[i], name) == 0)
			return aliases->names[i];
	return NULL;
}

bool pmu_lists_config(struct pmu *pmu, uint64_t config)
{
	const struct fs_names *aliases = pmu_aliases(pmu);
	char text[64];
	uint64_t listed;

	for (size_t i = 0; i < aliases->count; i++)
		if (fs_read(FS_SYS, text, sizeof(text), PMU_FOLDER "/%s/events/%s", pmu->name,
			    aliases->names[i]) > 0 &&
		    text_starts_with(text, "event=") &&
		    text_to_u64(text + strlen("event="), &listed) && listed == config)
			return true;
	return false;
}

const char *pmu_class_name(enum pmu_class class)
{
	static const char *const names[] = {
		[PMU_BUILTIN] = "builtin",
		[PMU_SOFTWARE] = "software",
		[PMU_CORE] = "core",
		[PMU_DEVICE] = "device",
	};

	return names[class];
}
