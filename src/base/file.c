#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/text.h"

#define MAX_LINKS 40

static bool trusts(uid_t owner)
{
	const char *caller = getuid() == 0 ? getenv("SUDO_UID") : NULL;
	uint64_t uid;

	if (geteuid() != 0 && !getauxval(AT_SECURE))
		return true;
	return owner == 0 || owner == getuid() ||
	       (caller && text_to_u64(caller, &uid) && uid == owner);
}

static int enter(struct file_place *place, const char *name, int flags, struct error *err)
{
	int fd = openat(place->directory, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (fd < 0)
		return error_from_errno(err, "%s", place->path);
	file_place_close(place);
	place->directory = fd;
	return 0;
}

struct entry {
	struct stat status; /* zeroed when nothing is there */
	bool in_proc;
	char target[PATH_MAX];
};

/* Through one descriptor, so that a link's owner and target belong together. */
static int inspect(const struct file_place *place, struct entry *entry, struct error *err)
{
	int fd = openat(place->directory, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct statfs system;
	int result = 0;

	memset(entry, 0, sizeof(*entry));
	if (fd < 0)
		return errno == ENOENT ? 0 : error_from_errno(err, "%s", place->path);
	if (fstat(fd, &entry->status) < 0 || fstatfs(fd, &system) < 0 ||
	    (S_ISLNK(entry->status.st_mode) &&
	     readlinkat(fd, "", entry->target, sizeof(entry->target) - 1) < 0))
		result = error_from_errno(err, "%s", place->path);
	else
		entry->in_proc = system.f_type == PROC_SUPER_MAGIC && entry->target[0];
	close(fd);
	if (!result && entry->target[0] && !trusts(entry->status.st_uid))
		return error_set(err, EACCES,
				 "%s: '%s' is a link made by user %u; name its target instead",
				 place->path, place->name, (unsigned)entry->status.st_uid);
	/* Its owner would get what is written, or could keep pmtop waiting. */
	if (!result && S_ISFIFO(entry->status.st_mode) && !trusts(entry->status.st_uid))
		return error_set(err, EACCES, "%s: a FIFO made by user %u; redirect to it instead",
				 place->path, (unsigned)entry->status.st_uid);
	return result;
}

/* Leaves the last name of `path` in the place. Links in /proc only the kernel can follow. */
static int walk(struct file_place *place, const char *path, bool into, int *links,
		struct error *err)
{
	int result = *path == '/' ? enter(place, "/", 0, err) : 0;

	while (!result) {
		struct entry entry;
		size_t length;
		bool descend;

		path += strspn(path, "/");
		length = strcspn(path, "/");
		if (!length)
			return into ? 0 : error_set(err, EISDIR, "%s: names no file", place->path);
		if (length > NAME_MAX)
			return error_set(err, ENAMETOOLONG, "%s: name too long", place->path);
		*(char *)mempcpy(place->name, path, length) = '\0';
		path += length;
		descend = into || *path;
		result = inspect(place, &entry, err);
		if (result)
			break;
		place->in_proc = entry.in_proc;
		if (entry.target[0] && !entry.in_proc)
			result = ++*links > MAX_LINKS
					 ? error_set(err, ELOOP, "%s: too many links", place->path)
					 : walk(place, entry.target, descend, links, err);
		else if (descend)
			result = enter(place, place->name, entry.in_proc ? 0 : O_NOFOLLOW, err);
		if (!descend)
			break;
	}
	return result;
}

int file_place_find_at(int directory, const char *path, struct file_place *place, struct error *err)
{
	struct stat status;
	int links = 0, result;

	*place = (struct file_place){ .path = path, .directory = AT_FDCWD };
	if (directory != AT_FDCWD && (place->directory = fcntl(directory, F_DUPFD_CLOEXEC, 0)) < 0)
		return error_from_errno(err, "%s", path);
	result = walk(place, path, false, &links, err);
	if (result)
		file_place_close(place);
	else if (fstatat(place->directory, place->name, &status,
			 place->in_proc ? 0 : AT_SYMLINK_NOFOLLOW) == 0)
		place->type = status.st_mode & S_IFMT;
	return result;
}

int file_place_find(const char *path, struct file_place *place, struct error *err)
{
	return file_place_find_at(AT_FDCWD, path, place, err);
}

void file_place_close(struct file_place *place)
{
	if (place->directory >= 0)
		close(place->directory);
	place->directory = AT_FDCWD;
}

/* A hard link has no owner of its own, so ask who could have put it there. */
static bool may_be_planted(const struct file_place *place, const struct stat *file)
{
	struct stat directory;

	if (place->in_proc || file->st_nlink < 2 || trusts((uid_t)-1))
		return false;
	return fstatat(place->directory, ".", &directory, 0) < 0 || !trusts(directory.st_uid) ||
	       (directory.st_mode & (S_IWGRP | S_IWOTH));
}

static int check_and_truncate(const struct file_place *place, int fd, int flags, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return error_from_errno(err, "%s", place->path);
	if (place->type && place->type != (status.st_mode & S_IFMT))
		return error_set(err, EEXIST, "%s: replaced while it was opened", place->path);
	if (may_be_planted(place, &status))
		return error_set(err, EACCES, "%s: a hard link in a folder that others can write",
				 place->path);
	if ((flags & O_TRUNC) && S_ISREG(status.st_mode) && ftruncate(fd, 0) < 0)
		return error_from_errno(err, "%s", place->path);
	return 0;
}

int file_place_open(const struct file_place *place, int flags, mode_t mode, struct error *err)
{
	int always = O_WRONLY | O_CLOEXEC | O_NOCTTY | (place->in_proc ? 0 : O_NOFOLLOW);
	int fd = openat(place->directory, place->name, always | (flags & ~O_TRUNC), mode);
	int result;

	if (fd < 0)
		return error_from_errno(err, "%s", place->path);
	result = check_and_truncate(place, fd, flags, err);
	if (result)
		close(fd);
	return result ? result : fd;
}

int file_write_all(int fd, const void *data, size_t size)
{
	while (size) {
		ssize_t written = write(fd, data, size);

		if (written >= 0) {
			data = (const char *)data + written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}
