#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "record/codec.h"
#include "record/words.h"

enum setup_field {
	SETUP_MACHINE = 1,
	SETUP_PROFILE = 2,
	SETUP_VIEW = 3,
	SETUP_PLAN = 4,
	SETUP_RUN = 5,
};

static const struct member processor_members[] = {
	{ MEMBER(1, CHARS, processor, arch) },
	{ MEMBER(2, CHARS, processor, vendor) },
	{ MEMBER(3, UNSIGNED, processor, family) },
	{ MEMBER(4, UNSIGNED, processor, model) },
	{ MEMBER(5, UNSIGNED, processor, stepping) },
	{ MEMBER(6, UNSIGNED, processor, pvr) },
	{ MEMBER(7, CHARS, processor, name) },
	{ MEMBER(8, UNSIGNED, processor, midr) },
	{ 0 },
};

static const struct member place_members[] = {
	{ MEMBER(1, ID, cpu_place, cpu) },
	{ MEMBER(2, ID, cpu_place, core) },
	{ MEMBER(3, ID, cpu_place, die) },
	{ MEMBER(4, ID, cpu_place, package) },
	{ MEMBER(5, ID, cpu_place, node) },
	{ MEMBER(6, CHARS, cpu_place, kind) },
	{ 0 },
};

static const struct member machine_members[] = {
	{ MEMBER(1, CHARS, machine, host) },
	{ MEMBER(2, CHARS, machine, kernel) },
	{ MEMBER(3, STRUCT, machine, processor), .members = processor_members },
	{ MEMBER_LIST(4, STRUCT, machine, cpus, cpu_count, LIST_HEAP), .members = place_members },
	{ 0 },
};

static const struct member definition_members[] = {
	{ MEMBER(1, NAME, profile_event, name) },
	{ MEMBER(2, NAME, profile_event, spec) },
	{ MEMBER_LIST(3, NAME, profile_event, alternatives, alternative_count, LIST_ARENA) },
	{ MEMBER(4, TEXT, profile_event, companion) },
	{ MEMBER(5, TEXT, profile_event, about) },
	{ MEMBER(6, TEXT, profile_event, foreign) },
	{ 0 },
};

static const struct member metric_members[] = {
	{ MEMBER(1, NAME, profile_metric, name) },
	{ MEMBER(2, TEXT, profile_metric, formula) },
	{ MEMBER(3, TEXT, profile_metric, unsupported) },
	{ MEMBER(4, NAME, profile_metric, unit) },
	{ MEMBER(5, NAME, profile_metric, about) },
	{ MEMBER(6, TEXT, profile_metric, label) },
	{ MEMBER(7, TEXT, profile_metric, parent) },
	{ MEMBER(8, TEXT, profile_metric, threshold) },
	{ MEMBER(9, TEXT, profile_metric, advice) },
	{ MEMBER(10, BOOL, profile_metric, root) },
	{ 0 },
};

static const struct member condition_members[] = {
	{ MEMBER(1, NAME, profile_condition, metric) },
	{ MEMBER(2, BOOL, profile_condition, above) },
	{ MEMBER(3, DOUBLE, profile_condition, limit) },
	{ 0 },
};

static const struct member verdict_members[] = {
	{ MEMBER(1, NAME, profile_verdict, label) },
	{ MEMBER(2, NAME, profile_verdict, about) },
	{ MEMBER_LIST(3, STRUCT, profile_verdict, conditions, condition_count, LIST_ARENA),
	  .members = condition_members },
	{ 0 },
};

static const struct member constant_members[] = {
	{ MEMBER(1, NAME, profile_constant, name) },
	{ MEMBER(2, DOUBLE, profile_constant, number) },
	{ 0 },
};

static const struct member profile_members[] = {
	{ MEMBER_LIST(7, STRUCT, profile, constants, constant_count, LIST_HEAP),
	  .members = constant_members },
	{ MEMBER(1, NAME, profile, name) },
	{ MEMBER(2, NAME, profile, about) },
	{ MEMBER(3, TEXT, profile, foreign) },
	{ MEMBER_LIST(4, STRUCT, profile, events, event_count, LIST_HEAP),
	  .members = definition_members },
	{ MEMBER_LIST(5, STRUCT, profile, metrics, metric_count, LIST_HEAP),
	  .members = metric_members },
	{ MEMBER_LIST(6, STRUCT, profile, verdicts, verdict_count, LIST_HEAP),
	  .members = verdict_members },
	{ 0 },
};

