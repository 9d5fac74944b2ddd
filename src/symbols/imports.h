#ifndef PMTOP_SYMBOLS_IMPORTS_H
#define PMTOP_SYMBOLS_IMPORTS_H

#include <stdbool.h>

/*
 * Whether this program uses nothing but the C library, and none of its ways to start a task or
 * another program. One that makes its own system calls can still do so.
 */
bool imports_start_no_task(int fd);

#endif
