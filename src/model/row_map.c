#include "model/row_map.h"

#include "base/alloc.h"

struct frame_row row_map_blank_row(const struct row_map *map)
{
	return (struct frame_row){
		.key = row_key_blank(),
		.counts = arena_alloc(map->arena, map->plan->counter_count, sizeof(struct count)),
	};
}

struct frame_row *row_map_get(struct row_map *map, const struct row_key *key)
{
	struct frame_row *row;

	if (!row_kind_is(map->kind, ROW_STREAM)) {
		struct hash_probe probe =
			hash_index_probe(&map->index, row_key_hash(map->kind, key));

		while (hash_probe_next(&probe))
			if (row_key_same(map->kind, &map->rows[probe.item].key, key))
				return &map->rows[probe.item];
		hash_probe_insert(&probe, map->row_count);
	}
	row = ARRAY_PUSH(map->rows, map->row_count);
	*row = row_map_blank_row(map);
	row->key = *key;
	row->key.samples = 0;
	row->key.tasks = 0;
	row_key_keep(&row->key, map->arena, map->stacks);
	return row;
}

void frame_row_add_time(struct frame_row *row, double counted_s, double skew_s)
{
	row->times[FORMULA_COUNTED_SECONDS] += counted_s;
	if (counted_s > 0)
		row->skew_s +=
			(skew_s - row->skew_s) * counted_s / row->times[FORMULA_COUNTED_SECONDS];
}

void frame_row_set_interval(struct frame_row *row, double interval_s)
{
	row->times[FORMULA_SECONDS] = row->times[FORMULA_CAPACITY_SECONDS] =
		interval_s + row->skew_s;
}

void row_map_merge(const struct row_map *map, struct frame_row *sum, const struct frame_row *part,
		   bool with_process)
{
	sum->key.samples += part->key.samples;
	sum->thread_count += part->thread_count;
	sum->cpu_bits |= part->cpu_bits;
	sum->times[FORMULA_CAPACITY_SECONDS] += part->times[FORMULA_CAPACITY_SECONDS];
	frame_row_add_time(sum, part->times[FORMULA_COUNTED_SECONDS], part->skew_s);
	for (size_t i = 0; i < map->plan->counter_count; i++) {
		enum counter_owner owner = builtins[map->plan->counters[i].builtin].owner;

		if (owner != OWNER_CGROUP && (with_process || owner != OWNER_PROCESS))
			count_add_filled(&sum->counts[i], &part->counts[i]);
	}
}

void row_map_finish(struct row_map *map, struct frame_pane *pane)
{
	pane->rows = map->rows;
	pane->row_count = map->row_count;
	map->rows = NULL;
	map->row_count = 0;
	hash_index_free(&map->index);
}
