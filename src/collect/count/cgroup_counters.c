#include "collect/count/cgroup_counters.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/hash_table.h"
#include "base/text.h"
#include "collect/task/cgroups.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/task.h"

/* Past this many, a cgroup gets its first reading when a task of it first runs. */
#define FIRST_READINGS_MAX 2000
#define KEPT_INTERVALS 4096

/* One number of one folder. */
struct total {
	uint64_t key; /* a hash of both */
	uint64_t value, increase, interval;
	double quota_cpus;
	bool has_increase;
	UT_hash_handle hh;
};

struct cgroup_counters {
	const struct plan *plan;
	const char *mounts[CGROUP_HIERARCHY_COUNT];
	enum cgroup_hierarchy cpu; /* where the cpu controller is */
	struct total *totals;
	uint64_t interval;
	size_t first_readings;
	int64_t began_unix_ns;
};

/* Where one cgroup's figures are. */
struct cgroup {
	const char *name;
	char *cpu_path, *memory_path, *v2_path; /* by a task in it, where v1 has a controller */
	char *quota_folder;			/* NULL if nothing limits it */
	double quota_cpus;
};

/* A new one has interval 0. */
static struct total *total_of(struct cgroup_counters *counters, uint64_t key)
{
	struct total *total;

	HASH_FIND(hh, counters->totals, &key, sizeof(key), total);
	if (!total) {
		total = xcalloc(1, sizeof(*total));
		total->key = key;
		HASH_ADD(hh, counters->totals, key, sizeof(key), total);
	}
	return total;
}

static struct reading increase_of(struct cgroup_counters *counters, const char *folder,
				  enum builtin_id id, uint64_t value)
{
	struct total *total = total_of(counters, hash_text(id, folder));
	char *path = fs_path(FS_SYS, "%s", folder);
	struct stat status = { 0 };

	if (total->interval != counters->interval) {
		bool follows = total->interval && total->interval + 1 == counters->interval;
		bool is_new = !follows && !stat(path, &status) &&
			      status.st_ctim.tv_sec * (int64_t)NS_PER_S + status.st_ctim.tv_nsec >
				      counters->began_unix_ns;

		/* Its own tasks had no rows meanwhile, but its children's may have run. */
		follows |= total->interval && status.st_nlink == 2;
		total->has_increase = follows ? value >= total->value : is_new && !total->interval;
		total->increase = follows ? value - total->value : value;
		total->value = value;
		total->interval = counters->interval;
	}
	free(path);
	return total->has_increase
		       ? reading_exact(total->increase, 0)
		       : reading_missing(VALUE_NOT_COUNTED, "this is the cgroup's first reading");
}

static double read_quota(const struct cgroup_counters *counters, const char *folder)
{
	int64_t quota = 0, period = 0;
	char text[64], *end;

	if (counters->cpu == CGROUP_V2) {
		fs_read(FS_SYS, text, sizeof(text), "%s/cpu.max", folder);
		quota = strtoll(text, &end, 10);
		period = strtoll(end, NULL, 10);
	} else if (!fs_read_i64(FS_SYS, &quota, "%s/cpu.cfs_quota_us", folder) && quota > 0) {
		fs_read_i64(FS_SYS, &period, "%s/cpu.cfs_period_us", folder);
	}
	return quota > 0 && period > 0 ? (double)quota / (double)period : 0;
}

/* Cgroups share their ancestors, whose quotas are read once in an interval. */
static double quota_of(struct cgroup_counters *counters, const char *folder)
{
	struct total *total = total_of(counters, hash_text(BUILTIN_CGROUP_QUOTA_CPUS, folder));

	if (total->interval != counters->interval)
		total->quota_cpus = read_quota(counters, folder);
	total->interval = counters->interval;
	return total->quota_cpus;
}

static void find_quota(struct cgroup_counters *counters, struct cgroup *cgroup)
{
	const char *mount = counters->mounts[counters->cpu];
	char *folder = xasprintf("%s%s", mount, cgroup->cpu_path[1] ? cgroup->cpu_path : "");

	for (;; *strrchr(folder, '/') = '\0') {
		double cpus = quota_of(counters, folder);

		if (cpus > 0 && (!cgroup->quota_folder || cpus < cgroup->quota_cpus)) {
			free(cgroup->quota_folder);
			cgroup->quota_folder = xstrdup(folder);
			cgroup->quota_cpus = cpus;
		}
		if (strlen(folder) == strlen(mount))
			break;
	}
	free(folder);
}

static struct reading read_throttling(struct cgroup_counters *counters, const struct cgroup *cgroup,
				      enum builtin_id id)
{
	char text[1024];

