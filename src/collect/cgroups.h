#ifndef PMTOP_COLLECT_CGROUPS_H
#define PMTOP_COLLECT_CGROUPS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define CGROUP_REMOVED "[removed]"

/* The paths of v2 cgroups, by the ids that BPF gives. A zeroed one is ready. */
struct cgroups {
	struct cgroup_name *names;
	char *mount;
	uint64_t interval, walked_interval;
};

/* `tid` is a task that was seen in it. The text lasts until cgroups_end_interval(). */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id, int tid);
void cgroups_end_interval(struct cgroups *cgroups);
void cgroups_free(struct cgroups *cgroups);

/* Turns what a user typed, with or without the mount point, into a path; the caller frees it. */
int cgroups_resolve(const char *typed, char **path, struct error *err);

/* A descriptor of a resolved path's folder, or -1. */
int cgroups_open(const char *path);

/* Whether `path`, which may be NULL, is `root` or lies below it. */
bool cgroups_within(const char *path, const char *root);

#endif
