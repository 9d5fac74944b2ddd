#include "symbols/jit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "symbols/files.h"
#include "sys/clock.h"
#include "sys/fs.h"

#define STAT_START_TIME_FIELD 22

/* The last number on a line of /proc/PID/status. */
static long last_number(const char *status, const char *key, long otherwise)
{
	const char *line = status ? strstr(status, key) : NULL;
	const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;

	return tab ? strtol(tab, NULL, 10) : otherwise;
}

/* Errs on the early side. A process that has gone already is taken to be a minute old. */
static int64_t birth_ns(int pid)
{
	char stat[1024];
	const char *field = NULL;
	struct timespec up;
	int64_t age_s = 60;

	if (fs_read(FS_PROC, stat, sizeof(stat), "%d/stat", pid) > 0)
		field = strrchr(stat, ')');
	for (int i = 2; field && i < STAT_START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (field && clock_gettime(CLOCK_BOOTTIME, &up) == 0)
		age_s = up.tv_sec + 2 - strtoll(field, NULL, 10) / sysconf(_SC_CLK_TCK);
	return clock_unix_ns() - age_s * (int64_t)NS_PER_S;
}

struct jit_map *jit_map_new(int pid)
{
	struct jit_map *map = xcalloc(1, sizeof(*map));
	char *status = fs_read_all(FS_PROC, "%d/status", pid);
	int root_fd = file_open_root(pid);
	struct file_place tmp;

	/* In a container it knows itself by another pid. */
	snprintf(map->name, sizeof(map->name), "/tmp/perf-%d.map",
		 (int)last_number(status, "\nNSpid:", pid));
	map->owner = last_number(status, "\nUid:", geteuid());
	map->born_ns = birth_ns(pid);
	if (root_fd >= 0 ? file_place_find_at(root_fd, "tmp/.", &tmp, NULL)
			 : file_place_find("/tmp/.", &tmp, NULL))
		tmp.directory = -1;
	map->tmp_fd = tmp.directory;
	file_close(root_fd);
	free(status);
	return map;
}

void jit_map_free(struct jit_map *map)
{
	if (map)
		file_close(map->tmp_fd);
	free(map);
}

int jit_map_open_changed(struct jit_map *map)
{
	struct stat status;
	int fd = file_open_regular(map->tmp_fd, strrchr(map->name, '/') + 1, O_NOFOLLOW, &status);
	int64_t modified_ns;
	bool planted;

	if (fd < 0)
		return -1;
	modified_ns = file_time_ns(status.st_mtim);
	/* Anyone can write to /tmp, and an earlier user of the pid may have left its own file. */
	planted = status.st_nlink > 1 ||
		  (status.st_uid != map->owner && status.st_uid != 0 && status.st_uid != geteuid());
	if (planted || modified_ns < map->born_ns ||
	    (status.st_size == map->size_read && modified_ns == map->modified_read_ns)) {
		close(fd);
		return -1;
	}
	map->size_read = status.st_size;
	map->modified_read_ns = modified_ns;
	return fd;
}
