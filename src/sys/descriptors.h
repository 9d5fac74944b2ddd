#ifndef PMTOP_SYS_DESCRIPTORS_H
#define PMTOP_SYS_DESCRIPTORS_H

#include <stdbool.h>

/*
 * The highest descriptors that the limit allows are left for files that are read and closed. A
 * task whose files in /proc could not be opened would pass for one that has exited.
 */
#define DESCRIPTORS_RESERVED 8

bool descriptor_is_reserved(int fd);

/* Whether this many more can be opened. */
bool descriptors_are_free(int count);

#endif
