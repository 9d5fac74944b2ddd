#include "config/document.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/alloc.h"
#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_BREAK_COMPLAINT "a no-break space (U+00A0) on this line; type an ordinary space"

struct anchor {
	const char *name;
	const struct node *node;
	size_t nodes, bytes; /* what each alias of it adds */
};

struct reader {
	yaml_parser_t parser;
	yaml_event_t event;
	const char *path, *data;
	size_t size;
	bool head_only, stopped;
	struct anchor *anchors;
	size_t anchor_count, alias_count, nodes, bytes;
	struct arena *arena;
	struct error *err;
};

int document_read(const char *path, char **data, size_t *size, struct error *err)
{
	FILE *file = fopen(path, "re");
	int status = 0;

	if (!file)
		return error_from_errno(err, "%s", path);
	*data = xcalloc(DOCUMENT_MAX_BYTES + 2, 1);
	*size = fread(*data, 1, DOCUMENT_MAX_BYTES + 1, file);
	if (ferror(file))
		status = error_from_errno(err, "%s", path);
	else if (*size > DOCUMENT_MAX_BYTES)
		status = error_set(err, EFBIG, "%s: larger than the limit of %d KiB", path,
				   DOCUMENT_MAX_BYTES / 1024);
	fclose(file);
	if (status) {
		free(*data);
		*data = NULL;
	}
	return status;
}

static struct node place(const struct reader *reader, yaml_mark_t mark)
{
	return (struct node){ .path = reader->path,
			      .line = mark.line + 1,
			      .column = mark.column + 1 };
}

/* libyaml places a bad byte by its offset alone. */
static int fail_encoding(const struct reader *reader)
{
	struct node at = place(reader, (yaml_mark_t){ 0 });
	const char *problem = reader->parser.problem;

	for (size_t i = 0; i < reader->parser.problem_offset && i < reader->size; i++) {
		at.column = reader->data[i] == '\n' ? 1 : at.column + 1;
		at.line += reader->data[i] == '\n';
	}
	return node_fail(&at, reader->err, "%s; save the file as UTF-8 text", problem);
}

/* A copy of a line of the file, without its indentation by spaces. */
static const char *copy_line(struct reader *reader, size_t line)
{
	const char *start = reader->data, *end = start + reader->size, *newline;

	for (; (newline = memchr(start, '\n', end - start)) && line; line--)
		start = newline + 1;
	while (start < end && *start == ' ')
		start++;
	return arena_printf(reader->arena, "%.*s", line ? 0 : (int)((newline ?: end) - start),
			    start);
}

/* Text copied from a web page has these where YAML needs spaces, and they look the same. */
static bool misuses_no_break_space(const char *text)
{
	return text_starts_with(text + (*text == '-'), NO_BREAK_SPACE) ||
	       strstr(text, ":" NO_BREAK_SPACE);
}

/* Slips that libyaml's own words would not help anyone to find. */
static const char *find_slip(struct reader *reader)
{
	const char *line = copy_line(reader, reader->parser.problem_mark.line);
	bool bad_start = strstr(reader->parser.problem ?: "", "cannot start any token");

	if (*line == '\t')
		return "YAML is indented with spaces, not a tab";
	if (text_starts_with(line, "```"))
		return "Markdown's ``` is no part of YAML; delete this line";
	if (bad_start && strpbrk(line, "`%@"))
		return "a value that begins with `, % or @ needs quotes";
	return misuses_no_break_space(line) ? NO_BREAK_COMPLAINT : NULL;
}

static int advance(struct reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	const char *slip;
	struct node at;

	yaml_event_delete(&reader->event);
	if (yaml_parser_parse(&reader->parser, &reader->event))
		return 0;
	if (parser->error == YAML_READER_ERROR)
		return fail_encoding(reader);
	at = place(reader, parser->problem_mark);
	slip = find_slip(reader);
	if (slip)
		return node_fail(&at, reader->err, "%s", slip);
	if (!parser->context)
		return node_fail(&at, reader->err, "%s", parser->problem ?: "out of memory");
	if (misuses_no_break_space(copy_line(reader, parser->context_mark.line))) {
		at = place(reader, parser->context_mark);
		return node_fail(&at, reader->err, NO_BREAK_COMPLAINT);
	}
	return node_fail(&at, reader->err, "%s, %s from line %zu", parser->problem, parser->context,
			 parser->context_mark.line + 1);
}

