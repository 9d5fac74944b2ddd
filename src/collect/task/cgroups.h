#ifndef PMTOP_COLLECT_TASK_CGROUPS_H
#define PMTOP_COLLECT_TASK_CGROUPS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "sys/slice.h"

#define CGROUP_REMOVED "[removed]"
#define CGROUP_OUTSIDE "[outside]" /* of pmtop's cgroup namespace */

/*
 * A task's cgroup is named on the first of these on which it is not in the root, unless
 * cgroups_resolve() has chosen one.
 */
enum cgroup_hierarchy {
	CGROUP_V2,
	CGROUP_V1_CPU,
	CGROUP_V1_MEMORY,
	CGROUP_HIERARCHY_COUNT,
};

/* Its folder below /sys, or NULL if it is not mounted. */
const char *cgroups_mount(enum cgroup_hierarchy hierarchy);
bool cgroups_are_named_on(enum cgroup_hierarchy hierarchy);
bool cgroups_have_v1_scope(void);
/* Calls `visit` for each cgroup, parents first, until it returns false. */
void cgroups_walk(enum cgroup_hierarchy hierarchy,
		  bool (*visit)(void *context, const char *path, uint64_t id), void *context);
/* The name of a task's cgroup by /proc, for the caller to free; NULL if the task is gone. */
char *cgroups_read_name(int tid);

/* The paths of cgroups, by the ids that BPF gives. A zeroed one is ready. */
struct cgroups {
	struct cgroup_name *names;
	bool has_v1;
	uint64_t interval, walked_interval[CGROUP_HIERARCHY_COUNT];
};

/* Looks for its name, and returns whether there is one by now. */
bool cgroups_find_name(struct cgroups *cgroups, uint64_t id, int tid);
/* `tid` is a task that was seen in it. The text lasts until cgroups_end_interval(). */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id, int tid);
/* Takes the path that BPF saw as a cgroup was removed. */
void cgroups_learn_removed(struct cgroups *cgroups, const struct slice_name *name);
void cgroups_end_interval(struct cgroups *cgroups);
void cgroups_free(struct cgroups *cgroups);

/*
 * Turns what a user typed, with or without the mount point, into a path; the caller frees it.
 * A path means something only on its own hierarchy, so all cgroups are then named on that one.
 */
int cgroups_resolve(const char *typed, char **path, struct error *err);
/* Whether `path`, which may be NULL, is `root` or lies below it. */
bool cgroups_within(const char *path, const char *root);

#endif
