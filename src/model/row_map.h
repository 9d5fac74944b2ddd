#ifndef PMTOP_MODEL_ROW_MAP_H
#define PMTOP_MODEL_ROW_MAP_H

#include "base/hash.h"
#include "model/pane.h"
#include "model/plan.h"

/* A pane's rows being summed by key: counts and times, but no values yet. */
struct row_map {
	enum pane_kind kind;
	const struct plan *plan;
	struct arena *arena;	    /* holds the rows' strings and counts */
	struct stack_table *stacks; /* holds their stacks */
	struct frame_row *rows;
	size_t row_count;
	struct hash_index index;
};

/* A zeroed row outside the index, for a total. */
struct frame_row row_map_blank_row(const struct row_map *map);

/* The row with this key, added if it is new. It moves when another is added. */
struct frame_row *row_map_get(struct row_map *map, const struct row_key *key);

/* Adds a part's time on a CPU, and weighs in its skew. */
void frame_row_add_time(struct frame_row *row, double counted_s, double skew_s);
/* Sets the time over which the rates of a task or function are taken. */
void frame_row_set_interval(struct frame_row *row, double interval_s);

/*
 * Adds a row's samples, its times other than `seconds`, and its counts. A process's own counts
 * are added only if `with_process`, and a cgroup's own never.
 */
void row_map_merge(const struct row_map *map, struct frame_row *sum, const struct frame_row *part,
		   bool with_process);

/* Frees the index and leaves the map empty; the rows pass to `pane`. */
void row_map_finish(struct row_map *map, struct frame_pane *pane);

#endif
