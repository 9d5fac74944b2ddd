#ifndef PMTOP_MODEL_PLAN_H
#define PMTOP_MODEL_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/cpuset.h"
#include "model/builtin.h"
#include "model/value.h"

enum encoding_flag {
	ENCODING_EXCLUDE_USER = 1 << 0,
	ENCODING_EXCLUDE_KERNEL = 1 << 1,
	ENCODING_EXCLUDE_HV = 1 << 2,
	ENCODING_EXCLUDE_IDLE = 1 << 3,
	ENCODING_EXCLUDE_HOST = 1 << 4,
	ENCODING_EXCLUDE_GUEST = 1 << 5,
	ENCODING_PINNED = 1 << 6,
	ENCODING_EXCLUSIVE = 1 << 7,
	ENCODING_PRECISE_MAX = 1 << 8,	/* `precise` falls until the PMU takes it */
	ENCODING_NEEDS_PERIOD = 1 << 9, /* its PMU opens only sampling events, as AMD's IBS does */
	/* Cycles, in place of an event that this kind of core lacks: they show who ran there. */
	ENCODING_STAND_IN = 1 << 10,
};

/* What perf_event_open is told. */
struct encoding {
	uint32_t type;
	uint32_t flags;
	uint64_t config[4]; /* config, config1, config2, config3 */
	uint32_t precise;
	uint32_t bp_type;
	uint64_t period, frequency_hz; /* from `period=` or `freq=`, for the sampler; else 0 */
	const char *probed; /* interned: a uprobe's file or a kprobe's function, or NULL */
	const char *filter; /* interned: a tracepoint's, or NULL */
};

enum pmu_class {
	PMU_BUILTIN,  /* not perf: see model/builtin.h */
	PMU_SOFTWARE, /* any CPU or task, never multiplexed: software, tracepoint, msr */
	PMU_CORE,     /* a CPU's own counters; hybrid machines have several such PMUs */
	PMU_DEVICE,   /* shared by CPUs, opened on a cpumask, never on a task: uncore, RAPL, GPUs */
};

/* One column of every snapshot row. */
struct plan_counter {
	const char *name;   /* as --explain shows it */
	const char *pmu;    /* the instance: "software", "cpu_atom", "uncore_imc_3" */
	const char *family; /* the instance without its number: "uncore_imc" */
	enum pmu_class class;
	enum builtin_id builtin;
	struct encoding encoding;
	size_t group;
	enum counter_kind kind;
	double scale;	  /* a reading times this is in `unit` */
	const char *unit; /* "" for a plain count */
	bool foreign;	  /* of another processor's profile: nothing may stand in for it */
	bool per_package; /* read on one CPU of each package and die */
	/*
	 * Anything but exact means refused: it is never opened, keeps its encoding if it has one,
	 * and is alone in its group. /proc may still supply a task's figure for it.
	 */
	enum value_state state;
	const char *reason; /* interned. Why refused, or a limit on its counts: "user mode only" */
	bool unlisted;	    /* the PMU does not list it, so its zeros mean nothing */
};

/* Counters that are opened, scheduled and read together; the first leads. */
struct plan_group {
	const char *pmu;
	enum pmu_class class; /* of the hardware among its members, if any */
	size_t first_counter, counter_count;
	bool everywhere;    /* on each CPU, whenever it is online; else on `cpus` */
	struct cpuset cpus; /* a hybrid PMU's CPUs, or a device's cpumask */
	bool rotates;	    /* when planned, it had to share its PMU with other groups */
};

/* The query's event of the same index, and the counters that count it. */
struct plan_event {
	const char *name, *spec;
	int group; /* its {} group, or 0 */
	/* At least one. Those of one PMU count the same thing; different PMUs add up. */
	size_t *counters;
	size_t counter_count;
};

/* Whether the kernel lets this process do something. */
struct plan_access {
	enum value_state state; /* exact, denied or unsupported */
	const char *reason;	/* interned: the cause and the smallest remedy */
};

/* Strings and each event's list live in the arena; the three top arrays grow by ARRAY_PUSH. */
struct plan {
	struct plan_event *events;
	size_t event_count;
	struct plan_counter *counters;
	size_t counter_count;
	struct plan_group *groups;
	size_t group_count;
	struct plan_access cpus;  /* counting a whole CPU */
	struct plan_access tasks; /* counting one's own tasks */
	struct arena arena;
};

struct plan *plan_new(void);
struct plan *plan_copy(const struct plan *plan);
void plan_free(struct plan *plan);

/* False for builtins and for refused counters. */
bool plan_group_opens(const struct plan *plan, const struct plan_group *group);
bool plan_has_builtin(const struct plan *plan, enum builtin_id builtin);
bool plan_has_owner(const struct plan *plan, enum counter_owner owner);
/* Whether it opens any counter of this class of PMU. */
bool plan_counts_on(const struct plan *plan, enum pmu_class class);
bool plan_rotates(const struct plan *plan); /* on a core PMU */
bool plan_group_covers(const struct plan_group *group, int cpu);

#endif
