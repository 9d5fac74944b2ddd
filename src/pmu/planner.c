/* Sorts a query's events into packings, one for each PMU and {} group, and solves those. */
#include "pmu/planner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "pmu/core_health.h"
#include "pmu/emit.h"
#include "pmu/encoding.h"

/* The {} group that the event must stay in, or 0. A pinned event must lead, so it has its own. */
static int written_group(const struct planner *planner, size_t event, const struct target *target)
{
	int group = planner->query->events[event].group;

	if (group && !planner->resolved[event].weak)
		return group;
	return target->encoding.flags & ENCODING_LEADER_ONLY ? -1 - (int)event : 0;
}

/* Software members of a {} group go with its core events, if those are opened on every CPU. */
static struct pmu *written_pmu(struct planner *planner, int written, struct pmu *own)
{
	if (written <= 0 || own->class != PMU_SOFTWARE)
		return own;
	for (size_t i = 0; i < planner->query->event_count; i++) {
		const struct resolved *other = &planner->resolved[i];

		if (planner->query->events[i].group == written && other->class == PMU_CORE &&
		    other->target_count && !pmu_is_hybrid(planner->pmus, other->targets[0].pmu))
			return other->targets[0].pmu;
	}
	return pmus_find_type(planner->pmus, PERF_TYPE_SOFTWARE);
}

static struct pmu *device_among(const struct planner *planner, const struct query_column *column)
{
	for (size_t i = 0; i < column->event_count; i++) {
		const struct resolved *operand = &planner->resolved[column->events[i]];

		if (operand->class == PMU_DEVICE && operand->target_count)
			return operand->targets[0].pmu;
	}
	return NULL;
}

/*
 * An uncore row has only its device's groups. So a yardstick such as msr/tsc/, which nothing but
 * the uncore pane uses, joins the device that it shares a formula with.
 */
static struct pmu *measured_device(const struct planner *planner, size_t event)
{
	enum pane_kind uncore = row_kind_with(ROW_PARTS_ADD_UP, 0);
	const struct query_pane *pane = query_find_pane(planner->query, uncore);
	struct pmu *device = NULL;

	if (planner->resolved[event].class != PMU_SOFTWARE ||
	    planner->query->events[event].kinds != 1U << uncore)
		return NULL;
	for (size_t i = 0; !device && i < pane->column_count; i++)
		for (size_t j = 0; j < pane->columns[i].event_count; j++)
			if (pane->columns[i].events[j] == event)
				device = device_among(planner, &pane->columns[i]);
	return device;
}

static int pick_cpu(const struct planner *planner, const struct pmu *pmu)
{
	struct cpuset cpus;

	pmu_read_cpus(pmu, &cpus);
	return probe_pick_cpu(&cpus, planner->wanted_cpus);
}

static size_t find_packing(struct planner *planner, struct pmu *pmu, int written)
{
	for (size_t i = 0; i < planner->packing_count; i++)
		if (planner->packings[i].pmu == pmu && planner->packings[i].written == written)
			return i;
	*ARRAY_PUSH(planner->packings, planner->packing_count) = (struct packing){
		.pmu = pmu,
		.written = written,
		.cpu = planner->access.cpus.state ? PROBE_OWN_TASK : pick_cpu(planner, pmu),
	};
	return planner->packing_count - 1;
}

static bool same_target(const struct target *a, const struct target *b)
{
	return encoding_equal(&a->encoding, &b->encoding) && a->scale == b->scale &&
	       a->unit == b->unit && a->kind == b->kind && a->per_package == b->per_package &&
	       a->limited == b->limited;
}

/* Equal targets share an item, but a {} group keeps its repeats. */
static size_t find_item(struct packing *packing, const char *name, const struct target *target,
			bool wanted)
{
	for (size_t i = 0; i < packing->item_count; i++) {
		struct item *item = &packing->items[i];

		if (!same_target(&item->target, target) ||
		    (packing->written && wanted && item->wanted))
			continue;
		if (wanted && !item->wanted)
			item->name = name;
		item->wanted |= wanted;
		return i;
	}
	*ARRAY_PUSH(packing->items, packing->item_count) = (struct item){
		.name = name,
		.target = *target,
		.variants = { target->encoding },
		.variant_count = 1,
		.companion = NO_ITEM,
		.wanted = wanted,
	};
	return packing->item_count - 1;
}

