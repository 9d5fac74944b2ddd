#include "model/profile.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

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
		.needs = arena_strdup(arena, event->needs),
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
		.root = metric->root,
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

static int plain_letter(char letter)
{
	return letter == ':' ? '.' : tolower((unsigned char)letter);
}

static struct hash_probe probe_name(struct hash_index *index, const char *name)
{
	uint64_t hash = 0;

	for (; *name; name++)
		hash = hash_word(hash, (uint64_t)plain_letter(*name));
	return hash_index_probe(index, hash);
}

static void index_events(struct profile *profile)
{
	profile->event_names = arena_alloc(&profile->arena, 1, sizeof(*profile->event_names));
	for (size_t i = 0; i < profile->event_count; i++) {
		struct hash_probe probe = probe_name(profile->event_names, profile->events[i].name);

		while (hash_probe_next(&probe))
			continue;
		hash_probe_insert(&probe, i);
	}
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
	for (size_t i = 0; i < profile->constant_count; i++)
		profile_set_constant(copy, profile->constants[i].name,
				     profile->constants[i].number);
	index_events(copy);
	return copy;
}

void profile_set_constant(struct profile *profile, const char *name, double number)
{
	size_t i = 0;

	while (i < profile->constant_count && strcasecmp(profile->constants[i].name, name) != 0)
		i++;
	if (i == profile->constant_count)
		ARRAY_PUSH(profile->constants, profile->constant_count)->name =
			arena_strdup(&profile->arena, name);
	profile->constants[i].number = number;
}

double profile_get_constant(const struct profile *profile, const char *name)
{
	for (size_t i = 0; i < profile->constant_count; i++)
		if (strcasecmp(profile->constants[i].name, name) == 0)
			return profile->constants[i].number;
	return NAN;
}

bool profile_has_children(const struct profile *profile, const char *metric)
{
	for (size_t i = 0; i < profile->metric_count; i++)
		if (profile->metrics[i].formula && text_equal(profile->metrics[i].parent, metric))
			return true;
	return false;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	free(profile->events);
	free(profile->metrics);
	free(profile->verdicts);
	free(profile->constants);
	if (profile->event_names)
		hash_index_free(profile->event_names);
	arena_free(&profile->arena);
	free(profile);
}

static bool is_named(const struct profile_event *event, const char *name, bool exactly)
{
	const char *own = event->name;

	if (exactly)
		return strcmp(own, name) == 0;
	for (; *own && plain_letter(*own) == plain_letter(*name); own++)
		name++;
	return !*own && !*name;
}

static const struct profile_event *find_event(const struct profile *profile, const char *name,
					      bool exactly)
{
	struct hash_probe probe;

	for (size_t i = 0; !profile->event_names && i < profile->event_count; i++)
		if (is_named(&profile->events[i], name, exactly))
			return &profile->events[i];
	if (!profile->event_names)
		return NULL;
	for (probe = probe_name(profile->event_names, name); hash_probe_next(&probe);)
		if (is_named(&profile->events[probe.item], name, exactly))
			return &profile->events[probe.item];
	return NULL;
}

const struct profile_event *profile_find_event(const struct profile *profile, const char *name)
{
	return find_event(profile, name, true);
}

const struct profile_event *profile_find_similar_event(const struct profile *profile,
						       const char *name)
{
	return find_event(profile, name, true) ?: find_event(profile, name, false);
}

const struct profile_metric *profile_find_metric(const struct profile *profile, const char *name)
{
	for (size_t i = 0; i < profile->metric_count; i++)
		if (strcmp(profile->metrics[i].name, name) == 0)
			return &profile->metrics[i];
	return NULL;
}
