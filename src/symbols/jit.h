#ifndef PMTOP_SYMBOLS_JIT_H
#define PMTOP_SYMBOLS_JIT_H

#include <stdint.h>
#include <sys/types.h>

/* The perf-PID.map file in which a process lists the code that it has generated. */
struct jit_map {
	char name[32]; /* the path, as the process sees it */
	int tmp_fd;    /* its /tmp, held so that the file can be read after it has gone */
	uid_t owner;
	int64_t born_ns; /* since the Unix epoch */
	off_t size_read;
	int64_t modified_read_ns;
};

struct jit_map *jit_map_new(int pid);
void jit_map_free(struct jit_map *map);

/* A descriptor if the file has changed since the last call and can be believed, else -1. */
int jit_map_open_changed(struct jit_map *map);

#endif
