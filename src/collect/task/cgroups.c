#include "collect/task/cgroups.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/hash_table.h"
#include "base/text.h"
#include "sys/fs.h"
#include "sys/task.h"

#define KEPT_INTERVALS 64
#define INITIAL_CGROUP_NAMESPACE 0xeffffffbU

struct cgroup_name {
	uint64_t id;
	char *path;
	uint64_t used_interval;
	UT_hash_handle hh;
};

static const char *const controllers[] = { NULL, "cpu", "memory" };
static const uint64_t tags[] = { 0, SLICE_CGROUP_V1_CPU, SLICE_CGROUP_V1_MEMORY };
/* That of -G, which lasts for the run; else CGROUP_HIERARCHY_COUNT. */
static enum cgroup_hierarchy chosen = CGROUP_HIERARCHY_COUNT;

const char *cgroups_mount(enum cgroup_hierarchy hierarchy)
{
	static const char *const places[][2] = {
		[CGROUP_V2] = { "fs/cgroup", "fs/cgroup/unified" },
		[CGROUP_V1_CPU] = { "fs/cgroup/cpu", "fs/cgroup/cpu,cpuacct" },
		[CGROUP_V1_MEMORY] = { "fs/cgroup/memory", "fs/cgroup/memory" },
	};

	for (size_t i = 0; i < 2; i++)
		if (fs_exists(FS_SYS, "%s/%s", places[hierarchy][i],
			      hierarchy == CGROUP_V2 ? "cgroup.procs" : "tasks"))
			return places[hierarchy][i];
	return NULL;
}

bool cgroups_are_named_on(enum cgroup_hierarchy hierarchy)
{
	return chosen == hierarchy ||
	       (chosen == CGROUP_HIERARCHY_COUNT && cgroups_mount(hierarchy));
}

bool cgroups_have_v1_scope(void)
{
	return chosen == CGROUP_V1_CPU || chosen == CGROUP_V1_MEMORY;
}

struct walk {
	const char *mount;
	bool (*visit)(void *context, const char *path, uint64_t id);
	void *context;
};

/* A cgroup's id is its folder's inode number. */
static bool walk_below(const struct walk *walk, const char *path)
{
	char *folder = fs_path(FS_SYS, "%s%s", walk->mount, path);
	DIR *directory = opendir(folder);
	const struct dirent *entry;
	bool more = true;

	free(folder);
	while (directory && more && (entry = readdir(directory))) {
		char *child;

		if (!*path && strcmp(entry->d_name, ".") == 0)
			more = walk->visit(walk->context, "/", entry->d_ino);
		if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
		    strcmp(entry->d_name, "..") == 0)
			continue;
		child = xasprintf("%s/%s", path, entry->d_name);
		more = walk->visit(walk->context, child, entry->d_ino) && walk_below(walk, child);
		free(child);
	}
	if (directory)
		closedir(directory);
	return more;
}

void cgroups_walk(enum cgroup_hierarchy hierarchy,
		  bool (*visit)(void *context, const char *path, uint64_t id), void *context)
{
	struct walk walk = { cgroups_mount(hierarchy), visit, context };

	if (walk.mount)
		walk_below(&walk, "");
}

char *cgroups_read_name(int tid)
{
	char *path = chosen == CGROUP_HIERARCHY_COUNT
			     ? task_read_cgroup(tid)
			     : task_read_cgroup_in(tid, controllers[chosen]);

	if (!cgroups_within(path, "/.."))
		return path;
	free(path);
	return xstrdup(CGROUP_OUTSIDE);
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

	if (name && text_equal(name->path, CGROUP_REMOVED)) {
		free(name->path);
		name->path = xstrdup(path);
	}
	if (name)
		return name;
	name = xcalloc(1, sizeof(*name));
	name->id = id;
	name->path = xstrdup(path);
	name->used_interval = cgroups->interval;
	HASH_ADD(hh, cgroups->names, id, sizeof(id), name);
	return name;
}

struct learning {
	struct cgroups *cgroups;
	uint64_t tag;
};

static bool learn(void *context, const char *path, uint64_t id)
{
	const struct learning *learning = context;

	remember(learning->cgroups, id | learning->tag, path);
	return true;
}

