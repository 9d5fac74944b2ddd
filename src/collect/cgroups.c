#include "collect/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <uthash.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/fs.h"
#include "sys/task.h"

#define KEPT_INTERVALS 64

struct cgroup_name {
	uint64_t id;
	char *path;
	uint64_t used_interval;
	UT_hash_handle hh;
};

/* A hybrid layout keeps the v2 tree one level down. */
static char *find_mount(void)
{
	bool hybrid = !fs_exists(FS_SYS, "fs/cgroup/cgroup.controllers") &&
		      fs_exists(FS_SYS, "fs/cgroup/unified");

	return fs_path(FS_SYS, "fs/cgroup%s", hybrid ? "/unified" : "");
}

static struct cgroup_name *find(const struct cgroups *cgroups, uint64_t id)
{
	struct cgroup_name *name;

	HASH_FIND(hh, cgroups->names, &id, sizeof(id), name);
	return name;
}

static struct cgroup_name *remember(struct cgroups *cgroups, uint64_t id, const char *path)
{
	struct cgroup_name *name = find(cgroups, id);

	if (name)
		return name;
	name = xcalloc(1, sizeof(*name));
	name->id = id;
	name->path = xstrdup(*path ? path : "/");
	name->used_interval = cgroups->interval;
	HASH_ADD(hh, cgroups->names, id, sizeof(id), name);
	return name;
}

/* A cgroup's id is its directory's inode number. */
static void learn_from_task(struct cgroups *cgroups, int tid)
{
	char *path = task_read_cgroup(tid), *directory;
	struct stat status;

	if (!path)
		return;
	directory = xasprintf("%s%s", cgroups->mount, path);
	if (stat(directory, &status) == 0)
		remember(cgroups, status.st_ino, path);
	free(directory);
	free(path);
}

static void learn_from_tree(struct cgroups *cgroups)
{
	char *roots[] = { cgroups->mount, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	const FTSENT *entry;

	if (!tree)
		return;
	while ((entry = fts_read(tree)))
		if (entry->fts_info == FTS_D)
			remember(cgroups, entry->fts_ino, entry->fts_path + strlen(cgroups->mount));
	fts_close(tree);
}

const char *cgroups_path(struct cgroups *cgroups, uint64_t id, int tid)
{
	struct cgroup_name *name;

	if (!cgroups->mount)
		cgroups->mount = find_mount();
	if (!find(cgroups, id))
		learn_from_task(cgroups, tid);
	if (!find(cgroups, id) && cgroups->walked_interval != cgroups->interval + 1) {
		cgroups->walked_interval = cgroups->interval + 1;
		learn_from_tree(cgroups);
	}
	name = remember(cgroups, id, CGROUP_REMOVED);
	name->used_interval = cgroups->interval;
	return name->path;
}

static void forget_before(struct cgroups *cgroups, uint64_t interval)
{
	struct cgroup_name *name = cgroups->names;

	HASH_CLEAR(hh, cgroups->names);
	while (name) {
		struct cgroup_name *next = name->hh.next;

		if (name->used_interval >= interval) {
			HASH_ADD(hh, cgroups->names, id, sizeof(name->id), name);
		} else {
			free(name->path);
			free(name);
		}
		name = next;
	}
}

void cgroups_end_interval(struct cgroups *cgroups)
{
	if (++cgroups->interval % KEPT_INTERVALS == 0)
		forget_before(cgroups, cgroups->interval - KEPT_INTERVALS);
}

void cgroups_free(struct cgroups *cgroups)
{
	forget_before(cgroups, UINT64_MAX);
	free(cgroups->mount);
}

int cgroups_resolve(const char *typed, char **path, struct error *err)
{
	char *link = find_mount(), *mount = realpath(link, NULL);
	char *joined = xasprintf("%s/%s", cgroups_within(typed, link) ? "" : link, typed);
	char *directory = realpath(joined, NULL), *members = xasprintf("%s/cgroup.procs", joined);
	struct stat status;
	int result = 0;

	if (mount && cgroups_within(directory, mount) && stat(members, &status) == 0)
		*path = xstrdup(directory[strlen(mount)] ? directory + strlen(mount) : "/");
	else
		result = error_set(err, ENOENT, "there is no v2 cgroup '%s' under %s", typed, link);
	free(members);
	free(directory);
	free(joined);
	free(mount);
	free(link);
	return result;
}

int cgroups_open(const char *path)
{
	char *mount = find_mount(), *directory = xasprintf("%s%s", mount, path);
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	free(directory);
	free(mount);
	return fd;
}

bool cgroups_within(const char *path, const char *root)
{
	size_t length = strlen(root);

	return path && (strcmp(root, "/") == 0 ||
			(text_starts_with(path, root) && (!path[length] || path[length] == '/')));
}
