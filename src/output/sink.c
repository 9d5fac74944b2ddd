#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

struct sink {
	struct file_place place;
	bool replaces;
	char draft[32]; /* the next file's name until it is whole; no collector reads a .tmp */
	int fd;		/* -1 between drafts */
	int failure;
	FILE *stream;
	char buffer[64 * 1024];
};

static int open_draft(struct sink *sink)
{
	uint64_t unique = (uint64_t)getpid();

	/* Containers that share the folder may share a pid too. */
	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0 && errno != EAGAIN)
		return -errno;
	snprintf(sink->draft, sizeof(sink->draft), ".pmtop-%016" PRIx64 ".tmp", unique);
	sink->fd = openat(sink->place.directory, sink->draft,
			  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	return sink->fd < 0 ? -errno : 0;
}

static int end_draft(struct sink *sink, bool keep)
{
	int directory = sink->place.directory;
	int result = close(sink->fd) < 0 ? -errno : 0;

	sink->fd = -1;
	if (keep && !result && renameat(directory, sink->draft, directory, sink->place.name) < 0)
		result = -errno;
	if (!keep || result)
		unlinkat(directory, sink->draft, 0);
	return result;
}

static ssize_t write_stream(void *cookie, const char *data, size_t size)
{
	struct sink *sink = cookie;

	if (!sink->failure && sink->fd < 0)
		sink->failure = open_draft(sink);
	if (!sink->failure)
		sink->failure = file_write_all(sink->fd, data, size);
	return (ssize_t)size;
}

static int describe(const struct sink *sink, int result, struct error *err)
{
	if (!result)
		return 0;
	return error_set(err, -result, "cannot write %s: %s", sink->place.path, strerror(-result));
}

static int open_path(struct sink *sink, const char *path, bool replace, struct error *err)
{
	int result = file_place_find(path, &sink->place, err);

	if (result)
		return result;
	sink->replaces =
		replace && !sink->place.in_proc && (!sink->place.type || S_ISREG(sink->place.type));
	if (sink->replaces) {
		/* A folder that cannot be written is reported now, not an interval later. */
		result = open_draft(sink);
		return describe(sink, result ? result : end_draft(sink, false), err);
	}
	sink->fd = file_place_open(&sink->place, O_CREAT | O_TRUNC, 0666, err);
	return sink->fd < 0 ? sink->fd : 0;
}

int sink_open(const char *path, bool replace, struct sink **out, struct error *err)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));
	int result = 0;

	sink->place = (struct file_place){ .path = "standard output", .directory = AT_FDCWD };
	sink->fd = STDOUT_FILENO;
	if (path && !text_equal(path, "-")) {
		sink->fd = -1;
		result = open_path(sink, path, replace, err);
	}
	if (!result) {
		sink->stream =
			fopencookie(sink, "w", (cookie_io_functions_t){ .write = write_stream });
		result = sink->stream ? 0 : describe(sink, -ENOMEM, err);
	}
	if (result) {
		sink_close(sink, NULL);
		return result;
	}
	setvbuf(sink->stream, sink->buffer, _IOFBF, sizeof(sink->buffer));
	__fsetlocking(sink->stream, FSETLOCKING_BYCALLER);
	*out = sink;
	return 0;
}

FILE *sink_stream(struct sink *sink)
{
	return sink->stream;
}

int sink_flush(struct sink *sink, struct error *err)
{
	fflush(sink->stream);
	if (sink->replaces && sink->fd >= 0) {
		int result = end_draft(sink, !sink->failure);

		if (!sink->failure)
			sink->failure = result;
	}
	return describe(sink, sink->failure, err);
}

int sink_close(struct sink *sink, struct error *err)
{
	int result = 0;

	if (sink->stream)
		fclose(sink->stream);
	if (sink->fd >= 0 && sink->fd != STDOUT_FILENO && close(sink->fd) < 0)
		result = describe(sink, -errno, err);
	file_place_close(&sink->place);
	free(sink);
	return result;
}