static const struct member column_members[] = {
	{ MEMBER(1, NAME, view_column, name) },
	{ MEMBER(2, ENUM, view_column, source), .vocabulary = &column_source_words },
	{ MEMBER(3, NAME, view_column, text) },
	{ MEMBER(4, TEXT, view_column, label) },
	{ MEMBER(5, TEXT, view_column, unit) },
	{ MEMBER(6, SIGNED, view_column, group) },
	{ MEMBER(7, ENUM, view_column, style), .vocabulary = &column_style_words },
	{ MEMBER(8, DOUBLE, view_column, warn) },
	{ MEMBER(9, DOUBLE, view_column, crit) },
	{ MEMBER(10, DOUBLE, view_column, max) },
	{ MEMBER(11, SIGNED, view_column, priority) },
	{ 0 },
};

static const struct member pane_members[] = {
	{ MEMBER(1, ENUM, view_pane, kind), .vocabulary = &pane_kind_words },
	{ MEMBER_LIST(2, STRUCT, view_pane, columns, column_count, LIST_HEAP),
	  .members = column_members },
	{ MEMBER(3, TEXT, view_pane, sort) },
	{ MEMBER(4, BOOL, view_pane, optional) },
	{ MEMBER_LIST(5, STRUCT, view_pane, keys, key_count, LIST_ARENA),
	  .members = column_members },
	{ MEMBER_LIST(6, NAME, view_pane, verdicts, verdict_count, LIST_ARENA) },
	{ 0 },
};

static const struct member view_members[] = {
	{ MEMBER(1, NAME, view, name) },
	{ MEMBER(2, NAME, view, about) },
	{ MEMBER_LIST(3, STRUCT, view, panes, pane_count, LIST_HEAP), .members = pane_members },
	{ 0 },
};

static const struct member encoding_members[] = {
	{ MEMBER(1, UNSIGNED, encoding, type) },      { MEMBER(2, UNSIGNED, encoding, flags) },
	{ MEMBER(3, UNSIGNED, encoding, config[0]) }, { MEMBER(4, UNSIGNED, encoding, config[1]) },
	{ MEMBER(5, UNSIGNED, encoding, config[2]) }, { MEMBER(6, UNSIGNED, encoding, config[3]) },
	{ MEMBER(7, UNSIGNED, encoding, precise) },   { 0 },
};

static const struct member counter_members[] = {
	{ MEMBER(1, NAME, plan_counter, name) },
	{ MEMBER(2, NAME, plan_counter, pmu) },
	{ MEMBER(3, NAME, plan_counter, family) },
	{ MEMBER(4, ENUM, plan_counter, class), .vocabulary = &pmu_class_words },
	{ MEMBER(5, ENUM, plan_counter, builtin), .vocabulary = &builtin_words },
	{ MEMBER(6, STRUCT, plan_counter, encoding), .members = encoding_members },
	{ MEMBER(7, UNSIGNED, plan_counter, group) },
	{ MEMBER(8, ENUM, plan_counter, kind), .vocabulary = &counter_kind_words },
	{ MEMBER(9, DOUBLE, plan_counter, scale) },
	{ MEMBER(10, NAME, plan_counter, unit) },
	{ MEMBER(11, BOOL, plan_counter, per_package) },
	{ MEMBER(12, ENUM, plan_counter, state), .vocabulary = &state_words },
	{ MEMBER(13, INTERNED, plan_counter, reason) },
	{ 0 },
};

static const struct member group_members[] = {
	{ MEMBER(1, NAME, plan_group, pmu) },
	{ MEMBER(2, ENUM, plan_group, class), .vocabulary = &pmu_class_words },
	{ MEMBER(3, UNSIGNED, plan_group, first_counter) },
	{ MEMBER(4, UNSIGNED, plan_group, counter_count) },
	{ MEMBER(5, BOOL, plan_group, everywhere) },
	{ MEMBER(6, CPUSET, plan_group, cpus) },
	{ MEMBER(7, BOOL, plan_group, rotates) },
	{ 0 },
};

static const struct member event_members[] = {
	{ MEMBER(1, NAME, plan_event, name) },
	{ MEMBER(2, NAME, plan_event, spec) },
	{ MEMBER(3, SIGNED, plan_event, group) },
	{ MEMBER_LIST(4, UNSIGNED, plan_event, counters, counter_count, LIST_ARENA) },
	{ 0 },
};

static const struct member access_members[] = {
	{ MEMBER(1, ENUM, plan_access, state), .vocabulary = &state_words },
	{ MEMBER(2, INTERNED, plan_access, reason) },
	{ 0 },
};

