#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/spool.h"
#include "base/text.h"
#include "base/wire.h"

struct sink {
	struct file_place place;
	bool replaces, private, begun;
	bool own_fd;
	int fd; /* -1 when it replaces */
	int failure;
	struct spool *spool;
	struct wire_buffer contents; /* of the next replacement */
	FILE *stream;
	char buffer[64 * 1024];
};

/* The new file takes the old one's mode and, where that is allowed, its owner. */
static int inherit_access(const struct sink *sink, int fd)
{
	struct stat old;

	if (fstatat(sink->place.directory, sink->place.name, &old, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISREG(old.st_mode))
		return 0;
	if (fchown(fd, old.st_uid, old.st_gid) && fchown(fd, (uid_t)-1, old.st_gid) &&
	    errno != EPERM && errno != EINVAL)
		return -errno;
	return fchmod(fd, old.st_mode & ACCESSPERMS) ? -errno : 0;
}

/* The draft has a name only between its last byte and the rename, where the file system can. */
static int replace_file(struct sink *sink, bool keep)
{
	int directory = sink->place.directory, result;
	int fd = openat(directory, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
	uint64_t unique = (uint64_t)getpid();
	char draft[32], link[32];
	bool named;

	/* Containers that share the folder may share a pid too. No collector reads a .tmp. */
	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0)
		unique ^= (uintptr_t)sink;
	snprintf(draft, sizeof(draft), ".pmtop-%016" PRIx64 ".tmp", unique);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	named = fd < 0 || access(link, F_OK);
	if (named && fd >= 0)
		close(fd);
	if (named &&
	    (fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0)
		return -errno;
	result = file_write_all(fd, sink->contents.data, sink->contents.size);
	if (!result && keep && !named &&
	    linkat(AT_FDCWD, link, directory, draft, AT_SYMLINK_FOLLOW))
		result = -errno;
	result = result ? result : inherit_access(sink, fd);
	if (close(fd) && !result)
		result = -errno;
	if (keep && !result && renameat(directory, draft, directory, sink->place.name))
		result = -errno;
	if (!keep || result)
		unlinkat(directory, draft, 0);
	sink->contents.size = 0;
	return result;
}

static ssize_t write_stream(void *cookie, const char *data, size_t size)
{
	struct sink *sink = cookie;

	sink_begin(sink);
	if (sink->replaces)
		wire_append(&sink->contents, data, size);
	else if (!sink->failure)
		sink->failure = spool_write(sink->spool, data, size);
	return (ssize_t)size;
}

static int describe(const struct sink *sink, int result, struct error *err)
{
	if (!result)
		return 0;
	return error_set(err, -result, "cannot write %s: %s", sink->place.path,
			 result == -ETIMEDOUT ? "its reader has stalled" : strerror(-result));
}

static int open_path(struct sink *sink, const char *path, bool replace, struct error *err)
{
	int result = file_place_find(path, &sink->place, err);

	sink->fd = -1;
	if (result)
		return result;
	sink->replaces =
		replace && !sink->place.in_proc && (!sink->place.type || S_ISREG(sink->place.type));
	/* A folder that cannot be written is reported now, not an interval later. */
	if (sink->replaces)
		return describe(sink, replace_file(sink, false), err);
	/* Appending, so that a file which logrotate has emptied goes on from its start. */
	sink->fd =
		file_place_open(&sink->place, O_CREAT | O_APPEND, sink->private ? 0600 : 0666, err);
	sink->own_fd = sink->fd >= 0;
	return sink->fd < 0 ? sink->fd : 0;
}

int sink_open(const struct output_options *options, bool replace, struct sink **out,
	      struct error *err)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));
	int result = 0;

	sink->place = (struct file_place){ .path = options->to_stderr ? "standard error"
								      : "standard output",
					   .directory = AT_FDCWD };
	sink->fd = options->to_stderr ? STDERR_FILENO : STDOUT_FILENO;
	sink->private = options->private;
	if (options->path && !text_equal(options->path, "-"))
		result = open_path(sink, options->path, replace, err);
	if (!result) {
		sink->stream =
			fopencookie(sink, "w", (cookie_io_functions_t){ .write = write_stream });
		result = sink->stream ? 0 : describe(sink, -ENOMEM, err);
	}
	if (result) {
		sink_close(sink, NULL);
		return result;
	}
	if (!sink->replaces)
		sink->spool = sink->fd == STDERR_FILENO ? spool_of_stderr() : spool_open(sink->fd);
	setvbuf(sink->stream, sink->buffer, _IOFBF, sizeof(sink->buffer));
	__fsetlocking(sink->stream, FSETLOCKING_BYCALLER);
	*out = sink;
	return 0;
}

void sink_begin(struct sink *sink)
{
	bool begun = sink->begun;
	struct stat status;

	sink->begun = true;
	if (begun || !sink->own_fd || fstat(sink->fd, &status) || !S_ISREG(status.st_mode))
		return;
	if ((sink->private && status.st_mode & (S_IRWXG | S_IRWXO) &&
	     fchmod(sink->fd, status.st_mode & S_IRWXU)) ||
	    ftruncate(sink->fd, 0))
		sink->failure = -errno;
}

FILE *sink_stream(struct sink *sink)
{
	return sink->stream;
}

int sink_flush(struct sink *sink, struct error *err)
{
	fflush(sink->stream);
	if (sink->contents.size && !sink->failure)
		sink->failure = replace_file(sink, true);
	return describe(sink, sink->failure, err);
}

bool sink_is_behind(struct sink *sink)
{
	return sink->spool && spool_backlog(sink->spool) > SPOOL_MAX_BYTES / 2;
}

void sink_retract(struct sink *sink)
{
	if (sink->replaces && sink->place.type)
		replace_file(sink, true);
	else if (sink->replaces)
		unlinkat(sink->place.directory, sink->place.name, 0);
}

int sink_close(struct sink *sink, struct error *err)
{
	int known = sink->failure, result;

	if (sink->stream)
		fclose(sink->stream);
	result = spool_close(sink->spool);
	result = known ? 0 : result ? result : sink->failure;
	if (sink->own_fd && close(sink->fd) < 0 && !result)
		result = -errno;
	if (sink->own_fd && !sink->begun && !sink->place.type)
		unlinkat(sink->place.directory, sink->place.name, 0);
	result = describe(sink, result, err);
	file_place_close(&sink->place);
	free(sink->contents.data);
	free(sink);
	return result;
}
