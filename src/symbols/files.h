#ifndef PMTOP_SYMBOLS_FILES_H
#define PMTOP_SYMBOLS_FILES_H

#include <stdint.h>
#include <sys/stat.h>

/*
 * Opens a path that somebody else controls, for reading, if it is a regular file: a FIFO or a
 * device is never opened. `flags` is 0 or O_NOFOLLOW. Returns a descriptor or -1.
 */
int file_open_regular(int directory_fd, const char *path, int flags, struct stat *status);

/* The same, but with privilege it follows no link of another user, anywhere in the path. */
int file_open_guarded(int directory_fd, const char *path, struct stat *status);

/* A process's root directory, or -1. */
int file_open_root(int pid);

/* Any time that a file can claim, as nanoseconds since the Unix epoch. */
int64_t file_time_ns(struct timespec time);

/* Another descriptor of the same file; -1 stays -1. */
int file_copy(int fd);
/* Ignores -1. */
void file_close(int fd);

#endif
