#ifndef PMTOP_SYS_FS_H
#define PMTOP_SYS_FS_H

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cpuset.h"

#define FS_PRINTF(n) __attribute__((format(printf, n, (n) + 1)))

/* Paths below are printf formats, relative to one of these. */
enum fs_root {
	FS_SYS,	 /* /sys, or --sysfs */
	FS_PROC, /* /proc, or --procfs */
};

/* Borrows `directory` for the life of the process. */
void fs_set_root(enum fs_root root, const char *directory);
const char *fs_root(enum fs_root root);
bool fs_root_is_default(enum fs_root root);

/* The whole path; the caller frees it. */
char *fs_path(enum fs_root root, const char *format, ...) FS_PRINTF(2);
bool fs_exists(enum fs_root root, const char *format, ...) FS_PRINTF(2);

/* Up to size-1 bytes and a NUL, without the final newline. Returns the length or -errno. */
ssize_t fs_read(enum fs_root root, char *out, size_t size, const char *format, ...) FS_PRINTF(4);
/* For fs_read_at(). The caller closes it; -1 on failure. */
int fs_open_directory(enum fs_root root, const char *format, ...) FS_PRINTF(2);
ssize_t fs_read_at(int directory, const char *name, char *out, size_t size);

/* A whole file of any size, for the caller to free; NULL with errno set on failure. */
char *fs_read_all(enum fs_root root, const char *format, ...) FS_PRINTF(2);

/* The machine's files that are read in every interval. They stay open, which halves the cost. */
enum fs_kept {
	FS_KEPT_ONLINE_CPUS,
	FS_KEPT_STAT,
	FS_KEPT_MEMINFO,
	FS_KEPT_LOADAVG,
	FS_KEPT_CPU_PRESSURE,
	FS_KEPT_IO_PRESSURE,
	FS_KEPT_MEMORY_PRESSURE,
};

/* Its whole text, which is empty on failure. Lasts until the next call; for one thread only. */
char *fs_read_kept(enum fs_kept file);

/* These return 0 or -errno. */
int fs_read_i64(enum fs_root root, int64_t *number, const char *format, ...) FS_PRINTF(3);
int fs_read_cpuset(enum fs_root root, struct cpuset *set, const char *format, ...) FS_PRINTF(3);
int fs_read_link(enum fs_root root, char *out, size_t size, const char *format, ...) FS_PRINTF(4);

/* A directory's names, without "." and "..", in version order; none if it cannot be read. */
struct fs_names {
	char **names;
	size_t count;
};

struct fs_names fs_list(enum fs_root root, const char *format, ...) FS_PRINTF(2);
void fs_names_free(struct fs_names *list);

/* A directory's numeric names, such as pids, in rising order. The caller frees `*ids`. */
size_t fs_list_ids(enum fs_root root, int **ids, const char *format, ...) FS_PRINTF(3);

#endif
