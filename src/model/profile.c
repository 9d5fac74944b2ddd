#include "model/profile.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct profile *profile_new(void)
{
	return xcalloc(1, sizeof(struct profile));
}

static struct profile_event copy_event(const struct profile_event *event, struct arena *arena)
{
	struct profile_event copy = {
		.name = arena_strdup(arena, event->name),
		.spec = arena_strdup(arena, event->spec),
		.alternatives = arena_alloc(arena, event->alternative_count, sizeof(char *)),
		.alternative_count = event->alternative_count,
		.companion = arena_strdup(arena, event->companion),
		.about = arena_strdup(arena, event->about),
		.foreign = arena_strdup(arena, event->foreign),
	};

	for (size_t i = 0; i < event->alternative_count; i++)
		copy.alternatives[i] = arena_strdup(arena, event->alternatives[i]);
	return copy;
}

static struct profile_metric copy_metric(const struct profile_metric *metric, struct arena *arena)
{
	return (struct profile_metric){
		.name = arena_strdup(arena, metric->name),
		.formula = arena_strdup(arena, metric->formula),
		.unsupported = arena_strdup(arena, metric->unsupported),
		.unit = arena_strdup(arena, metric->unit),
		.about = arena_strdup(arena, metric->about),
		.label = arena_strdup(arena, metric->label),
		.parent = arena_strdup(arena, metric->parent),
		.threshold = arena_strdup(arena, metric->threshold),
		.advice = arena_strdup(arena, metric->advice),
	};
}

static struct profile_verdict copy_verdict(const struct profile_verdict *rule, struct arena *arena)
{
	struct profile_verdict copy = {
		.label = arena_strdup(arena, rule->label),
		.about = arena_strdup(arena, rule->about),
		.conditions = arena_alloc(arena, rule->condition_count, sizeof(*rule->conditions)),
		.condition_count = rule->condition_count,
	};

	for (size_t i = 0; i < rule->condition_count; i++) {
		copy.conditions[i] = rule->conditions[i];
		copy.conditions[i].metric = arena_strdup(arena, rule->conditions[i].metric);
	}
	return copy;
}

struct profile *profile_copy(const struct profile *profile)
{
	struct profile *copy = profile_new();
	struct arena *arena = &copy->arena;

	copy->name = arena_strdup(arena, profile->name);
	copy->about = arena_strdup(arena, profile->about);
	copy->foreign = arena_strdup(arena, profile->foreign);
	for (size_t i = 0; i < profile->event_count; i++)
		*ARRAY_PUSH(copy->events, copy->event_count) =
			copy_event(&profile->events[i], arena);
	for (size_t i = 0; i < profile->metric_count; i++)
		*ARRAY_PUSH(copy->metrics, copy->metric_count) =
			copy_metric(&profile->metrics[i], arena);
	for (size_t i = 0; i < profile->verdict_count; i++)
		*ARRAY_PUSH(copy->verdicts, copy->verdict_count) =
			copy_verdict(&profile->verdicts[i], arena);
	return copy;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	free(profile->events);
	free(profile->metrics);
	free(profile->verdicts);
	arena_free(&profile->arena);
	free(profile);
}

const struct profile_event *profile_find_event(const struct profile *profile, const char *name)
{
	for (size_t i = 0; i < profile->event_count; i++)
		if (strcmp(profile->events[i].name, name) == 0)
			return &profile->events[i];
	return NULL;
}

const struct profile_metric *profile_find_metric(const struct profile *profile, const char *name)
{
	for (size_t i = 0; i < profile->metric_count; i++)
		if (strcmp(profile->metrics[i].name, name) == 0)
			return &profile->metrics[i];
	return NULL;
}
