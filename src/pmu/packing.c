/* Packs items into few groups. It knows nothing of counters: the kernel judges every step. */
#include "pmu/packing.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"

/* Bounds on the search, which keep a thousand events from taking a million probes. */
#define MAX_VARIANT_TRIALS 16
#define MAX_COMPANION_TRIALS 32
#define MAX_GROUP_TRIALS 24

/* A wish or a single item: what first-fit moves as a whole. */
struct unit {
	struct item_set set;
	bool whole; /* it fits in a group of its own */
	size_t group, order;
};

static bool item_set_has(const struct item_set *set, size_t item)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i] == item)
			return true;
	return false;
}

bool item_set_add(struct item_set *set, size_t item)
{
	if (item_set_has(set, item))
		return true;
	if (set->count == PERF_GROUP_MAX)
		return false;
	set->items[set->count++] = item;
	return true;
}

static bool add_all(struct item_set *set, const struct item_set *more)
{
	for (size_t i = 0; i < more->count; i++)
		if (!item_set_add(set, more->items[i]))
			return false;
	return true;
}

static size_t overlap(const struct item_set *a, const struct item_set *b)
{
	size_t shared = 0;

	for (size_t i = 0; i < a->count; i++)
		shared += item_set_has(b, a->items[i]);
	return shared;
}

void packing_free(struct packing *packing)
{
	free(packing->items);
	free(packing->wishes);
	free(packing->groups);
}

void packing_encode(const struct packing *packing, const struct packed_group *group,
		    struct probe_group *trial)
{
	trial->count = 0;
	for (size_t i = 0; i < group->members.count; i++) {
		const struct item *item = &packing->items[group->members.items[i]];

		if (!item->target.vouched)
			trial->members[trial->count++] = item->variants[group->variant[i]];
	}
}

/* Steps to the next choice of variants that differs at or before the refused member. */
static bool next_variants(const struct packing *packing, struct packed_group *group, size_t refused)
{
	for (size_t i = group->members.count; i-- > 0;) {
		const struct item *item = &packing->items[group->members.items[i]];

		refused += item->target.vouched; /* those were not part of the trial */
		if (i <= refused && group->variant[i] + 1U < item->variant_count) {
			group->variant[i]++;
			return true;
		}
		group->variant[i] = 0;
	}
	return false;
}

/* Tries the members in this order. Returns 0, or the verdict on the first choice of variants. */
static int try_in_order(const struct packing *packing, const struct item_set *members,
			struct packed_group *group)
{
	struct probe_group trial;
	int first = 0;

	*group = (struct packed_group){ .members = *members };
	for (int trials = 0; trials < MAX_VARIANT_TRIALS; trials++) {
		size_t refused;
		int rc;

		packing_encode(packing, group, &trial);
		rc = probe_try(&trial, packing->cpu, &refused);
		if (!rc)
			return 0;
		first = first ? first : rc;
		if (!next_variants(packing, group, refused))
			break;
	}
	*group = (struct packed_group){ .members = *members, .never_runs = first > 0 };
	return first;
}

/* Tries the items behind their companions. */
static int try_set(const struct packing *packing, const struct item_set *set,
		   struct packed_group *group)
{
	struct item_set members = { 0 };

	for (size_t i = 0; i < set->count; i++) {
		size_t companion = packing->items[set->items[i]].companion;

		if (companion != NO_ITEM)
			item_set_add(&members, companion);
	}
	return add_all(&members, set) ? try_in_order(packing, &members, group) : -E2BIG;
}

static bool works_behind(const struct packing *packing, size_t companion, size_t index)
{
	const struct item_set pair = { { companion, index }, 2 };
	struct packed_group group;

	return companion != NO_ITEM && companion != index &&
	       try_in_order(packing, &pair, &group) == 0;
}

