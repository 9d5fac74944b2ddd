#include "record/source.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_AHEAD 4096
#define LARGEST_READ ((size_t)1 << 20)

void source_init(struct source *source, int fd)
{
	off_t origin = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	*source = (struct source){ .fd = fd };
	source->seekable = origin >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	source->origin = source->seekable ? (uint64_t)origin : 0;
	wire_reserve(&source->window, READ_AHEAD);
}

void source_free(struct source *source)
{
	free(source->window.data);
}

static void slide(struct source *source, uint64_t offset)
{
	struct wire_buffer *window = &source->window;
	uint64_t passed = offset - source->offset;

	window->size =
		offset >= source->offset && passed < window->size ? window->size - passed : 0;
	if (window->size && passed)
		memmove(window->data, window->data + passed, window->size);
	source->offset = offset;
}

static ssize_t read_file(const struct source *source, void *out, size_t size, uint64_t offset)
{
	const struct source_part *parts = source->parts;
	size_t low = 0, high = source->part_count;

	if (!parts)
		return pread(source->fd, out, size, (off_t)(source->origin + offset));
	while (high - low > 1)
		*(parts[(low + high) / 2].offset <= offset ? &low : &high) = (low + high) / 2;
	if (high < source->part_count && size > parts[high].offset - offset)
		size = parts[high].offset - offset;
	return pread(parts[low].fd, out, size, (off_t)(offset - parts[low].offset));
}

/* In steps, so that memory follows the bytes that exist and not a length that claims them. */
static ssize_t read_more(struct source *source, size_t missing)
{
	size_t size = (missing < LARGEST_READ ? missing : LARGEST_READ) + READ_AHEAD;
	uint8_t *end = wire_reserve(&source->window, size);
	ssize_t got;

	if (source->seekable)
		got = read_file(source, end, size, source->offset + source->window.size);
	else if (poll(&(struct pollfd){ .fd = source->fd, .events = POLLIN }, 1, 0) <= 0)
		return -EAGAIN;
	else
		got = read(source->fd, end, size);
	if (got < 0)
		return errno == EINTR ? -EAGAIN : -errno;
	source->window.size += (size_t)got;
	return got;
}

int source_view(struct source *source, uint64_t offset, size_t size, struct wire_span *bytes)
{
	struct wire_buffer *window = &source->window;

	if (offset < source->offset || offset + size > source->offset + window->size) {
		ssize_t got = 1;

		slide(source, offset);
		while (got > 0 && window->size < size)
			got = read_more(source, size - window->size);
		if (got < 0)
			return (int)got;
	}
	bytes->data = window->data + (offset - source->offset);
	bytes->size = window->size - (offset - source->offset);
	return 0;
}