	if (!cgroup->cpu_path)
		return reading_missing(VALUE_UNSUPPORTED, "the cgroup's folder cannot be found");
	if (id == BUILTIN_CGROUP_QUOTA_CPUS)
		return cgroup->quota_folder
			       ? reading_exact((uint64_t)(cgroup->quota_cpus * 1e6 + 0.5), 0)
			       : reading_missing(VALUE_UNDEFINED, "the cgroup has no CPU quota");
	if (!cgroup->quota_folder)
		return reading_exact(0, 0);
	if (fs_read(FS_SYS, text, sizeof(text), "%s/cpu.stat", cgroup->quota_folder) < 0)
		return reading_missing(VALUE_NOT_COUNTED, "the cgroup's cpu.stat cannot be read");
	return increase_of(counters, cgroup->quota_folder, id,
			   text_number_after(text, id == BUILTIN_CGROUP_PERIODS ? "nr_periods "
										: "nr_throttled "));
}

static struct reading read_pressure(struct cgroup_counters *counters, const struct cgroup *cgroup,
				    enum builtin_id id, const char *resource)
{
	struct reading reading = reading_missing(
		VALUE_UNSUPPORTED, "the kernel keeps no pressure for it: that needs psi=1");
	char text[256], *folder;

	if (!counters->mounts[CGROUP_V2] || !text_equal(cgroup->v2_path, cgroup->name))
		return reading_missing(VALUE_UNSUPPORTED, "only v2 cgroups have pressure");
	folder = xasprintf("%s%s", counters->mounts[CGROUP_V2], cgroup->name);
	if (fs_read(FS_SYS, text, sizeof(text), "%s/%s.pressure", folder, resource) > 0)
		reading =
			increase_of(counters, folder, id, 1000 * text_number_after(text, "total="));
	free(folder);
	return reading;
}

static struct reading read_memory(const struct cgroup_counters *counters,
				  const struct cgroup *cgroup)
{
	const char *v1 = counters->mounts[CGROUP_V1_MEMORY], *v2 = counters->mounts[CGROUP_V2];
	const char *own = cgroup->memory_path;
	int64_t bytes;

	if (v1 && (!own || strcmp(strrchr(own, '/'), strrchr(cgroup->name, '/')) != 0))
		return reading_missing(VALUE_UNSUPPORTED,
				       "v1 charges its tasks' memory to another cgroup");
	if (v1 ? fs_read_i64(FS_SYS, &bytes, "%s%s/memory.usage_in_bytes", v1, own)
	       : !v2 || fs_read_i64(FS_SYS, &bytes, "%s%s/memory.current", v2, cgroup->name))
		return reading_missing(VALUE_UNSUPPORTED, "the cgroup has no memory controller");
	return reading_exact((uint64_t)bytes, 0);
}

static struct reading read_counter(struct cgroup_counters *counters, const struct cgroup *cgroup,
				   enum builtin_id id)
{
	switch (id) {
	case BUILTIN_CGROUP_CPU_PRESSURE_NS:
		return read_pressure(counters, cgroup, id, "cpu");
	case BUILTIN_CGROUP_IO_PRESSURE_NS:
		return read_pressure(counters, cgroup, id, "io");
	case BUILTIN_CGROUP_MEMORY_PRESSURE_NS:
		return read_pressure(counters, cgroup, id, "memory");
	case BUILTIN_CGROUP_MEMORY_BYTES:
		return read_memory(counters, cgroup);
	default:
		return read_throttling(counters, cgroup, id);
	}
}

/* Whether a living task has shown that v2's cgroup of this name is also the v1 hierarchy's. */
static bool is_namesake_shared(struct cgroup_counters *counters, enum cgroup_hierarchy hierarchy,
			       const char *name, const char *path)
{
	struct total *total = total_of(counters, hash_text(BUILTIN_COUNT + hierarchy, name));

	if (path) {
		total->value = text_equal(path, name);
		total->interval = counters->interval;
	}
	return total->value;
}

static bool has_folder(const char *mount, const char *path)
{
	return !path[1] || fs_exists(FS_SYS, "%s%s", mount, path);
}

/* The path on one hierarchy of a task in the cgroup; without a task, the cgroup's own name. */
static char *path_on(struct cgroup_counters *counters, enum cgroup_hierarchy hierarchy,
		     const char *name, int tid)
{
	static const char *const controllers[] = { NULL, "cpu", "memory" };
	const char *mount = counters->mounts[hierarchy];
	bool mixed = counters->mounts[CGROUP_V1_CPU] || counters->mounts[CGROUP_V1_MEMORY];
	char *path = mount && mixed && tid && (name[1] || cgroups_have_v1_scope())
			     ? task_read_cgroup_in(tid, controllers[hierarchy])
			     : NULL;
	const char *v2 = counters->mounts[CGROUP_V2];
	/* First readings are taken of every cgroup, without a task. */
	bool may_be_v2s = mount && v2 && hierarchy != CGROUP_V2 && name[1] &&
			  counters->interval > 1 && !cgroups_have_v1_scope();

	if (may_be_v2s && !is_namesake_shared(counters, hierarchy, name, path) && !path &&
	    fs_exists(FS_SYS, "%s%s", v2, name))
		return NULL;
	/* A container without a cgroup namespace has its own cgroup mounted as the root. */
	if (path && has_folder(mount, path) && !cgroups_within(path, "/.."))
		return path;
	free(path);
	return mount && has_folder(mount, name) ? xstrdup(name) : NULL;
}