/* An event that is wanted anyway makes the cheapest companion; the profile's comes next. */
static void find_companion(struct packing *packing, size_t index)
{
	struct item *item = &packing->items[index];
	size_t named = item->companion;
	bool search = item->verdict == -EINVAL;
	int trials = 0;

	if (named != NO_ITEM && (packing->items[named].wanted || !search) &&
	    works_behind(packing, named, index)) {
		item->verdict = 0;
		return;
	}
	for (size_t i = 0; search && i < packing->item_count; i++) {
		const struct item *other = &packing->items[i];

		if (!other->wanted || other->verdict || other->companion != NO_ITEM)
			continue;
		if (trials++ < MAX_COMPANION_TRIALS && works_behind(packing, i, index)) {
			item->companion = i;
			item->verdict = 0;
			return;
		}
	}
	if (search && works_behind(packing, named, index))
		item->verdict = 0;
	else
		item->companion = NO_ITEM;
}

static void judge_items(struct packing *packing)
{
	struct packed_group group;

	for (size_t i = 0; i < packing->item_count; i++) {
		const struct item_set alone = { { i }, 1 };

		if (packing->items[i].wanted)
			packing->items[i].verdict = try_in_order(packing, &alone, &group);
	}
	for (size_t i = 0; i < packing->item_count; i++)
		if (packing->items[i].wanted)
			find_companion(packing, i);
}

/* The wanted items with no fault found so far. False if they are too many for one group. */
static bool gather_sound(const struct packing *packing, struct item_set *set)
{
	set->count = 0;
	for (size_t i = 0; i < packing->item_count; i++)
		if (packing->items[i].wanted && !packing->items[i].verdict && !item_set_add(set, i))
			return false;
	return true;
}

static void add_group(struct packing *packing, const struct packed_group *group)
{
	if (group->members.count)
		*ARRAY_PUSH(packing->groups, packing->group_count) = *group;
}

/* A written group is never split; a member that it cannot hold is left out. */
static void pack_written(struct packing *packing)
{
	struct packed_group kept = { 0 }, group;
	struct item_set set;

	if (gather_sound(packing, &set) && try_in_order(packing, &set, &group) >= 0) {
		add_group(packing, &group);
		return;
	}
	judge_items(packing);
	for (size_t i = 0; i < packing->item_count; i++) {
		struct item *item = &packing->items[i];
		int rc;

		if (!item->wanted || item->verdict < 0)
			continue;
		set = kept.members;
		rc = item_set_add(&set, i) ? try_set(packing, &set, &group) : -E2BIG;
		if (rc >= 0)
			kept = group;
		else if (rc == -EMFILE || rc == -ENFILE)
			item->verdict = rc;
		else
			item->left_out = true;
	}
	add_group(packing, &kept);
}

static bool try_joining(struct packing *packing, size_t index, const struct item_set *set)
{
	struct item_set joined = packing->groups[index].members;
	struct packed_group group;

	if (overlap(set, &joined) == set->count)
		return true;
	if (!add_all(&joined, set) || try_set(packing, &joined, &group))
		return false;
	packing->groups[index] = group;
	return true;
}

/* Prefers the groups that hold most of `near`. Returns the group's index, or NO_ITEM. */
static size_t place(struct packing *packing, const struct item_set *set,
		    const struct item_set *near)
{
	size_t count = packing->group_count;
	struct packed_group group;
	int trials = 0;

	for (size_t shared = near->count + 1; shared-- > 0;) {
		size_t oldest = !shared && count > MAX_GROUP_TRIALS ? count - MAX_GROUP_TRIALS : 0;

		for (size_t i = oldest; i < count; i++)
			if (overlap(near, &packing->groups[i].members) == shared &&
			    trials++ < 2 * MAX_GROUP_TRIALS && try_joining(packing, i, set))
				return i;
	}
	if (try_set(packing, set, &group) < 0 || (group.never_runs && set->count > 1))
		return NO_ITEM;
	add_group(packing, &group);
	return count;
}

static size_t find_group(const struct packing *packing, size_t item)
{
	for (size_t i = 0; i < packing->group_count; i++)
		if (item_set_has(&packing->groups[i].members, item))
			return i;
	return NO_ITEM;
}

