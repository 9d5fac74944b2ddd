#ifndef PMTOP_CONFIG_SHELF_H
#define PMTOP_CONFIG_SHELF_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/embedded.h"
#include "base/error.h"
#include "config/node.h"

#define CHAIN_MAX_LAYERS 16

struct source {
	const char *name;
	const char *path;
	const struct embedded_file *built_in; /* or NULL */
};

/* The files of one kind: the user's, then the system's, then the built-in ones. */
struct shelf {
	const char *noun; /* "profile" or "view"; with an s, the folder's name */
	bool scanned, built_in_only;
	struct source *sources;
	size_t count;
	struct arena arena;
};

/* The user's folder for these files, to free; NULL for a user without a home. */
char *shelf_user_folder(const struct shelf *shelf);

/* Does nothing while `scanned` is set. */
void shelf_scan(struct shelf *shelf);
void shelf_free(struct shelf *shelf);

/* The first of that name at or after index `from`, or NULL. */
const struct source *shelf_find(struct shelf *shelf, const char *name, size_t from);

struct layer {
	struct source source;
	const struct node *root;
};

/* A file, the one that it extends, and so on. A zeroed chain is empty. */
struct chain {
	struct layer layers[CHAIN_MAX_LAYERS];
	size_t count;
	bool head_only; /* built-in files are read only as far as their bodies */
	struct arena arena;
};

/* These start a chain with one layer; chain_extend() adds the rest. Free it even on failure. */
int chain_start(struct chain *chain, const struct source *source, struct error *err);
int chain_start_path(struct chain *chain, const char *path, struct error *err);
int chain_extend(struct chain *chain, struct shelf *shelf, struct error *err);

/* The whole chain of a name or a path. */
int chain_load(struct chain *chain, struct shelf *shelf, const char *name, struct error *err);
void chain_free(struct chain *chain);

/* The text of a top-level key in the first layer that has it, or NULL. */
const char *chain_text(const struct chain *chain, const char *key);

#endif