static int spend(struct reader *reader, const struct node *at, size_t nodes, size_t bytes)
{
	reader->nodes += nodes;
	reader->bytes += bytes;
	if (reader->nodes > DOCUMENT_MAX_NODES || reader->bytes > DOCUMENT_MAX_TEXT)
		return node_fail(at, reader->err,
				 "past the limit of %d values or %d MiB, with aliases written out",
				 DOCUMENT_MAX_NODES, DOCUMENT_MAX_TEXT >> 20);
	return 0;
}

/* Every text is one line to pmtop, however the file folds it. */
static int read_scalar(struct reader *reader, struct node *node)
{
	const yaml_event_t *event = &reader->event;
	size_t length = event->data.scalar.length;
	bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
	char *text = arena_alloc(reader->arena, length + 1, 1);

	memcpy(text, event->data.scalar.value, length);
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\n' || text[i] == '\r' || text[i] == '\t')
			text[i] = ' ';
		else if ((unsigned char)text[i] < ' ' || text[i] == '\x7f')
			return node_fail(node, reader->err, "a control character in this text");
	}
	if (plain && misuses_no_break_space(text))
		return node_fail(node, reader->err, NO_BREAK_COMPLAINT);
	node->text = text_trim(text);
	if (event->start_mark.line == event->end_mark.line)
		node->text_column = node->column + !plain + (node->text - text);
	node->kind = plain && (!length || !strcmp(text, "~") || !strcmp(text, "null")) ? NODE_EMPTY
										       : NODE_TEXT;
	return spend(reader, node, 0, length);
}

static int read_alias(struct reader *reader, const struct node *at, const struct node **out)
{
	const char *name = (const char *)reader->event.data.alias.anchor;

	if (++reader->alias_count > DOCUMENT_MAX_ALIASES)
		return node_fail(at, reader->err, "past the limit of %d aliases",
				 DOCUMENT_MAX_ALIASES);
	for (size_t i = reader->anchor_count; i--;) {
		const struct anchor *anchor = &reader->anchors[i];

		if (strcmp(anchor->name, name) == 0) {
			*out = anchor->node;
			return spend(reader, at, anchor->nodes, anchor->bytes);
		}
	}
	return node_fail(at, reader->err, "the alias *%s has no finished anchor before it", name);
}

static int compare_keys(const void *left, const void *right)
{
	const struct node_item *a = *(const struct node_item *const *)left;
	const struct node_item *b = *(const struct node_item *const *)right;

	return strcmp(a->key->text, b->key->text) ?: (a > b) - (a < b);
}

/* Of equal keys the first stays. Among the first `own` items, a repeated key is a mistake. */
static int settle_keys(struct reader *reader, struct node_item *items, size_t *count, size_t own)
{
	struct node_item **sorted = xcalloc(*count + 1, sizeof(*sorted));
	size_t kept = 0;
	int status = 0;

	for (size_t i = 0; i < *count; i++)
		sorted[i] = &items[i];
	qsort(sorted, *count, sizeof(*sorted), compare_keys);
	for (size_t i = 1; i < *count && !status; i++) {
		const struct node *key = sorted[i]->key, *earlier = sorted[i - 1]->key;

		if (strcmp(key->text, earlier->text) != 0)
			continue;
		if (sorted[i] < items + own)
			status = node_fail(key, reader->err, "duplicate key '%s', first on line %u",
					   key->text, earlier->line);
		sorted[i]->value = NULL;
	}
	for (size_t i = 0; i < *count; i++)
		if (items[i].value)
			items[kept++] = items[i];
	*count = kept;
	free(sorted);
	return status;
}

/* YAML's `<<: *other`. */
static int merge_into(struct reader *reader, const struct node *from, struct node_item **items,
		      size_t *count)
{
	for (size_t i = 0; i < node_count(from); i++) {
		const struct node *map = node_at(from, i);

		if (map->kind != NODE_MAP)
			return node_fail(map, reader->err, "'<<' merges mappings only");
		for (size_t j = 0; j < map->count; j++)
			*ARRAY_PUSH(*items, *count) = map->items[j];
	}
	return 0;
}

static int read_node(struct reader *reader, int depth, const struct node **out);