/* An alternative or companion, on the same PMU and in the same modes as `event`. */
static bool resolve_beside(struct planner *planner, const char *spec, const struct target *event,
			   struct target *target)
{
	struct resolved resolved;
	const struct target *found;

	resolve_event(planner->pmus, spec, &resolved, NULL);
	found = resolved_find(&resolved, event->pmu);
	if (found) {
		*target = *found;
		target->encoding.flags = event->encoding.flags;
		target->limited = event->limited;
	}
	resolved_free(&resolved);
	return found != NULL;
}

static void add_helpers(struct planner *planner, const struct profile_event *def,
			struct packing *packing, size_t index)
{
	struct item *item = &packing->items[index];
	const char *companion = def->companion;
	struct target other;

	for (size_t i = 0; i < def->alternative_count; i++)
		if (item->variant_count < ITEM_MAX_VARIANTS &&
		    resolve_beside(planner, def->alternatives[i], &item->target, &other))
			item->variants[item->variant_count++] = other.encoding;
	/* The kernel's own rule for the events that it publishes under these names. */
	if (!companion && strstr(def->spec, "topdown-") && pmu_find_alias(packing->pmu, "slots"))
		companion = "slots";
	if (companion && resolve_beside(planner, companion, &item->target, &other)) {
		size_t found = find_item(packing, companion, &other, false);

		packing->items[index].companion = found == index ? NO_ITEM : found;
	}
}

static bool is_silent(struct planner *planner, const struct target *target)
{
	const struct core_health *health;

	if (target->pmu->class != PMU_CORE)
		return false;
	health = probe_core(planner->pmus, &planner->access);
	return health->no_cycles ||
	       (health->no_instructions && target->encoding.type == PERF_TYPE_HARDWARE &&
		(uint32_t)target->encoding.config[0] == PERF_COUNT_HW_INSTRUCTIONS);
}

/* Without the name, the code is not this event: a guest may have the slots and not their shares. */
static struct plan_access check_needs(const struct profile_event *def, const struct target *target)
{
	if (!def->needs || !target->pmu->listed || pmu_find_alias(target->pmu, def->needs))
		return (struct plan_access){ VALUE_EXACT };
	return (struct plan_access){ VALUE_UNSUPPORTED,
				     text_internf("the kernel lists no event '%s' for the %s PMU, "
						  "as in most virtual machines",
						  def->needs, target->pmu->name) };
}

static const char *note_spelling(const struct planner *planner, size_t event, const char *spec,
				 const struct target *target, bool sampled)
{
	const char *term = planner->resolved[event].idle_term;

	if (target->encoding.type == PERF_TYPE_HW_CACHE && strncasecmp(spec, "L2", 2) == 0)
		return text_intern("as in perf, L2 means the last-level cache, which may be L3");
	if (!term && !sampled && (target->encoding.period || target->encoding.frequency_hz))
		return text_intern("its period has no effect, as nothing is sampled");
	return term ? text_internf("its term '%s' has no effect here", term) : NULL;
}

