#include "config/node.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"

void node_format_error(const struct node *node, size_t offset, struct error *err,
		       const char *format, ...)
{
	char cause[ERROR_TEXT_SIZE], safe[ERROR_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	error_format(err, "%s:%u:%zu: %s", node->path, node->line,
		     offset && node->text_column ? node->text_column + offset : node->column,
		     text_printable(cause, safe, sizeof(safe)));
}

const struct node *node_get(const struct node *map, const char *key)
{
	for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
		if (strcmp(map->items[i].key->text, key) == 0)
			return map->items[i].value->kind == NODE_EMPTY ? NULL : map->items[i].value;
	return NULL;
}

size_t node_count(const struct node *list)
{
	if (!list || list->kind == NODE_EMPTY)
		return 0;
	return list->kind == NODE_LIST ? list->count : 1;
}

const struct node *node_at(const struct node *list, size_t index)
{
	return list->kind == NODE_LIST ? list->items[index].value : list;
}

bool node_parse_flag(const char *text, bool *flag)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*flag = i % 2;
			return true;
		}
	}
	return false;
}

static bool read_integer(const char *text, int *integer)
{
	double number;

	if (!text_to_double(text, &number) || number != floor(number) || fabs(number) > INT_MAX)
		return false;
	*integer = (int)number;
	return true;
}

static int read_field(const struct node *value, const struct field *field, struct error *err)
{
	const char *key = field->key, *text = value->text;

	if (field->map && value->kind != NODE_MAP)
		return node_fail(value, err, "'%s' takes a mapping of 'key: value'", key);
	if (field->map || field->any) {
		*(field->map ?: field->any) = value;
		return 0;
	}
	if (!text)
		return node_fail(value, err, "'%s' takes one value, not a %s", key,
				 value->kind == NODE_MAP ? "mapping" : "list");
	if (field->text)
		*field->text = text;
	if (field->number && !text_to_double(text, field->number))
		return node_fail(value, err, "'%s' takes a number such as 0.5, not '%s'", key,
				 text);
	if (field->integer && !read_integer(text, field->integer))
		return node_fail(value, err, "'%s' takes a whole number, not '%s'", key, text);
	if (field->flag && !node_parse_flag(text, field->flag))
		return node_fail(value, err, "'%s' takes true or false, not '%s'", key, text);
	return 0;
}

static int fail_key(const struct node_item *item, const char *what, const struct field *fields,
		    struct error *err)
{
	struct nearest nearest = { .typo = item->key->text };
	char keys[256] = "; it takes";
	const char *hint = keys;

	for (const struct field *field = fields; field->key; field++) {
		size_t length = strlen(keys);

		nearest_offer(&nearest, field->key);
		snprintf(keys + length, sizeof(keys) - length, " %s%s", field->key,
			 field[1].key ? "," : "");
	}
	if (nearest.count)
		hint = nearest_hint(&nearest);
	else if (item->value->kind == NODE_EMPTY)
		hint = "; between { and }, a value with a comma needs quotes";
	return node_fail(item->key, err, "unknown key '%.100s' in %s%s", item->key->text, what,
			 hint);
}

int node_read_fields(const struct node *map, const char *what, const struct field *fields,
		     struct error *err)
{
	int status = 0;

	if (map->kind != NODE_MAP)
		return node_fail(map, err, "expected %s, as a mapping of 'key: value'", what);
	for (size_t i = 0; i < map->count && !status; i++) {
		const struct node_item *item = &map->items[i];
		const struct field *field = fields;

		while (field->key && strcmp(field->key, item->key->text) != 0)
			field++;
		if (!field->key)
			return fail_key(item, what, fields, err);
		if (item->value->kind != NODE_EMPTY)
			status = read_field(item->value, field, err);
	}
	return status;
}

int node_check_version(const struct node *root, struct error *err)
{
	const struct node *node = node_get(root, "version");
	int version = NODE_FORMAT_VERSION;
	int status =
		node ? read_field(node, &(struct field){ "version", .integer = &version }, err) : 0;

	if (node && !status && version != NODE_FORMAT_VERSION)
		return node_fail(node, err, "version %d is unknown; this pmtop reads version %d",
				 version, NODE_FORMAT_VERSION);
	return status;
}