static int read_key(struct reader *reader, int depth, const struct node **out)
{
	int status = read_node(reader, depth, out);

	if (status)
		return status;
	if (!(*out)->text)
		return node_fail(*out, reader->err, "a key must be text");
	reader->stopped = reader->head_only && depth == 1 &&
			  (!strcmp((*out)->text, "events") || !strcmp((*out)->text, "metrics") ||
			   !strcmp((*out)->text, "panes"));
	return reader->stopped ? 0 : advance(reader);
}

static int read_items(struct reader *reader, int depth, struct node *node)
{
	const struct node *merged = NULL;
	struct node_item *items = NULL;
	size_t count = 0, own;
	int status;

	if (depth > DOCUMENT_MAX_DEPTH)
		return node_fail(node, reader->err, "nested deeper than the limit of %d levels",
				 DOCUMENT_MAX_DEPTH);
	while (!(status = advance(reader)) && reader->event.type != YAML_MAPPING_END_EVENT &&
	       reader->event.type != YAML_SEQUENCE_END_EVENT) {
		struct node_item item = { 0 };

		if (node->kind == NODE_MAP)
			status = read_key(reader, depth, &item.key);
		if (status || reader->stopped || (status = read_node(reader, depth, &item.value)))
			break;
		if (item.key && !merged && strcmp(item.key->text, "<<") == 0)
			merged = item.value;
		else
			*ARRAY_PUSH(items, count) = item;
	}
	own = count;
	if (!status && merged)
		status = merge_into(reader, merged, &items, &count);
	if (!status && node->kind == NODE_MAP)
		status = settle_keys(reader, items, &count, own);
	if (!status && count) {
		node->items = memcpy(arena_alloc(reader->arena, count, sizeof(*items)), items,
				     count * sizeof(*items));
		node->count = count;
	}
	free(items);
	return status;
}

static int read_node(struct reader *reader, int depth, const struct node **out)
{
	const yaml_event_t *event = &reader->event;
	struct node *node = arena_alloc(reader->arena, 1, sizeof(*node));
	struct anchor anchor = { .node = node, .nodes = reader->nodes, .bytes = reader->bytes };
	int status;

	*node = place(reader, event->start_mark);
	*out = node;
	if (event->type == YAML_ALIAS_EVENT)
		return read_alias(reader, node, out);
	/* The anchor is the first member of each event that can have one. */
	anchor.name = arena_strdup(reader->arena, (const char *)event->data.scalar.anchor);
	node->kind = event->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
	status = event->type == YAML_SCALAR_EVENT ? read_scalar(reader, node)
						  : read_items(reader, depth + 1, node);
	if (status || (status = spend(reader, node, 1, 0)) || !anchor.name)
		return status;
	if (reader->anchor_count == DOCUMENT_MAX_ALIASES)
		return node_fail(node, reader->err, "past the limit of %d anchors for aliases",
				 DOCUMENT_MAX_ALIASES);
	anchor.nodes = reader->nodes - anchor.nodes;
	anchor.bytes = reader->bytes - anchor.bytes;
	*ARRAY_PUSH(reader->anchors, reader->anchor_count) = anchor;
	return 0;
}

/* A stray `---` makes an empty document, which harms nothing. */
static int read_stream(struct reader *reader, const struct node **root)
{
	struct node start = place(reader, (yaml_mark_t){ 0 });
	int status = 0;

	*root = NULL;
	while (!reader->stopped && !(status = advance(reader)) &&
	       reader->event.type != YAML_STREAM_END_EVENT) {
		const struct node *node;

		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if ((status = advance(reader)) || (status = read_node(reader, 0, &node)))
			return status;
		if (node->kind == NODE_EMPTY)
			continue;
		if (*root)
			return node_fail(node, reader->err, "a second document; a file holds one");
		if (node->kind != NODE_MAP)
			return node_fail(node, reader->err, "expected lines of 'key: value'");
		*root = node;
	}
	if (!status && !*root)
		return node_fail(&start, reader->err, "the file is empty");
	return status;
}

int document_parse(const char *path, const char *data, size_t size, bool head_only,
		   struct arena *arena, const struct node **root, struct error *err)
{
	struct reader reader = { .path = path,
				 .data = data,
				 .size = size,
				 .head_only = head_only,
				 .arena = arena,
				 .err = err };
	int status;

	if (!yaml_parser_initialize(&reader.parser))
		return error_set(err, ENOMEM, "%s: out of memory", path);
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)data, size);
	status = read_stream(&reader, root);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	free(reader.anchors);
	return status;
}
