#ifndef PMTOP_MODEL_BUILTIN_H
#define PMTOP_MODEL_BUILTIN_H

enum counter_kind {
	COUNTER_INCREASE,   /* a reading is what happened during the interval */
	COUNTER_LEVEL_SUM,  /* a level, such as bytes in use: rows add up, intervals average */
	COUNTER_LEVEL_MEAN, /* a level, such as a temperature: rows and intervals average */
	COUNTER_MAXIMUM,    /* rows and intervals keep the highest */
};

/* Whose figure a counter is, which decides how often it counts in a sum of rows. */
enum counter_owner {
	OWNER_THREAD, /* a thread's while on one CPU, or a CPU's: every perf event of a core */
	OWNER_CPU,    /* only CPUs have it */
	/* Each of a process's rows in a snapshot repeats it, and a sum takes it once. */
	OWNER_PROCESS,
	/* From the snapshot's table of cgroups. A task shows its cgroup's, and a sum has none. */
	OWNER_CGROUP,
	OWNER_SAMPLE, /* only sampled rows have it */
	OWNER_PANE,   /* follows from a pane's rows; no collector supplies it */
	OWNER_GPU,
	OWNER_ENGINE, /* only a GPU's engines have it */
};

/* Counters that pmtop's collectors supply themselves. Any formula can name them like events. */
enum builtin_id {
	BUILTIN_NONE,
#define BUILTIN(id, ...) BUILTIN_##id,
#include "model/builtin.def"
#undef BUILTIN
	BUILTIN_COUNT,
};

struct builtin {
	const char *name;
	enum counter_owner owner;
	enum counter_kind kind;
	double scale;
	const char *unit;
	const char *about;
};

/* Indexed by id; the entry of BUILTIN_NONE is blank. */
extern const struct builtin builtins[BUILTIN_COUNT];

enum builtin_id builtin_find(const char *name);

#endif
