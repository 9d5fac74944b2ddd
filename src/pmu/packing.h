#ifndef PMTOP_PMU_PACKING_H
#define PMTOP_PMU_PACKING_H

#include "pmu/access.h"
#include "pmu/probe.h"

#define ITEM_MAX_VARIANTS 8
#define NO_ITEM SIZE_MAX

/* One thing to count. Several of a query's events may share it. */
struct item {
	const char *name;
	struct target target;
	struct encoding variants[ITEM_MAX_VARIANTS]; /* the target's, then its alternatives */
	size_t variant_count;
	size_t companion; /* the item that must precede it, or NO_ITEM */
	bool wanted;	  /* false for one that is only there as a companion */

	/* Found by packing_solve(). */
	int verdict;   /* of trying it with no other wanted item: 0, PROBE_NEVER_RUNS or -errno */
	bool left_out; /* accepted so, but not in its written group */
};

struct item_set {
	size_t items[PERF_GROUP_MAX];
	size_t count;
};

struct packed_group {
	struct item_set members;	 /* in the order of opening */
	uint8_t variant[PERF_GROUP_MAX]; /* each member's */
	bool never_runs;
};

/* Items that compete for one PMU's counters, or the members of one {} group. */
struct packing {
	struct pmu *pmu;
	int written; /* 0: any grouping will do. Else they form one group, in their order */
	int cpu;     /* where to probe */
	struct item *items;
	size_t item_count;
	struct item_set *wishes; /* items that should share a group */
	size_t wish_count;
	struct packed_group *groups; /* the result */
	size_t group_count;
};

/* Adds an item that is not in the set yet, if there is room. */
bool item_set_add(struct item_set *set, size_t item);

/* Puts each wanted item that the kernel accepts in at least one group. */
void packing_solve(struct packing *packing);
void packing_free(struct packing *packing);

/* The group as the kernel is asked about it. */
void packing_encode(const struct packing *packing, const struct packed_group *group,
		    struct probe_group *trial);

#endif
