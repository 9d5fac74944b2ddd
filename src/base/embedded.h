#ifndef PMTOP_BASE_EMBEDDED_H
#define PMTOP_BASE_EMBEDDED_H

#include <stddef.h>

/* A file built into the program, such as "views/os.yaml". A NUL follows the data. */
struct embedded_file {
	const char *path;
	const char *data;
	size_t size;
};

/* Ends with a NULL path. The build generates it. */
extern const struct embedded_file embedded_files[];

const struct embedded_file *embedded_find(const char *path);

#endif
