#ifndef PMTOP_BASE_FILE_H
#define PMTOP_BASE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

/* Where a path leads, pinned so that nobody can redirect it afterwards. */
struct file_place {
	const char *path; /* borrowed, for messages */
	int directory;
	char name[NAME_MAX + 1];
	mode_t type;  /* the S_IFMT bits of what is there, or 0 */
	bool in_proc; /* `name` is one of the kernel's links to an open file */
};

/* With privilege, refuses a link or FIFO that belongs neither to root nor to the user who ran
 * pmtop. */
int file_place_find(const char *path, struct file_place *place, struct error *err);

/* The same, for a path relative to a directory, which stays open. */
int file_place_find_at(int directory, const char *path, struct file_place *place,
		       struct error *err);
void file_place_close(struct file_place *place);

/* Opens for writing, with `flags` added. Returns the descriptor or -errno. */
int file_place_open(const struct file_place *place, int flags, mode_t mode, struct error *err);

/* Waits as long as the reader takes. Returns 0 or -errno. */
int file_write_all(int fd, const void *data, size_t size);

#endif
