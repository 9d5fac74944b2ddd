#include "sys/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/descriptors.h"

/* No file of /proc or /sys that pmtop reads comes near this. */
#define FILE_MAX_BYTES ((size_t)256 << 20)

/* Declares `path` and fills it from the calling function's format and arguments. */
#define FORMAT_PATH(root, format)                                                                  \
	char path[PATH_MAX];                                                                       \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		format_path(path, root, format, args);                                             \
		va_end(args);                                                                      \
	} while (0)

static const char *const default_roots[] = { [FS_SYS] = "/sys", [FS_PROC] = "/proc" };
static const char *roots[2];

void fs_set_root(enum fs_root root, const char *directory)
{
	roots[root] = directory;
}

const char *fs_root(enum fs_root root)
{
	return roots[root] ? roots[root] : default_roots[root];
}

bool fs_root_is_default(enum fs_root root)
{
	return strcmp(fs_root(root), default_roots[root]) == 0;
}

/* A path that is too long becomes empty, which names no file. */
static void format_path(char path[PATH_MAX], enum fs_root root, const char *format, va_list args)
{
	int length = snprintf(path, PATH_MAX, "%s/", fs_root(root));

	if (length >= PATH_MAX || vsnprintf(path + length, (size_t)(PATH_MAX - length), format,
					    args) >= PATH_MAX - length)
		path[0] = '\0';
}

/* A FIFO in a saved tree must not block. */
static int open_file(int directory, const char *path)
{
	return openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* One read is all of a sysfs attribute or a task's file. */
static ssize_t read_small(int directory, const char *path, char *out, size_t size)
{
	int fd = open_file(directory, path);
	ssize_t length = fd < 0 ? -1 : read(fd, out, size - 1);

	if (length < 0)
		length = -errno;
	if (fd >= 0)
		close(fd);
	if (length > 0 && out[length - 1] == '\n')
		length--;
	out[length > 0 ? length : 0] = '\0';
	return length;
}

static char *read_whole(const char *path)
{
	size_t size = 4096, used = 0;
	int fd = open_file(AT_FDCWD, path), failure;
	ssize_t length = 1;
	char *text = NULL;

	if (fd < 0)
		return NULL;
	while (length > 0 && size <= FILE_MAX_BYTES) {
		if (!text || used == size - 1)
			text = xreallocarray(text, size *= 2, 1);
		length = read(fd, text + used, size - 1 - used);
		used += length > 0 ? (size_t)length : 0;
	}
	failure = length < 0 ? errno : EFBIG;
	close(fd);
	if (length) {
		free(text);
		errno = failure;
		return NULL;
	}
	text[used] = '\0';
	return text;
}

char *fs_path(enum fs_root root, const char *format, ...)
{
	FORMAT_PATH(root, format);
	return xstrdup(path);
}

bool fs_exists(enum fs_root root, const char *format, ...)
{
	FORMAT_PATH(root, format);
	return access(path, F_OK) == 0;
}

ssize_t fs_read(enum fs_root root, char *out, size_t size, const char *format, ...)
{
	FORMAT_PATH(root, format);
	return read_small(AT_FDCWD, path, out, size);
}

int fs_open_directory(enum fs_root root, const char *format, ...)
{
	FORMAT_PATH(root, format);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

ssize_t fs_read_at(int directory, const char *name, char *out, size_t size)
{
	return read_small(directory, name, out, size);
}

char *fs_read_all(enum fs_root root, const char *format, ...)
{
	FORMAT_PATH(root, format);
	return read_whole(path);
}

char *fs_read_kept(enum fs_kept file)
{
	static struct {
		const enum fs_root root;
		const char *const name;
		int fd;
	} files[] = {
		[FS_KEPT_ONLINE_CPUS] = { FS_SYS, "devices/system/cpu/online", -1 },
		[FS_KEPT_STAT] = { FS_PROC, "stat", -1 },
		[FS_KEPT_MEMINFO] = { FS_PROC, "meminfo", -1 },
		[FS_KEPT_LOADAVG] = { FS_PROC, "loadavg", -1 },
		[FS_KEPT_CPU_PRESSURE] = { FS_PROC, "pressure/cpu", -1 },
		[FS_KEPT_IO_PRESSURE] = { FS_PROC, "pressure/io", -1 },
		[FS_KEPT_MEMORY_PRESSURE] = { FS_PROC, "pressure/memory", -1 },
	};
	static size_t size = 4096;
	static char *text;
	int *fd = &files[file].fd;
	bool is_new = *fd < 0;
	ssize_t length;

	if (is_new) {
		char *path = fs_path(files[file].root, "%s", files[file].name);

		*fd = open_file(AT_FDCWD, path);
		free(path);
	}
	text = text ? text : xreallocarray(NULL, size, 1);
	text[0] = '\0';
	if (*fd < 0)
		return text;
	while ((length = pread(*fd, text, size, 0)) == (ssize_t)size && size < FILE_MAX_BYTES)
		text = xreallocarray(text, size *= 2, 1);
	text[length > 0 && (size_t)length < size ? length : 0] = '\0';
	/* In a saved tree, the file may be another one next time. */
	if (is_new && (!fs_root_is_default(files[file].root) || descriptor_is_reserved(*fd))) {
		close(*fd);
		*fd = -1;
	}
	return text;
}

int fs_read_i64(enum fs_root root, int64_t *number, const char *format, ...)
{
	char text[64], *end;
	ssize_t length;

	FORMAT_PATH(root, format);
	length = read_small(AT_FDCWD, path, text, sizeof(text));
	if (length < 0)
		return (int)length;
	*number = strtoll(text, &end, strchr(text, 'x') ? 16 : 10);
	return end == text || *text_trim(end) ? -EINVAL : 0;
}

int fs_read_cpuset(enum fs_root root, struct cpuset *set, const char *format, ...)
{
	char *text;
	int result;

	FORMAT_PATH(root, format);
	text = read_whole(path);
	if (!text)
		return -errno;
	result = cpuset_parse(text, set, NULL);
	free(text);
	return result;
}

int fs_read_link(enum fs_root root, char *out, size_t size, const char *format, ...)
{
	ssize_t length;

	FORMAT_PATH(root, format);
	length = readlink(path, out, size - 1);
	out[length > 0 ? length : 0] = '\0';
	return length < 0 ? -errno : 0;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

struct fs_names fs_list(enum fs_root root, const char *format, ...)
{
	struct fs_names list = { 0 };
	const struct dirent *entry;
	DIR *directory;

	FORMAT_PATH(root, format);
	directory = opendir(path);
	if (!directory)
		return list;
	while ((entry = readdir(directory)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			*ARRAY_PUSH(list.names, list.count) = xstrdup(entry->d_name);
	closedir(directory);
	if (list.names)
		qsort(list.names, list.count, sizeof(*list.names), compare_names);
	return list;
}

void fs_names_free(struct fs_names *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->names[i]);
	free(list->names);
	*list = (struct fs_names){ 0 };
}

static int compare_ids(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

size_t fs_list_ids(enum fs_root root, int **ids, const char *format, ...)
{
	const struct dirent *entry;
	size_t count = 0;
	DIR *directory;
	uint64_t id;

	FORMAT_PATH(root, format);
	*ids = NULL;
	directory = opendir(path);
	if (!directory)
		return 0;
	while ((entry = readdir(directory)))
		if (text_to_u64(entry->d_name, &id) && id <= INT_MAX)
			*ARRAY_PUSH(*ids, count) = (int)id;
	closedir(directory);
	if (*ids)
		qsort(*ids, count, sizeof(**ids), compare_ids);
	return count;
}
