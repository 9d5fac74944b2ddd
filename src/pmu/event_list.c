#include "pmu/event_list.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/query.h"
#include "pmu/spec.h"

#define GROUP_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static void truncate_list(struct event_list *list, size_t count)
{
	while (list->count > count) {
		list->count--;
		free(list->items[list->count].name);
		free(list->items[list->count].spec);
	}
}

void event_list_free(struct event_list *list)
{
	truncate_list(list, 0);
	free(list->items);
	list->items = NULL;
}

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Commas and braces between the slashes of pmu/terms/ belong to the event. */
static size_t event_length(const char *text)
{
	bool in_terms = false, quoted = false;
	size_t length = 0;

	for (; text[length] && (in_terms || !strchr(",{}", text[length])); length++) {
		quoted ^= in_terms && text[length] == '\'';
		/* The slashes of a probe's path, and that before a breakpoint's length, open
		 * nothing. */
		in_terms ^=
			!quoted && text[length] == '/' &&
			(in_terms || !spec_is_trap(skip_space(text)) ||
			 (*skip_space(text) == 'm' && !isdigit((unsigned char)text[length + 1])));
	}
	return length;
}

/* A mistake within one event is reported with that event, and any other with the whole list. */
static int parse_event(struct event_list *list, const char **cursor, int group, struct error *err)
{
	size_t length = event_length(*cursor);
	char *copy = xstrndup(*cursor, length);
	const char *text = text_trim(copy);
	struct spec spec;
	int rc;

	*cursor += length;
	if (**cursor == '{' && group)
		rc = error_set(err, EINVAL, "{} groups cannot be nested");
	else if (!*text)
		rc = error_set(err, EINVAL, "an event's name is missing");
	else if (list->count == QUERY_MAX_EVENTS)
		rc = error_set(err, E2BIG, "more than %d events", QUERY_MAX_EVENTS);
	else
		list->blames_event = (rc = spec_parse(text, &spec, err)) != 0;
	if (!rc)
		*ARRAY_PUSH(list->items, list->count) = (struct event_list_item){
			.name = xstrdup(spec.label ? spec.label : text),
			.spec = xstrdup(text),
			.group = group,
		};
	free(copy);
	return rc;
}

static int add_modifiers(struct event_list_item *item, const char *letters, struct error *err)
{
	struct spec spec;
	char *joined;
	int rc = spec_parse(item->spec, &spec, err);

	if (rc)
		return rc;
	joined =
		xasprintf("%s%s%s", item->spec, spec.pmu || spec.has_modifiers ? "" : ":", letters);
	free(item->spec);
	item->spec = joined;
	return spec_parse(joined, &spec, err);
}

static int parse_group_modifiers(struct event_list *list, size_t first, const char **cursor,
				 struct error *err)
{
	size_t length = strcspn(*cursor, ", \t");
	char *letters = xstrndup(*cursor, length);
	struct modifiers modifiers;
	int rc = spec_parse_modifiers(letters, &modifiers, err);

	for (size_t i = first; !rc && i < list->count; i++)
		rc = add_modifiers(&list->items[i], letters, err);
	*cursor += length;
	free(letters);
	return rc;
}

static int parse_group(struct event_list *list, const char **cursor, struct error *err)
{
	size_t first = list->count;
	int group = 1;

	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].group >= group)
			group = list->items[i].group + 1;
	do {
		int rc;

		++*cursor;
		rc = parse_event(list, cursor, group, err);
		if (rc)
			return rc;
	} while (**cursor == ',');
	if (**cursor != '}')
		return error_set(err, EINVAL, "the closing '}' is missing");
	if (*++*cursor != ':')
		return 0;
	++*cursor;
	return parse_group_modifiers(list, first, cursor, err);
}

static int parse_all(struct event_list *list, const char *cursor, struct error *err)
{
	do {
		int rc;

		cursor = skip_space(cursor);
		/* perf lets a group have a name, and does nothing with it. */
		if (cursor[strspn(cursor, GROUP_NAME_LETTERS)] == '{')
			cursor += strspn(cursor, GROUP_NAME_LETTERS);
		rc = *cursor == '{' ? parse_group(list, &cursor, err)
				    : parse_event(list, &cursor, 0, err);
		if (rc)
			return rc;
		cursor = skip_space(cursor);
		if (*cursor && *cursor != ',')
			return error_set(err, EINVAL, "expected a comma before '%.40s'", cursor);
	} while (*cursor++);
	return 0;
}

int event_list_parse(struct event_list *list, const char *text, struct error *err)
{
	size_t before = list->count;
	int rc = parse_all(list, text, err);

	if (rc) {
		truncate_list(list, before);
		if (!list->blames_event)
			error_prefix(err, "events '%.200s'", text);
	}
	return rc;
}
