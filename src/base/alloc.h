#ifndef PMTOP_BASE_ALLOC_H
#define PMTOP_BASE_ALLOC_H

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* These never return NULL: without memory the program exits with status 1. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *xreallocarray(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull, malloc));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* NULL stays NULL. */
char *xstrdup(const char *text);

void *array_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/*
 * Appends a zeroed element to a heap array and yields its address. The capacity follows from the
 * count, so the array must start as NULL and grow only this way; lowering the count is fine.
 */
#define ARRAY_PUSH(items, count)                                                                   \
	((items) = array_grow((items), (count), sizeof(*(items))), &(items)[(count)++])

/*
 * Blocks up to this size stay in the heap when freed. Each interval needs the memory of the last,
 * and faulting it in anew costs as much as the work.
 */
void alloc_keep_freed(int bytes);

#endif
