#include "model/row.h"

#include <stdio.h>
#include <string.h>

/* What tells one row of a pane from another, most significant first. */
struct identity {
	int64_t numbers[4];
	const char *texts[2];
};

struct row_key row_key_blank(void)
{
	return (struct row_key){ .cpu = -1, .tid = -1, .package = -1, .gpu = -1 };
}

void row_key_keep(struct row_key *key, struct arena *arena)
{
	const char **texts[] = {
		&key->place,  &key->comm,   &key->process_comm, &key->cmdline,
		&key->cgroup, &key->symbol, &key->object,	&key->pmu,
		&key->driver, &key->device, &key->engine,
	};

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
		if (*texts[i])
			*texts[i] = arena_strdup(arena, *texts[i]);
}

static inline struct identity identify(enum pane_kind kind, const struct row_key *key)
{
	switch (kind) {
	case PANE_CPU:
		return (struct identity){ { key->cpu }, { key->place } };
	case PANE_TASK:
		return (struct identity){ { key->pid, key->tid, (int64_t)key->process_born,
					    (int64_t)key->thread_born },
					  { key->pid == ROW_PID_FOLDED ? key->comm : NULL } };
	case PANE_CGROUP:
		return (struct identity){ { 0 }, { key->cgroup } };
	case PANE_FUNCTION:
		return (struct identity){ { 0 }, { key->symbol, key->object } };
	case PANE_UNCORE:
		return (struct identity){ { key->package }, { key->pmu } };
	case PANE_GPU:
	case PANE_ENGINE:
		return (struct identity){ { key->gpu }, { key->engine } };
	case PANE_GPU_TASK:
		return (struct identity){ { key->gpu, key->pid, (int64_t)key->process_born },
					  { NULL } };
	default:
		return (struct identity){ { key->time_ns, key->cpu, key->tid }, { key->symbol } };
	}
}

int row_key_compare(enum pane_kind kind, const struct row_key *a, const struct row_key *b)
{
	struct identity first = identify(kind, a), second = identify(kind, b);
	int order = 0;

	for (size_t i = 0; !order && i < 4; i++)
		order = (first.numbers[i] > second.numbers[i]) -
			(first.numbers[i] < second.numbers[i]);
	for (size_t i = 0; !order && i < 2; i++)
		if (first.texts[i] != second.texts[i])
			order = strverscmp(first.texts[i] ? first.texts[i] : "",
					   second.texts[i] ? second.texts[i] : "");
	return order;
}

bool row_key_same(enum pane_kind kind, const struct row_key *a, const struct row_key *b)
{
	return row_key_compare(kind, a, b) == 0;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t row_key_hash(enum pane_kind kind, const struct row_key *key)
{
	struct identity identity = identify(kind, key);
	uint64_t hash = 0;

	for (size_t i = 0; i < 4; i++)
		hash = mix(hash, (uint64_t)identity.numbers[i]);
	for (size_t i = 0; i < 2; i++)
		for (const char *c = identity.texts[i]; c && *c; c++)
			hash = mix(hash, (unsigned char)*c);
	return hash;
}

char *row_key_id(enum pane_kind kind, const struct row_key *key, char out[ROW_ID_SIZE])
{
	out[0] = '\0';
	if (kind == PANE_CPU && !key->place)
		snprintf(out, ROW_ID_SIZE, "%d", key->cpu);
	else if (kind == PANE_TASK || kind == PANE_SAMPLE)
		snprintf(out, ROW_ID_SIZE, "%d", key->tid >= 0 ? key->tid : key->pid);
	else if (kind == PANE_UNCORE)
		snprintf(out, ROW_ID_SIZE, "%d", key->package);
	else if (kind == PANE_GPU || kind == PANE_ENGINE)
		snprintf(out, ROW_ID_SIZE, "%d", key->gpu);
	else if (kind == PANE_GPU_TASK)
		snprintf(out, ROW_ID_SIZE, "%d:%d", key->gpu, key->pid);
	return out;
}

const char *row_key_name(enum pane_kind kind, const struct row_key *key)
{
	const char *const names[PANE_KIND_COUNT] = {
		[PANE_CPU] = key->place,     [PANE_TASK] = key->comm,
		[PANE_CGROUP] = key->cgroup, [PANE_FUNCTION] = key->symbol,
		[PANE_UNCORE] = key->pmu,    [PANE_GPU] = key->driver,
		[PANE_ENGINE] = key->engine, [PANE_GPU_TASK] = key->comm,
		[PANE_SAMPLE] = key->symbol,
	};

	return names[kind] ? names[kind] : "";
}
