#ifndef PMTOP_CONFIG_NODE_H
#define PMTOP_CONFIG_NODE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define NODE_FORMAT_VERSION 1

enum node_kind {
	NODE_EMPTY,
	NODE_TEXT,
	NODE_LIST,
	NODE_MAP,
};

struct node_item {
	const struct node *key; /* NULL in a list */
	const struct node *value;
};

/* A YAML value that remembers its place, so that any later mistake can name it. */
struct node {
	enum node_kind kind;
	const char *text; /* NULL for a list or mapping */
	const struct node_item *items;
	size_t count;
	const char *path;
	unsigned line, column;
	unsigned text_column; /* where a text on one line begins, else 0 */
};

void node_format_error(const struct node *node, size_t offset, struct error *err,
		       const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Set "file:line:column: text" and yield -EINVAL. `offset` counts into the node's text. */
#define node_fail_at(node, offset, err, ...)                                                       \
	(node_format_error((node), (offset), (err), __VA_ARGS__), -EINVAL)
#define node_fail(node, err, ...) node_fail_at(node, 0, err, __VA_ARGS__)

/* A mapping's value; NULL if it is missing or empty. */
const struct node *node_get(const struct node *map, const char *key);

/* Where a list is expected, a lone value is a list of one, and NULL a list of none. */
size_t node_count(const struct node *list);
const struct node *node_at(const struct node *list, size_t index);

/* Reads true, false and YAML's other words for them. */
bool node_parse_flag(const char *text, bool *flag);

/* One key of a mapping, and where its value goes. A key that is left out changes nothing. */
struct field {
	const char *key;
	const char **text;
	double *number;
	int *integer;
	bool *flag;
	const struct node **map;
	const struct node **any;
};

/* `fields` ends with a NULL key; any other key is an error. `what` is "a column", say. */
int node_read_fields(const struct node *map, const char *what, const struct field *fields,
		     struct error *err);

/* Looks before anything else does, so that a newer file is not blamed for its keys. */
int node_check_version(const struct node *root, struct error *err);

#endif