static void claim_target(struct planner *planner, size_t event, struct target target)
{
	const struct profile_event *def = &planner->query->events[event].def;
	struct plan_access why = { VALUE_UNSUPPORTED, text_intern(def->foreign) };
	struct pmu *pmu = measured_device(planner, event);
	struct claim claim = { .event = event };
	bool sampled = planner->query->events[event].kinds & row_kind_mask(ROW_SAMPLED);
	int written;

	if (!def->foreign)
		why = check_needs(def, &target);
	/* A clock's modifiers do choose among its samples. */
	if (!why.state && !(sampled && encoding_is_clock(&target.encoding)))
		why = access_check_modes(&target);
	if (!why.state)
		why = access_fit(&planner->access, &target);
	if (!why.state && is_silent(planner, &target))
		why = access_dead_pmu();
	if (why.state) {
		emit_unopened(planner, event, &target, why);
		return;
	}
	if (target.pmu->class == PMU_CORE && planner->pmus->health.must_exclude_guest &&
	    !(target.encoding.flags & ENCODING_EXCLUDE_HOST)) {
		target.encoding.flags |= ENCODING_EXCLUDE_GUEST;
		why.reason = why.reason
				     ?: text_intern("without the time in guests, which this PMU "
						    "cannot count");
	}
	why.reason = why.reason ?: note_spelling(planner, event, def->spec, &target, sampled);
	written = written_group(planner, event, &target);
	if (!pmu)
		pmu = written_pmu(planner, written, target.pmu);
	claim.limit = why.reason;
	claim.packing = find_packing(planner, pmu, written);
	claim.item = find_item(&planner->packings[claim.packing], def->name, &target, true);
	add_helpers(planner, def, &planner->packings[claim.packing], claim.item);
	*ARRAY_PUSH(planner->claims, planner->claim_count) = claim;
}

static void claim_event(struct planner *planner, size_t event)
{
	const struct resolved *resolved = &planner->resolved[event];
	const char *foreign = planner->query->events[event].def.foreign;
	size_t usable = 0;

	if (resolved->builtin) {
		emit_builtin(planner, event, resolved->builtin);
		return;
	}
	for (size_t i = 0; i < resolved->target_count; i++) {
		const struct pmu *pmu = resolved->targets[i].pmu;

		if (pmu->class == PMU_SOFTWARE || pick_cpu(planner, pmu) >= 0) {
			claim_target(planner, event, resolved->targets[i]);
			usable++;
		}
	}
	for (struct pmu *pmu = planner->pmus->all;
	     usable && resolved->for_all_kinds && resolved->class == PMU_CORE &&
	     pmu < planner->pmus->all + planner->pmus->count;
	     pmu++)
		if (pmu_is_hybrid(planner->pmus, pmu) && !resolved_find(resolved, pmu) &&
		    pick_cpu(planner, pmu) >= 0)
			claim_target(planner, event, resolve_stand_in(planner->pmus, pmu));
	if (usable)
		return;
	if (foreign)
		emit_missing(planner, event,
			     (struct plan_access){ VALUE_UNSUPPORTED, text_intern(foreign) });
	else if (resolved->target_count)
		emit_unopened(planner, event, &resolved->targets[0],
			      (struct plan_access){ VALUE_OFFLINE,
						    text_intern("its PMU has no CPU online") });
	else
		emit_missing(planner, event, resolved->missing);
}

/* Yardsticks come last, so that a device's own event leads its group. */
static void claim_all(struct planner *planner)
{
	for (int yardsticks = 0; yardsticks <= 1; yardsticks++)
		for (size_t i = 0; i < planner->query->event_count; i++)
			if ((measured_device(planner, i) != NULL) == yardsticks)
				claim_event(planner, i);
}

static int resolve_all(struct planner *planner, struct error *err)
{
	for (size_t i = 0; i < planner->query->event_count; i++) {
		const char *text = planner->query->events[i].def.spec;
		struct resolved *resolved = &planner->resolved[i];
		struct error why;
		struct spec spec;
		int rc = spec_parse(text, &spec, err);

		if (rc)
			return rc;
		/* These were checked for typos already. */
		planner->pmus->quiet = true;
		if (resolve_event(planner->pmus, text, resolved, &why))
			resolved->missing =
				(struct plan_access){ VALUE_UNSUPPORTED, text_intern(why.text) };
		planner->pmus->quiet = false;
	}
	return 0;
}

static void add_wish(struct planner *planner, const size_t *events, size_t count)
{
	for (size_t p = 0; count > 1 && p < planner->packing_count; p++) {
		struct packing *packing = &planner->packings[p];
		struct item_set wish = { 0 };

		for (size_t c = 0; !packing->written && c < planner->claim_count; c++)
			for (size_t i = 0; planner->claims[c].packing == p && i < count; i++)
				if (planner->claims[c].event == events[i])
					item_set_add(&wish, planner->claims[c].item);
		if (wish.count > 1)
			*ARRAY_PUSH(packing->wishes, packing->wish_count) = wish;
	}
}

