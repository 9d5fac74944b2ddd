#ifndef PMTOP_TESTS_FUZZ_FUZZ_H
#define PMTOP_TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUZZ_PATH_SIZE 32

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void fuzz_require(bool condition)
{
	if (!condition)
		abort();
}

/* A file in memory, for readers that take a path. The caller closes the descriptor. */
static inline int fuzz_file(const void *data, size_t size, char path[FUZZ_PATH_SIZE])
{
	int fd = memfd_create("input", 0);

	fuzz_require(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	snprintf(path, FUZZ_PATH_SIZE, "/proc/self/fd/%d", fd);
	return fd;
}

#endif
