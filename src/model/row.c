#include "model/row.h"

#include "base/alloc.h"

const char *const row_includes_words[] = { "", "threads", "children" };
const char *const row_unwind_words[] = { "", "complete", "inferred", "cut" };
const char *const row_wait_words[] = { "", "runq", "blocked", "sleep" };

void row_key_keep(struct row_key *key, struct arena *arena, struct stack_table *stacks)
{
	const char **texts[] = {
		&key->place,  &key->comm,   &key->process_comm, &key->cmdline,
		&key->cgroup, &key->user,   &key->parent_comm,	&key->group,
		&key->symbol, &key->object, &key->file,		&key->waker,
		&key->pmu,    &key->driver, &key->device,	&key->engine,
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (*texts[i])
			*texts[i] = arena_strdup(arena, *texts[i]);
	if (key->stack)
		key->stack = stacks ? stack_intern(stacks, key->stack) : NULL;
}

static struct row_field_value text_value(const char *text)
{
	return (struct row_field_value){ .known = text && *text, .text = text ? text : "" };
}

static struct row_field_value number_value(double number, bool known)
{
	return (struct row_field_value){ .known = known, .number = number };
}

struct row_field_value row_field_get(const struct row_field *field, const struct row_key *key)
{
	const void *place = (const char *)key + field->offset;
	uint64_t count;

	switch (field->type) {
	case ROW_FIELD_ID:
		if (place == &key->uid)
			return number_value(key->uid, key->uid != ROW_NO_UID);
		return number_value(*(const int *)place, *(const int *)place >= 0);
	case ROW_FIELD_COUNT:
	case ROW_FIELD_SECONDS:
		count = field->size == sizeof(count) ? *(const uint64_t *)place
						     : *(const uint32_t *)place;
		return number_value((double)count / (field->type == ROW_FIELD_COUNT ? 1 : 1e9),
				    count || !field->detail);
	case ROW_FIELD_FLAG:
		return number_value(*(const bool *)place, true);
	case ROW_FIELD_STACK:
		return number_value(0, key->stack);
	default:
		if (field->words)
			return text_value(field->words[*(const unsigned *)place]);
		return text_value(place == key->state ? key->state : *(const char *const *)place);
	}
}