/* `readings` may be NULL. */
static void read_cgroup(struct cgroup_counters *counters, const char *name, int tid,
			struct reading *readings)
{
	const struct plan *plan = counters->plan;
	struct cgroup cgroup = { name, path_on(counters, counters->cpu, name, tid) };

	if (plan_has_builtin(plan, BUILTIN_CGROUP_MEMORY_BYTES))
		cgroup.memory_path = path_on(counters, CGROUP_V1_MEMORY, name, tid);
	if (cgroup.cpu_path)
		find_quota(counters, &cgroup);
	for (size_t i = 0; i < plan->counter_count; i++) {
		enum builtin_id id = plan->counters[i].builtin;
		struct reading reading;

		if (builtins[id].owner != OWNER_CGROUP ||
		    (!readings && builtins[id].kind != COUNTER_INCREASE))
			continue;
		if (id >= BUILTIN_CGROUP_CPU_PRESSURE_NS && !cgroup.v2_path)
			cgroup.v2_path = path_on(counters, CGROUP_V2, name, tid);
		reading = read_counter(counters, &cgroup, id);
		if (readings)
			readings[i] = reading;
	}
	free(cgroup.cpu_path);
	free(cgroup.memory_path);
	free(cgroup.v2_path);
	free(cgroup.quota_folder);
}

static bool read_first(void *context, const char *path, uint64_t id)
{
	struct cgroup_counters *counters = context;

	(void)id;
	read_cgroup(counters, path, 0, NULL);
	return ++counters->first_readings < FIRST_READINGS_MAX;
}

static void end_interval(struct cgroup_counters *counters, uint64_t kept_intervals)
{
	struct total *total = NULL, *next;

	counters->began_unix_ns = clock_unix_ns();
	if (++counters->interval % KEPT_INTERVALS && kept_intervals)
		return;
	HASH_ITER(hh, counters->totals, total, next) {
		if (counters->interval - total->interval < kept_intervals)
			continue;
		HASH_DEL(counters->totals, total); /* NOLINT(clang-analyzer-unix.Malloc) */
		free(total);
	}
}

struct cgroup_counters *cgroup_counters_open(const struct plan *plan)
{
	struct cgroup_counters *counters = xcalloc(1, sizeof(*counters));

	*counters = (struct cgroup_counters){ plan, .interval = 1, .began_unix_ns = INT64_MAX };
	for (int i = 0; i < CGROUP_HIERARCHY_COUNT; i++)
		counters->mounts[i] = cgroups_mount(i);
	counters->cpu = counters->mounts[CGROUP_V1_CPU] ? CGROUP_V1_CPU : CGROUP_V2;
	cgroups_walk(counters->cpu, read_first, counters);
	if (counters->cpu != CGROUP_V2)
		cgroups_walk(CGROUP_V2, read_first, counters);
	end_interval(counters, KEPT_INTERVALS);
	return counters;
}

void cgroup_counters_read(struct cgroup_counters *counters, struct snapshot *snapshot)
{
	const struct snapshot_table *tasks = &snapshot->tables[PANE_TASK];
	struct row_key key = row_key_blank();
	struct hash_index seen = { 0 };

	/* A living task can tell where its v1 cgroups are, so those go first. */
	for (int exited = 0; exited <= 1; exited++) {
		for (size_t i = 0; i < tasks->row_count; i++) {
			const struct row_key *task = &tasks->rows[i].key;

			key.cgroup = task->cgroup;
			if (key.cgroup && key.cgroup[0] == '/' && task->exited == exited &&
			    hash_index_add(&seen, hash_text(1, key.cgroup)))
				read_cgroup(counters, key.cgroup,
					    exited || task->tid < 0 ? 0 : task->tid,
					    snapshot_add_row(snapshot, PANE_CGROUP, &key,
							     snapshot->interval_ns)
						    ->readings);
		}
	}
	hash_index_free(&seen);
	end_interval(counters, KEPT_INTERVALS);
}

void cgroup_counters_close(struct cgroup_counters *counters)
{
	if (!counters)
		return;
	end_interval(counters, 0);
	free(counters);
}