static void learn_name(struct cgroups *cgroups, uint64_t id, int tid)
{
	enum cgroup_hierarchy hierarchy = id & SLICE_CGROUP_V1_CPU	? CGROUP_V1_CPU
					  : id & SLICE_CGROUP_V1_MEMORY ? CGROUP_V1_MEMORY
									: CGROUP_V2;
	const char *mount = cgroups_mount(hierarchy);
	char *path = task_read_cgroup_in(tid, controllers[hierarchy]);
	char *folder = fs_path(FS_SYS, "%s%s", mount ? mount : "", path ? path : "");
	struct stat status;

	if (path && mount && !cgroups_within(path, "/..") && !stat(folder, &status) &&
	    (status.st_ino | tags[hierarchy]) == id)
		remember(cgroups, id, path);
	if (!find(cgroups, id) && cgroups->walked_interval[hierarchy] != cgroups->interval + 1) {
		cgroups->walked_interval[hierarchy] = cgroups->interval + 1;
		cgroups_walk(hierarchy, learn, &(struct learning){ cgroups, tags[hierarchy] });
	}
	if (cgroups_within(path, "/.."))
		remember(cgroups, id, CGROUP_OUTSIDE);
	else if (path && !mount)
		remember(cgroups, id, path);
	free(folder);
	free(path);
}

bool cgroups_find_name(struct cgroups *cgroups, uint64_t id, int tid)
{
	const struct cgroup_name *name = find(cgroups, id);

	/* One outside the namespace passes for removed until a living task is seen in it. */
	if (!name || (tid && text_equal(name->path, CGROUP_REMOVED)))
		learn_name(cgroups, id, tid);
	return find(cgroups, id) != NULL;
}

const char *cgroups_path(struct cgroups *cgroups, uint64_t id, int tid)
{
	struct cgroup_name *name = find(cgroups, id);

	if (!name) {
		learn_name(cgroups, id, tid);
		name = remember(cgroups, id, CGROUP_REMOVED);
	}
	name->used_interval = cgroups->interval;
	return name->path;
}

static int hierarchy_number(const char *controller)
{
	char *table = fs_read_all(FS_PROC, "cgroups"), *label = xasprintf("\n%s\t", controller);
	const char *line = table ? strstr(table, label) : NULL;
	int number = line ? (int)strtol(line + strlen(label), NULL, 10) : 0;

	free(table);
	free(label);
	return number;
}

static bool is_in_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/cgroup", &namespace) == 0 &&
	       namespace.st_ino != INITIAL_CGROUP_NAMESPACE;
}

void cgroups_learn_removed(struct cgroups *cgroups, const struct slice_name *name)
{
	/* The kernel's path starts at the true root, which a namespace hides. */
	if (is_in_namespace())
		return;
	for (int hierarchy = 0; hierarchy < CGROUP_HIERARCHY_COUNT; hierarchy++)
		if (hierarchy ? name->pid && -name->pid == hierarchy_number(controllers[hierarchy])
			      : !name->pid)
			remember(cgroups, name->id | tags[hierarchy], name->text);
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
}

static char *resolve_in(const char *place, const char *typed)
{
	char *link = fs_path(FS_SYS, "%s", place), *mount = realpath(link, NULL);
	char *whole = realpath(typed, NULL), *path = NULL;
	char *joined = xasprintf("%s/%s", mount && cgroups_within(whole, mount) ? "" : link, typed);
	char *folder = realpath(joined, NULL), *members = xasprintf("%s/cgroup.procs", joined);
	struct stat status;

	if (mount && cgroups_within(folder, mount) && stat(members, &status) == 0)
		path = xstrdup(folder[strlen(mount)] ? folder + strlen(mount) : "/");
	free(members);
	free(folder);
	free(joined);
	free(whole);
	free(mount);
	free(link);
	return path;
}

int cgroups_resolve(const char *typed, char **path, struct error *err)
{
	for (int hierarchy = 0; hierarchy < CGROUP_HIERARCHY_COUNT; hierarchy++) {
		const char *mount = cgroups_mount(hierarchy);

		*path = mount ? resolve_in(mount, typed) : NULL;
		if (*path) {
			chosen = hierarchy;
			return 0;
		}
	}
	return error_set(
		err, ENOENT,
		"there is no cgroup '%s' under %s/fs/cgroup, in v2 or in v1's cpu or memory", typed,
		fs_root(FS_SYS));
}

bool cgroups_within(const char *path, const char *root)
{
	size_t length = strlen(root);

	if (!path || strcmp(path, CGROUP_OUTSIDE) == 0)
		return false;
	/* In a namespace, one without a name may as well be outside it. */
	if (strcmp(root, "/") == 0)
		return strcmp(path, CGROUP_REMOVED) != 0 || !is_in_namespace();
	return text_starts_with(path, root) && (!path[length] || path[length] == '/');
}
