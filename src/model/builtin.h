#ifndef PMTOP_MODEL_BUILTIN_H
#define PMTOP_MODEL_BUILTIN_H

enum counter_kind {
	COUNTER_INCREASE,   /* a reading is what happened during the interval */
	COUNTER_LEVEL_SUM,  /* a level, such as bytes in use: rows add up, intervals average */
	COUNTER_LEVEL_MEAN, /* a level, such as a temperature: rows and intervals average */
};

/* Counters that pmtop's collectors supply themselves. Any formula can name them like events. */
enum builtin_id {
	BUILTIN_NONE,
#define BUILTIN(id, name, kind, scale, unit, about) BUILTIN_##id,
#include "model/builtin.def"
#undef BUILTIN
	BUILTIN_COUNT,
};

struct builtin {
	const char *name;
	enum counter_kind kind;
	double scale;
	const char *unit;
	const char *about;
};

/* Indexed by id; the entry of BUILTIN_NONE is blank. */
extern const struct builtin builtins[BUILTIN_COUNT];

enum builtin_id builtin_find(const char *name);

#endif