/* A wish that no group can hold is spread over as few as possible. */
static void place_unit(struct packing *packing, struct unit *unit)
{
	unit->group = unit->whole ? place(packing, &unit->set, &unit->set) : NO_ITEM;
	if (unit->group != NO_ITEM)
		return;
	for (size_t i = 0; i < unit->set.count; i++) {
		const struct item_set single = { { unit->set.items[i] }, 1 };

		unit->group = find_group(packing, single.items[0]);
		if (unit->group == NO_ITEM)
			unit->group = place(packing, &single, &unit->set);
	}
}

static int compare_sizes(size_t a, size_t b)
{
	return (a > b) - (a < b);
}

/* Wishes that can be granted, largest first; then the others; then single items. */
static int by_difficulty(const void *left, const void *right)
{
	const struct unit *a = left, *b = right;
	size_t a_rank = a->set.count == 1 ? 0 : a->whole ? a->set.count : 1;
	size_t b_rank = b->set.count == 1 ? 0 : b->whole ? b->set.count : 1;

	return a_rank != b_rank ? compare_sizes(b_rank, a_rank) : compare_sizes(a->order, b->order);
}

static int by_falling_group(const void *left, const void *right)
{
	const struct unit *a = left, *b = right;

	return a->group != b->group ? compare_sizes(b->group, a->group) : by_difficulty(a, b);
}

static size_t make_units(const struct packing *packing, struct unit *units)
{
	struct packed_group group;
	size_t count = 0;

	for (size_t i = 0; i < packing->wish_count; i++) {
		const struct item_set *wish = &packing->wishes[i];
		struct unit unit = { .order = count };
		bool repeated = false;

		for (size_t j = 0; j < wish->count; j++)
			if (!packing->items[wish->items[j]].verdict)
				item_set_add(&unit.set, wish->items[j]);
		for (size_t j = 0; j < count && !repeated; j++)
			repeated = units[j].whole &&
				   overlap(&unit.set, &units[j].set) == unit.set.count;
		if (unit.set.count < 2 || repeated)
			continue;
		unit.whole = try_set(packing, &unit.set, &group) == 0;
		units[count++] = unit;
	}
	for (size_t i = 0; i < packing->item_count; i++) {
		if (packing->items[i].wanted && !packing->items[i].verdict) {
			units[count] = (struct unit){ .set = { { i }, 1 }, .order = count };
			count++;
		}
	}
	return count;
}

static void first_fit(struct packing *packing, struct unit *units, size_t count,
		      int (*order)(const void *, const void *))
{
	packing->groups = NULL;
	packing->group_count = 0;
	qsort(units, count, sizeof(*units), order);
	for (size_t i = 0; i < count; i++)
		place_unit(packing, &units[i]);
}

/*
 * What ended up in the last groups was hardest to place, so a second pass starts with that. Two
 * groups cannot be bettered, since one was tried.
 */
static void pack_in_turns(struct packing *packing)
{
	struct unit *units = xcalloc(packing->wish_count + packing->item_count, sizeof(*units));
	size_t count = make_units(packing, units);

	first_fit(packing, units, count, by_difficulty);
	if (packing->group_count > 2) {
		struct packed_group *first = packing->groups;
		size_t first_count = packing->group_count;

		first_fit(packing, units, count, by_falling_group);
		if (packing->group_count < first_count) {
			free(first);
		} else {
			free(packing->groups);
			packing->groups = first;
			packing->group_count = first_count;
		}
	}
	free(units);
}

static void pack_loose(struct packing *packing)
{
	struct packed_group group;
	struct item_set set;

	judge_items(packing);
	if (gather_sound(packing, &set) && try_set(packing, &set, &group) == 0)
		add_group(packing, &group);
	else
		pack_in_turns(packing);
	/* Whatever holds its counter may let go, so it is opened all the same. */
	for (size_t i = 0; i < packing->item_count; i++) {
		group = (struct packed_group){ .members = { { i }, 1 }, .never_runs = true };
		if (packing->items[i].verdict == PROBE_NEVER_RUNS)
			add_group(packing, &group);
	}
}

void packing_solve(struct packing *packing)
{
	if (packing->written)
		pack_written(packing);
	else
		pack_loose(packing);
}
