#include "pmu/tracefs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/fs.h"

/* Returns 0, -EACCES or -ENOENT. */
static int find_folder(const char **folder)
{
	static const char *const folders[] = { "kernel/tracing", "kernel/debug/tracing" };
	char text[8];

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		ssize_t rc = fs_read(FS_SYS, text, sizeof(text), "%s/events", folders[i]);

		*folder = folders[i];
		if (rc == -EISDIR)
			return 0;
		/* A closed debugfs says nothing about whether tracefs is below it. */
		if (rc == -EACCES && i == 0)
			return -EACCES;
	}
	return -ENOENT;
}

struct plan_access tracefs_access(void)
{
	const char *folder;
	int rc = find_folder(&folder);

	if (rc == -EACCES)
		return (struct plan_access){
			VALUE_DENIED,
			text_intern("this user may not read /sys/kernel/tracing, which names the "
				    "tracepoints: run as root"),
		};
	if (rc)
		return (struct plan_access){
			VALUE_UNSUPPORTED,
			text_intern("tracefs is not mounted: "
				    "sudo mount -t tracefs nodev /sys/kernel/tracing"),
		};
	return (struct plan_access){ VALUE_EXACT };
}

bool tracefs_is_name(const char *name)
{
	const char *colon = name + strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

	return colon != name && *colon == ':' && colon[1] && !strpbrk(colon + 1, ":.=");
}

bool tracefs_find(const char *name, uint64_t *id)
{
	const char *colon = strchr(name, ':'), *folder;
	int64_t number;

	if (!colon || find_folder(&folder) ||
	    fs_read_i64(FS_SYS, &number, "%s/events/%.*s/%s/id", folder, (int)(colon - name), name,
			colon + 1))
		return false;
	*id = (uint64_t)number;
	return true;
}

bool tracefs_counts_time(const char *name)
{
	return text_starts_with(name, "sched:sched_stat_");
}

void tracefs_list(event_visitor *visit, void *context)
{
	const char *folder, *line;
	char *text, *rest;

	if (find_folder(&folder))
		return;
	rest = text = fs_read_all(FS_SYS, "%s/available_events", folder);
	while ((line = strsep(&rest, "\n")))
		if (*line)
			visit(context, line, "tracepoint",
			      tracefs_counts_time(line)
				      ? "Nanoseconds that the kernel reported at this tracepoint"
				      : "Times the kernel passed this tracepoint");
	free(text);
}