/* The operands of each column, and the members of each weak {} group. */
static void add_wishes(struct planner *planner)
{
	const struct query *query = planner->query;
	size_t members[PERF_GROUP_MAX], count = 0;

	for (const struct query_pane *pane = query->panes; pane < query->panes + query->pane_count;
	     pane++)
		for (size_t i = 0; i < pane->column_count; i++)
			add_wish(planner, pane->columns[i].events, pane->columns[i].event_count);
	for (size_t i = 0; i < query->event_count; i++) {
		if (planner->resolved[i].weak && query->events[i].group && count < PERF_GROUP_MAX)
			members[count++] = i;
		if (i + 1 == query->event_count ||
		    query->events[i + 1].group != query->events[i].group) {
			add_wish(planner, members, count);
			count = 0;
		}
	}
}

static bool competes_for(const struct plan *plan, const struct plan_group *group,
			 const struct pmu *pmu)
{
	return group->pmu == pmu->name && plan_group_opens(plan, group);
}

static void mark_rotation(struct planner *planner, const struct pmu *pmu)
{
	struct plan *plan = planner->plan;
	struct probe_group *trials = NULL;
	int cpu = PROBE_OWN_TASK;
	size_t count = 0;

	for (const struct packing *packing = planner->packings;
	     packing < planner->packings + planner->packing_count; packing++) {
		for (size_t i = 0; packing->pmu == pmu && i < packing->group_count; i++) {
			packing_encode(packing, &packing->groups[i], ARRAY_PUSH(trials, count));
			cpu = packing->cpu;
		}
	}
	if (count > 1 && !probe_together(trials, count, cpu))
		for (struct plan_group *group = plan->groups;
		     group < plan->groups + plan->group_count; group++)
			group->rotates |= competes_for(plan, group, pmu) &&
					  !(plan->counters[group->first_counter].encoding.flags &
					    ENCODING_PINNED);
	free(trials);
}

/* The first core event to open makes x86 set up buffers on every CPU; do that only once. */
static int hold_core(const struct planner *planner)
{
	for (size_t i = 0; i < planner->packing_count; i++)
		if (planner->packings[i].pmu->class == PMU_CORE)
			return probe_open(&planner->packings[i].items[0].target.encoding,
					  planner->packings[i].cpu);
	return -ENOENT;
}

static void pack_all(struct planner *planner)
{
	int held = hold_core(planner);

	for (size_t i = 0; i < planner->packing_count; i++) {
		struct packing *packing = &planner->packings[i];

		packing_solve(packing);
		for (size_t j = 0; j < packing->group_count; j++)
			emit_group(planner, i, &packing->groups[j]);
	}
	for (size_t i = 0; i < planner->pmus->count; i++)
		if (planner->pmus->all[i].class != PMU_SOFTWARE)
			mark_rotation(planner, &planner->pmus->all[i]);
	if (held >= 0)
		perf_close(held);
	emit_unserved(planner);
}

int planner_plan(struct pmus *pmus, const struct query *query,
		 const struct planner_options *options, struct plan **out, struct error *err)
{
	struct planner planner = {
		.pmus = pmus,
		.query = query,
		.wanted_cpus = options ? options->cpus : NULL,
		.resolved = xcalloc(query->event_count, sizeof(struct resolved)),
	};
	int rc = resolve_all(&planner, err);

	if (!rc) {
		*out = planner.plan = plan_new();
		access_probe(&planner.access);
		planner.plan->cpus = planner.access.cpus;
		planner.plan->tasks = planner.access.tasks;
		claim_all(&planner);
		add_wishes(&planner);
		pack_all(&planner);
		emit_events(&planner);
	}
	for (size_t i = 0; i < query->event_count; i++)
		resolved_free(&planner.resolved[i]);
	for (size_t i = 0; i < planner.packing_count; i++)
		packing_free(&planner.packings[i]);
	free(planner.resolved);
	free(planner.packings);
	free(planner.claims);
	free(planner.links);
	return rc;
}
