#include "symbols/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "sys/clock.h"
#include "sys/fs.h"

int file_open_regular(int directory_fd, const char *path, int flags, struct stat *status)
{
	int handle = openat(directory_fd, path, O_PATH | O_CLOEXEC | flags);
	char link[32];
	int fd = -1;

	if (handle < 0)
		return -1;
	if (fstat(handle, status) == 0 && S_ISREG(status->st_mode)) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
		/* Its owner could make a blocking open wait, by holding a lease. */
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	}
	close(handle);
	return fd;
}

int file_open_guarded(int directory_fd, const char *path, struct stat *status)
{
	struct file_place place;
	int fd;

	if (file_place_find_at(directory_fd, path, &place, NULL))
		return -1;
	fd = file_open_regular(place.directory, place.name, O_NOFOLLOW, status);
	file_place_close(&place);
	return fd;
}

int file_open_root(int pid)
{
	char *path = fs_path(FS_PROC, "%d/root", pid);
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	free(path);
	return fd;
}

int file_copy(int fd)
{
	return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

void file_close(int fd)
{
	if (fd >= 0)
		close(fd);
}

int64_t file_time_ns(struct timespec time)
{
	int64_t ns;

	if (__builtin_mul_overflow(time.tv_sec, NS_PER_S, &ns) ||
	    __builtin_add_overflow(ns, time.tv_nsec, &ns))
		return time.tv_sec < 0 ? INT64_MIN : INT64_MAX;
	return ns;
}
