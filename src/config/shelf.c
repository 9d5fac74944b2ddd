#include "config/shelf.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "config/document.h"

#define SYSTEM_FOLDER "/etc/pmtop"

/* Where ".yaml" or ".yml" begins, or NULL. */
static const char *find_suffix(const char *file)
{
	const char *dot = strrchr(file, '.');

	return dot && (!strcasecmp(dot, ".yaml") || !strcasecmp(dot, ".yml")) ? dot : NULL;
}

static bool is_path(const char *name)
{
	return strchr(name, '/') || find_suffix(name);
}

static struct source source_at(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
	const char *end = find_suffix(file) ?: file + strlen(file);

	return (struct source){ .name = arena_printf(arena, "%.*s", (int)(end - file), file),
				.path = arena_strdup(arena, path) };
}

char *shelf_user_folder(const struct shelf *shelf)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	if (config && *config)
		return xasprintf("%s/pmtop/%ss", config, shelf->noun);
	return home && *home ? xasprintf("%s/.config/pmtop/%ss", home, shelf->noun) : NULL;
}

static int is_wanted(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && find_suffix(entry->d_name);
}

/* Takes over `folder`. */
static void scan_folder(struct shelf *shelf, char *folder)
{
	struct dirent **entries = NULL;
	int count = folder && !shelf->built_in_only
			    ? scandir(folder, &entries, is_wanted, versionsort)
			    : 0;

	for (int i = 0; i < count; i++) {
		char *path = xasprintf("%s/%s", folder, entries[i]->d_name);
		struct stat file;

		if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
			*ARRAY_PUSH(shelf->sources, shelf->count) = source_at(&shelf->arena, path);
		free(path);
		free(entries[i]);
	}
	free(entries);
	free(folder);
}

void shelf_scan(struct shelf *shelf)
{
	if (shelf->scanned)
		return;
	shelf->scanned = true;
	shelf->count = 0;
	scan_folder(shelf, shelf_user_folder(shelf));
	scan_folder(shelf, xasprintf(SYSTEM_FOLDER "/%ss", shelf->noun));
	for (const struct embedded_file *file = embedded_files; file->path; file++) {
		if (text_starts_with(file->path, shelf->noun)) {
			struct source source = source_at(&shelf->arena, file->path);

			source.built_in = file;
			*ARRAY_PUSH(shelf->sources, shelf->count) = source;
		}
	}
}

void shelf_free(struct shelf *shelf)
{
	free(shelf->sources);
	arena_free(&shelf->arena);
}

const struct source *shelf_find(struct shelf *shelf, const char *name, size_t from)
{
	shelf_scan(shelf);
	for (size_t i = from; i < shelf->count; i++)
		if (strcmp(shelf->sources[i].name, name) == 0)
			return &shelf->sources[i];
	return NULL;
}

static int fail_name(const struct shelf *shelf, const char *name, struct error *err)
{
	struct nearest nearest = { .typo = name };

	for (size_t i = 0; i < shelf->count; i++)
		nearest_offer(&nearest, shelf->sources[i].name);
	if (nearest.count)
		return error_set(err, ENOENT, "unknown %s '%s'%s", shelf->noun, name,
				 nearest_hint(&nearest));
	return error_set(err, ENOENT, "unknown %s '%s'; see --list %ss", shelf->noun, name,
			 shelf->noun);
}

int chain_start(struct chain *chain, const struct source *source, struct error *err)
{
	const struct embedded_file *built_in = source->built_in;
	struct layer *layer = &chain->layers[chain->count];
	size_t size = built_in ? built_in->size : 0;
	char *data = NULL;
	int status = built_in ? 0 : document_read(source->path, &data, &size, err);

	if (!status)
		status = document_parse(source->path, built_in ? built_in->data : data, size,
					built_in && chain->head_only, &chain->arena, &layer->root,
					err);
	free(data);
	if (status)
		return status;
	layer->source = *source;
	chain->count++;
	return node_check_version(layer->root, err);
}

/* In a folder the file's name is the one to ask for; elsewhere its own word counts. */
int chain_start_path(struct chain *chain, const char *path, struct error *err)
{
	struct source source = source_at(&chain->arena, path);
	struct layer *layer = &chain->layers[chain->count];
	int status = chain_start(chain, &source, err);
	const struct node *name = status ? NULL : node_get(layer->root, "name");

	if (name && name->text)
		layer->source.name = name->text;
	return status;
}

static bool chain_holds(const struct chain *chain, const struct source *source)
{
	for (size_t i = 0; i < chain->count; i++)
		if (!strcmp(chain->layers[i].source.path, source->path) &&
		    chain->layers[i].source.built_in == source->built_in)
			return true;
	return false;
}

/* A file that extends its own name gets the one that it hides. */
static int find_parent(struct chain *chain, struct shelf *shelf, const char *name,
		       struct source *parent, struct error *err)
{
	const struct source *child = &chain->layers[chain->count - 1].source, *found;
	const char *slash = strrchr(child->path, '/');
	struct stat file;

	if (is_path(name)) {
		int prefix = slash && *name != '/' ? (int)(slash + 1 - child->path) : 0;

		*parent = source_at(&chain->arena, arena_printf(&chain->arena, "%.*s%s", prefix,
								child->path, name));
		if (stat(parent->path, &file) != 0)
			return error_from_errno(err, "%s", parent->path);
		if (!S_ISREG(file.st_mode))
			return error_set(err, EINVAL, "%s is not a regular file", parent->path);
		found = chain_holds(chain, parent) ? NULL : parent;
	} else {
		found = shelf_find(shelf, name, 0);
		if (!found)
			return fail_name(shelf, name, err);
		while (found && chain_holds(chain, found))
			found = shelf_find(shelf, name, found - shelf->sources + 1);
	}
	if (!found)
		return error_set(err, ELOOP, "extending '%s' makes a cycle", name);
	*parent = *found;
	return 0;
}

int chain_extend(struct chain *chain, struct shelf *shelf, struct error *err)
{
	const struct node *extends;
	int status = 0;

	while (!status && (extends = node_get(chain->layers[chain->count - 1].root, "extends"))) {
		struct source parent;
		struct error cause;

		if (!extends->text)
			return node_fail(extends, err, "'extends' takes one name or path");
		if (chain->count == CHAIN_MAX_LAYERS)
			return node_fail(extends, err,
					 "'extends' makes a cycle, or passes the limit of %d files",
					 CHAIN_MAX_LAYERS);
		if (find_parent(chain, shelf, extends->text, &parent, &cause))
			return node_fail(extends, err, "%s", cause.text);
		status = chain_start(chain, &parent, err);
	}
	return status;
}

int chain_load(struct chain *chain, struct shelf *shelf, const char *name, struct error *err)
{
	const struct source *source = shelf_find(shelf, name, 0);
	int status;

	if (!source && !is_path(name))
		return fail_name(shelf, name, err);
	status = source ? chain_start(chain, source, err) : chain_start_path(chain, name, err);
	return status ?: chain_extend(chain, shelf, err);
}

void chain_free(struct chain *chain)
{
	arena_free(&chain->arena);
	chain->count = 0;
}

const char *chain_text(const struct chain *chain, const char *key)
{
	for (size_t i = 0; i < chain->count; i++) {
		const struct node *node = node_get(chain->layers[i].root, key);

		if (node)
			return node->text;
	}
	return NULL;
}
