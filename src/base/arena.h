#ifndef PMTOP_BASE_ARENA_H
#define PMTOP_BASE_ARENA_H

#include <stddef.h>

/* Many small allocations that are freed together. A zeroed arena is empty and ready. */
struct arena {
	struct arena_block *blocks;
};

/* Zeroed and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));

/* NULL stays NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));

/* Leaves the arena empty and ready. */
void arena_free(struct arena *arena);

#endif
