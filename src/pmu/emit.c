#include "pmu/emit.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"
#include "pmu/encoding.h"

static struct plan_group *add_group(struct planner *planner, const struct pmu *pmu)
{
	struct plan_group *group = ARRAY_PUSH(planner->plan->groups, planner->plan->group_count);

	group->pmu = pmu->name;
	group->class = pmu->class;
	group->first_counter = planner->plan->counter_count;
	group->everywhere =
		!pmu->listed || (pmu->class != PMU_DEVICE && !pmu_is_hybrid(planner->pmus, pmu));
	if (!group->everywhere)
		pmu_read_cpus(pmu, &group->cpus);
	return group;
}

/* Appends to the last group. */
static struct plan_counter *add_counter(struct planner *planner, const char *name,
					const struct target *target)
{
	struct plan *plan = planner->plan;
	struct plan_counter *counter = ARRAY_PUSH(plan->counters, plan->counter_count);

	plan->groups[plan->group_count - 1].counter_count++;
	*counter = (struct plan_counter){
		.name = arena_strdup(&plan->arena, name),
		.pmu = target->pmu->name,
		.family = target->pmu->family,
		.class = target->pmu->class,
		.encoding = target->encoding,
		.group = plan->group_count - 1,
		.kind = target->kind,
		.scale = target->scale,
		.unit = target->unit,
		.per_package = target->per_package,
		.unlisted = target->unlisted,
	};
	return counter;
}

static void link_counter(struct planner *planner, size_t event, size_t counter)
{
	*ARRAY_PUSH(planner->links, planner->link_count) = (struct link){ event, counter };
}

struct plan_counter *emit_unopened(struct planner *planner, size_t event,
				   const struct target *target, struct plan_access why)
{
	struct plan_counter *counter;

	add_group(planner, target->pmu);
	counter = add_counter(planner, planner->query->events[event].def.name, target);
	counter->state = why.state;
	counter->reason = why.reason;
	counter->foreign = planner->query->events[event].def.foreign != NULL;
	link_counter(planner, event, planner->plan->counter_count - 1);
	return counter;
}

void emit_builtin(struct planner *planner, size_t event, enum builtin_id id)
{
	struct pmu pmu = { .name = "builtin", .family = "builtin", .class = PMU_BUILTIN };
	const struct target target = {
		.pmu = &pmu,
		.encoding.type = ENCODING_NO_TYPE,
		.kind = builtins[id].kind,
		.scale = builtins[id].scale,
		.unit = builtins[id].unit,
	};
	struct plan_counter *counter;

	for (size_t i = 0; i < planner->plan->counter_count; i++) {
		if (planner->plan->counters[i].builtin == id) {
			link_counter(planner, event, i);
			return;
		}
	}
	counter = emit_unopened(planner, event, &target, (struct plan_access){ VALUE_EXACT });
	counter->name = builtins[id].name;
	counter->builtin = id;
}

void emit_missing(struct planner *planner, size_t event, struct plan_access why)
{
	const struct resolved *resolved = &planner->resolved[event];
	struct pmu pmu = { .name = resolved->pmu,
			   .family = resolved->pmu,
			   .class = resolved->class };
	const struct target target = {
		.pmu = &pmu, .encoding = resolved->encoding, .scale = 1, .unit = ""
	};

	emit_unopened(planner, event, &target, why);
}

void emit_group(struct planner *planner, size_t index, const struct packed_group *packed)
{
	const struct packing *packing = &planner->packings[index];
	const struct pmu *pmu = packing->items[packed->members.items[0]].target.pmu;

	/* A {} group may have lost its hardware members. */
	for (size_t i = 0; i < packed->members.count; i++)
		if (packing->items[packed->members.items[i]].target.pmu->class != PMU_SOFTWARE)
			pmu = packing->pmu;
	add_group(planner, pmu);
	for (size_t i = 0; i < packed->members.count; i++) {
		const struct item *item = &packing->items[packed->members.items[i]];
		struct plan_counter *counter = add_counter(planner, item->name, &item->target);

		counter->encoding = item->variants[packed->variant[i]];
		if (i > 0)
			counter->encoding.flags &= ~(uint32_t)ENCODING_LEADER_ONLY;
		for (struct claim *claim = planner->claims;
		     claim < planner->claims + planner->claim_count; claim++) {
			if (claim->packing != index || claim->item != packed->members.items[i])
				continue;
			claim->served = true;
			if (claim->limit)
				counter->reason = claim->limit;
			link_counter(planner, claim->event, planner->plan->counter_count - 1);
		}
		if (packed->never_runs)
			counter->reason = access_never_runs();
	}
}

void emit_unserved(struct planner *planner)
{
	for (size_t i = 0; i < planner->claim_count; i++) {
		const struct claim *claim = &planner->claims[i];
		const struct item *item = &planner->packings[claim->packing].items[claim->item];
		struct plan_access why = { VALUE_UNSUPPORTED };

		if (claim->served)
			continue;
		if (item->left_out)
			why.reason =
				text_intern("it does not fit beside the other events of its {} "
					    "group: drop the braces to let them take turns");
		else
			why = access_explain(&item->target, item->verdict ? item->verdict : -EBUSY);
		emit_unopened(planner, claim->event, &item->target, why);
	}
}

void emit_events(struct planner *planner)
{
	struct plan *plan = planner->plan;

	for (size_t i = 0; i < planner->query->event_count; i++) {
		const struct query_event *wanted = &planner->query->events[i];
		struct plan_event *event = ARRAY_PUSH(plan->events, plan->event_count);
		size_t count = 0;

		event->name = arena_strdup(&plan->arena, wanted->def.name);
		event->spec = arena_strdup(&plan->arena, wanted->def.spec);
		event->group = wanted->group;
		for (size_t j = 0; j < planner->link_count; j++)
			count += planner->links[j].event == i;
		event->counters = arena_alloc(&plan->arena, count, sizeof(*event->counters));
		for (size_t j = 0; j < planner->link_count; j++)
			if (planner->links[j].event == i)
				event->counters[event->counter_count++] = planner->links[j].counter;
	}
}
