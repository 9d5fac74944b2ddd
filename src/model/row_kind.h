#ifndef PMTOP_MODEL_ROW_KIND_H
#define PMTOP_MODEL_ROW_KIND_H

#include "model/focus.h"
#include "model/row.h"

/* Only a kind's source names it. Everything else asks its entry in `row_kinds`. */
enum pane_kind {
	PANE_CPU,
	PANE_TASK,
	PANE_CGROUP,
	PANE_FUNCTION,
	PANE_STACK,
	PANE_LINE,
	PANE_UNCORE,
	PANE_GPU,
	PANE_ENGINE,
	PANE_GPU_TASK,
	PANE_SAMPLE,
	PANE_KIND_COUNT,
};

enum row_trait {
	/* Counted by the CPUs' own counters, so any such pane can take another's columns. */
	ROW_CORE = 1 << 0,
	ROW_OWN_SPAN = 1 << 1,	   /* a CPU or a device, read over an interval of its own */
	ROW_OF_CPUS = 1 << 2,	   /* a CPU, or several rolled up */
	ROW_OF_TASKS = 1 << 3,	   /* summed from the counts of threads */
	ROW_SAMPLED = 1 << 4,	   /* summed from samples */
	ROW_OF_GPUS = 1 << 5,	   /* a GPU, or a part of its work */
	ROW_HAS_PID = 1 << 6,	   /* belongs to one process */
	ROW_MACHINE_WIDE = 1 << 7, /* beside the point when only some tasks are watched */
	ROW_GROUPS = 1 << 8,	   /* can be listed by thread and by --group-by, and exits */
	ROW_HAS_STACK = 1 << 9,
	ROW_HAS_LINE = 1 << 10,
	ROW_STREAM = 1 << 11, /* one event in time: never summed, and no view can name the kind */
	ROW_PARTS_ADD_UP = 1 << 12, /* each row has only some of a column's operands */
};

/* What tells one row of a pane from another, most significant first. */
struct row_identity {
	int64_t numbers[5];
	const char *texts[3];
};

#define ROW_ID_SIZE 48
#define ROW_FIELDS_MAX 16

struct row_kind {
	const char *name;  /* in views, --pane, JSON and recordings */
	const char *title; /* for people */
	unsigned traits;
	enum pane_kind table;	  /* the snapshot's table that its rows are summed from */
	enum pane_kind drills_to; /* what a row opens; the kind itself if nothing */
	const struct row_field *const *fields; /* ends with NULL; see row_kind_fields() */
	const struct row_field *name_field;
	struct row_identity (*identify)(const struct row_key *key);
	/* Reduces the key of a snapshot's row to that of the pane's row that it is part of. */
	void (*project)(struct row_key *key, const struct focus *focus);
	/* Makes it the key of the row that stands for all those which a total has no room for. */
	void (*fold)(struct row_key *key);
};

extern const struct row_kind row_kinds[PANE_KIND_COUNT];

/* Whether it has all of `traits`. */
static inline bool row_kind_is(enum pane_kind kind, unsigned traits)
{
	return (row_kinds[kind].traits & traits) == traits;
}

/* The first kind with all of `traits` and none of `without`; there must be one. */
enum pane_kind row_kind_with(unsigned traits, unsigned without);

/* Bit (1 << kind) for each kind that has all of `traits`. */
unsigned row_kind_mask(unsigned traits);

/* Only the kinds that a view can name. */
bool row_kind_parse(const char *name, enum pane_kind *kind);

/* The fields of a pane's rows, in the order of outputs. Returns how many. */
size_t row_kind_fields(enum pane_kind kind, const struct focus *focus,
		       const struct row_field *out[ROW_FIELDS_MAX]);

/* The field of that name, if a view can list it among a pane's columns; else NULL. */
const struct row_field *row_kind_find_detail(enum pane_kind kind, const char *name);

/* Equal for the same CPU, task, function or device in any interval, whatever its name is then. */
bool row_key_same(enum pane_kind kind, const struct row_key *a, const struct row_key *b);
uint64_t row_key_hash(enum pane_kind kind, const struct row_key *key);

/* The order of ids, for panes that are not sorted by a column and for ties. */
int row_key_compare(enum pane_kind kind, const struct row_key *a, const struct row_key *b);

/* CSV's `id` and `name`: "4711" and "postgres", "0" and "rcs0". The name is never NULL. */
char *row_key_id(enum pane_kind kind, const struct row_key *key, char out[ROW_ID_SIZE]);
const char *row_key_name(enum pane_kind kind, const struct row_key *key);

/* The idle task, in a pane of tasks or cgroups. */
bool row_key_is_idle(enum pane_kind kind, const struct row_key *key);

#endif