static const struct member plan_members[] = {
	{ MEMBER_LIST(1, STRUCT, plan, events, event_count, LIST_HEAP), .members = event_members },
	{ MEMBER_LIST(2, STRUCT, plan, counters, counter_count, LIST_HEAP),
	  .members = counter_members },
	{ MEMBER_LIST(3, STRUCT, plan, groups, group_count, LIST_HEAP), .members = group_members },
	{ MEMBER(4, STRUCT, plan, cpus), .members = access_members },
	{ MEMBER(5, STRUCT, plan, tasks), .members = access_members },
	{ 0 },
};

static const struct member run_members[] = {
	{ MEMBER(1, BOOL, record_run, threads) },
	{ MEMBER(2, BOOL, record_run, samples) },
	{ MEMBER(3, BOOL, record_run, command) },
	{ 0 },
};

void codec_put_setup(struct wire_buffer *buffer, const struct setup *setup,
		     const struct record_run *run)
{
	message_put_nested(buffer, SETUP_MACHINE, machine_members, setup->machine);
	message_put_nested(buffer, SETUP_PROFILE, profile_members, setup->profile);
	message_put_nested(buffer, SETUP_VIEW, view_members, setup->view);
	message_put_nested(buffer, SETUP_PLAN, plan_members, setup->plan);
	message_put_nested(buffer, SETUP_RUN, run_members, run);
}

static bool get_part(struct wire_span span, enum setup_field field, const struct member *members,
		     void *object, struct arena *arena)
{
	struct wire_item item;

	while (wire_next(&span, &item))
		if (item.field == field)
			return message_get(item.bytes, members, object, arena);
	return false;
}

static bool machine_is_sound(const struct machine *machine)
{
	for (size_t i = 0; i < machine->cpu_count; i++)
		if (machine->cpus[i].cpu <= (i ? machine->cpus[i - 1].cpu : -1) ||
		    machine->cpus[i].cpu >= CPUSET_MAX)
			return false;
	return true;
}

/* Also drops the panes of a later version. */
static bool view_is_sound(struct view *view)
{
	unsigned seen = 0;
	size_t kept = 0;

	for (size_t i = 0; i < view->pane_count; i++)
		if ((int)view->panes[i].kind == WORD_UNKNOWN)
			free(view->panes[i].columns);
		else
			view->panes[kept++] = view->panes[i];
	view->pane_count = kept;
	for (size_t i = 0; i < view->pane_count; i++) {
		const struct view_pane *pane = &view->panes[i];

		if (seen & 1U << pane->kind || pane->column_count > CODEC_MAX_COLUMNS)
			return false;
		seen |= 1U << pane->kind;
	}
	return true;
}

static bool plan_is_sound(const struct plan *plan)
{
	for (size_t i = 0; i < plan->event_count; i++) {
		const struct plan_event *event = &plan->events[i];

		if (!event->counter_count)
			return false;
		for (size_t c = 0; c < event->counter_count; c++)
			if (event->counters[c] >= plan->counter_count)
				return false;
	}
	for (size_t i = 0; i < plan->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[i];

		if (counter->group >= plan->group_count || !isfinite(counter->scale) ||
		    (int)counter->kind == WORD_UNKNOWN)
			return false;
	}
	for (size_t i = 0; i < plan->group_count; i++) {
		const struct plan_group *group = &plan->groups[i];

		if (group->first_counter >= plan->counter_count ||
		    group->counter_count > plan->counter_count - group->first_counter)
			return false;
	}
	return true;
}

int codec_get_setup(struct wire_span span, struct setup **out, struct record_run *run,
		    struct error *err)
{
	struct setup *setup = xcalloc(1, sizeof(*setup));
	const char *bad = NULL;

	setup->machine = xcalloc(1, sizeof(*setup->machine));
	setup->profile = profile_new();
	setup->view = view_new();
	setup->plan = plan_new();
	setup->replay = true;
	memset(run, 0, sizeof(*run));
	if (!get_part(span, SETUP_MACHINE, machine_members, setup->machine, &setup->plan->arena) ||
	    !machine_is_sound(setup->machine))
		bad = "machine";
	else if (!get_part(span, SETUP_PROFILE, profile_members, setup->profile,
			   &setup->profile->arena))
		bad = "profile";
	else if (!get_part(span, SETUP_VIEW, view_members, setup->view, &setup->view->arena) ||
		 !view_is_sound(setup->view))
		bad = "view";
	else if (!get_part(span, SETUP_PLAN, plan_members, setup->plan, &setup->plan->arena) ||
		 !plan_is_sound(setup->plan))
		bad = "plan";
	else if (!get_part(span, SETUP_RUN, run_members, run, &setup->plan->arena))
		bad = "list of options";
	if (bad) {
		setup_free(setup);
		return error_set(err, EBADMSG, "a malformed %s", bad);
	}
	*out = setup;
	return 0;
}
