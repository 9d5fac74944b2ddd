#ifndef WORKLOADS_PAGES_H
#define WORKLOADS_PAGES_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Takes exactly this many page faults, in user mode. */
static inline void pages_touch(long count)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)count * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		exit(EXIT_FAILURE);
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		((volatile char *)memory)[at] = 1;
	munmap(memory, size);
}

#endif
