#include "config/config.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "config/draft.h"
#include "config/match.h"
#include "config/shelf.h"
#include "config/view_file.h"

#define BASE_PROFILE "software"

struct listing {
	struct config_entry *entries;
	size_t count;
};

/* An event or metric of any profile. */
struct known_name {
	const char *name;
	bool is_metric;
	UT_hash_handle hh;
};

struct config {
	struct config_host host;
	struct shelf profiles, views;
	struct listing profile_listing, view_listing;
	struct known_name *names; /* filled on first use */
	struct arena arena;
};

struct config *config_new(const struct config_host *host)
{
	struct config *config = xcalloc(1, sizeof(*config));

	config->host = *host;
	config->profiles.noun = "profile";
	config->views.noun = "view";
	return config;
}

void config_free(struct config *config)
{
	if (!config)
		return;
	HASH_CLEAR(hh, config->names);
	shelf_free(&config->profiles);
	shelf_free(&config->views);
	arena_free(&config->arena);
	free(config);
}

static const struct source *find_built_in(struct shelf *shelf, const char *name)
{
	const struct source *source = shelf_find(shelf, name, 0);

	while (source && !source->built_in)
		source = shelf_find(shelf, name, source - shelf->sources + 1);
	return source;
}

/* 0 if it is no candidate. A user's own profile beats the shipped ones, then the longer chain. */
static int rank_profile(struct config *config, const struct source *source, size_t *rank,
			struct error *err)
{
	struct chain chain = { .head_only = true };
	int status = chain_start(&chain, source, err);
	bool fits = false;

	*rank = 0;
	if (!status)
		status = match_host(node_get(chain.layers[0].root, "match"), &config->host, &fits,
				    err);
	if (!status && fits)
		status = chain_extend(&chain, &config->profiles, err);
	if (!status && fits && (config->host.has_core_pmu || !match_needs_core_pmu(&chain)))
		*rank = chain.count +
			(find_built_in(&config->profiles, source->name) ? 0 : CHAIN_MAX_LAYERS);
	chain_free(&chain);
	return status;
}

static int pick_profile(struct config *config, const char **name, struct error *err)
{
	size_t best = 0, rank;

	*name = BASE_PROFILE;
	shelf_scan(&config->profiles);
	for (size_t i = 0; i < config->profiles.count; i++) {
		const struct source *source = &config->profiles.sources[i];
		int status = rank_profile(config, source, &rank, err);

		if (status)
			return status;
		if (rank > best) {
			best = rank;
			*name = source->name;
		}
	}
	return 0;
}

int config_load_profile(struct config *config, const char *name, struct profile **out,
			struct error *err)
{
	struct chain chain = { 0 };
	int status = name ? 0 : pick_profile(config, &name, err);

	status = status ?: chain_load(&chain, &config->profiles, name, err);
	status = status ?: profile_from_chain(&chain, &config->host, out, err);
	chain_free(&chain);
	return status;
}

struct profile *config_load_shipped_profile(const struct config_host *host)
{
	struct config *config = config_new(host);
	struct profile *profile = NULL;

	config->profiles.built_in_only = true;
	config_load_profile(config, NULL, &profile, NULL);
	config_free(config);
	return profile;
}

static void learn_names(struct config *config, const struct node *map, bool is_metric)
{
	for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++) {
		const char *name = map->items[i].key->text;
		struct known_name *known;

		HASH_FIND_STR(config->names, name, known);
		if (!known) {
			known = arena_alloc(&config->arena, 1, sizeof(*known));
			known->name = arena_strdup(&config->arena, name);
			HASH_ADD_KEYPTR(hh, config->names, known->name, strlen(name), known);
		}
		known->is_metric |= is_metric;
	}
}

static const struct known_name *find_in_any_profile(struct config *config, const char *name)
{
	size_t unread;
	struct known_name *known;

	shelf_scan(&config->profiles);
	unread = config->names ? 0 : config->profiles.count;
	for (size_t i = 0; i < unread; i++) {
		struct chain chain = { 0 };

		if (chain_start(&chain, &config->profiles.sources[i], NULL) == 0) {
			learn_names(config, node_get(chain.layers[0].root, "events"), false);
			learn_names(config, node_get(chain.layers[0].root, "metrics"), true);
		}
		chain_free(&chain);
	}
	HASH_FIND_STR(config->names, name, known);
	return known;
}

static bool any_profile_knows(void *config, const char *name)
{
	return find_in_any_profile(config, name) != NULL;
}

int config_check_metric(struct config *config, const struct profile *profile, const char *name,
			struct error *err)
{
	struct nearest nearest = { .typo = name };
	const struct known_name *known;

	if (profile_find_metric(profile, name))
		return 0;
	known = find_in_any_profile(config, name);
	if (known && known->is_metric)
		return 0;
	for (size_t i = 0; i < profile->metric_count; i++)
		nearest_offer(&nearest, profile->metrics[i].name);
	for (known = config->names; known; known = known->hh.next)
		if (known->is_metric)
			nearest_offer(&nearest, known->name);
	return error_set(err, ENOENT, "unknown metric '%s'%s", name,
			 nearest.count ? nearest_hint(&nearest) : "; see --list metrics");
}

static int check_metric(void *config, const struct profile *profile, const char *name,
			struct error *err)
{
	return config_check_metric(config, profile, name, err);
}

static int build_view(struct config *config, const struct chain *chain,
		      const struct profile *profile, struct view **out, struct error *err)
{
	const struct view_scope scope = {
		check_metric, &config->host, profile, { any_profile_knows, config }
	};

	return view_from_chain(chain, &scope, out, err);
}

int config_load_view(struct config *config, const char *name, const struct profile *profile,
		     struct view **out, struct error *err)
{
	struct chain chain = { 0 };
	int status = chain_load(&chain, &config->views, name, err);

	status = status ?: build_view(config, &chain, profile, out, err);
	chain_free(&chain);
	return status;
}

/* Goes by the nearest key, so that a misspelt one is reported against the right list. */
static bool looks_like_view(struct config *config, const struct node *root)
{
	static const char *const keys[] = { "panes", "events", "metrics", "match", "verdicts" };
	const struct node *extends = node_get(root, "extends");

	for (size_t i = 0; i < root->count; i++) {
		struct nearest nearest = { .typo = root->items[i].key->text };

		for (size_t j = 0; j < ARRAY_SIZE(keys); j++)
			nearest_offer(&nearest, keys[j]);
		if (nearest.count && strcmp(nearest.typo, "name") != 0 &&
		    strcmp(nearest.typo, "extends") != 0)
			return strcmp(nearest.names[0].name, "panes") == 0;
	}
	return !extends || !extends->text || !shelf_find(&config->profiles, extends->text, 0);
}

int config_load_either(struct config *config, const char *path, const struct profile *chosen,
		       struct profile **profile, struct view **view, struct error *err)
{
	struct chain chain = { 0 };
	int status = chain_start_path(&chain, path, err);

	if (!status && looks_like_view(config, chain.layers[0].root))
		status = chain_extend(&chain, &config->views, err)
				 ?: build_view(config, &chain, chosen, view, err);
	else if (!status)
		status = chain_extend(&chain, &config->profiles, err)
				 ?: profile_from_chain(&chain, &config->host, profile, err);
	chain_free(&chain);
	return status;
}

/* A file that does not load is listed with the cause. */
static struct config_entry describe(struct config *config, struct shelf *shelf,
				    const struct source *source)
{
	struct chain chain = { .head_only = true };
	bool fits[CHAIN_MAX_LAYERS] = { 0 };
	struct config_entry entry = { .name = source->name };
	struct error cause;
	int status = chain_load(&chain, shelf, source->name, &cause);

	status = status ?: match_chain(&chain, &config->host, fits, &cause);
	entry.about =
		arena_strdup(&config->arena, status ? cause.text : chain_text(&chain, "about") ?: "");
	entry.origin = source->built_in ? "built in" : source->path;
	entry.fits =
		!status && fits[0] && (config->host.has_core_pmu || !match_needs_core_pmu(&chain));
	chain_free(&chain);
	return entry;
}

/* A file without an `order` keeps the place of the one that it hides. */
static double find_order(struct shelf *shelf, const char *name)
{
	double order = INFINITY;

	for (const struct source *source = shelf_find(shelf, name, 0); source && isinf(order);
	     source = shelf_find(shelf, name, source - shelf->sources + 1)) {
		struct chain chain = { .head_only = true };
		const char *text =
			chain_start(&chain, source, NULL) ? NULL : chain_text(&chain, "order");

		if (text && !text_to_double(text, &order))
			order = INFINITY;
		chain_free(&chain);
	}
	return order;
}

struct place {
	const struct source *source;
	double order;
};

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return (a->order > b->order) - (a->order < b->order)
		       ?: strverscmp(a->source->name, b->source->name);
}

static size_t list(struct config *config, struct shelf *shelf, struct listing *listing,
		   const struct config_entry **entries)
{
	struct place *places = NULL;

	shelf_scan(shelf);
	if (!listing->entries) {
		listing->count = 0;
		for (const struct source *each = shelf->sources;
		     each < shelf->sources + shelf->count; each++)
			if (shelf_find(shelf, each->name, 0) == each)
				*ARRAY_PUSH(places, listing->count) =
					(struct place){ each, find_order(shelf, each->name) };
		listing->entries = arena_alloc(&config->arena, listing->count, sizeof(**entries));
	}
	if (places) {
		qsort(places, listing->count, sizeof(*places), compare_places);
		for (size_t i = 0; i < listing->count; i++)
			listing->entries[i] = describe(config, shelf, places[i].source);
		free(places);
	}
	*entries = listing->entries;
	return listing->count;
}

size_t config_list_profiles(struct config *config, const struct config_entry **entries)
{
	return list(config, &config->profiles, &config->profile_listing, entries);
}

size_t config_list_views(struct config *config, const struct config_entry **entries)
{
	return list(config, &config->views, &config->view_listing, entries);
}

int config_save_view(struct config *config, const struct view *view, const char *name, char **path,
		     struct error *err)
{
	const struct source *existing;
	char *folder, printable[128];
	int status;

	if (!*name || *name == '.' || strchr(name, '/') ||
	    strcmp(name, text_printable(name, printable, sizeof(printable))) != 0)
		return error_set(err, EINVAL, "a view's name is a short file name, without '/'");
	folder = shelf_user_folder(&config->views);
	if (!folder)
		return error_set(err, ENOENT, "nowhere to save: set HOME or XDG_CONFIG_HOME");
	config->views.scanned = false;
	existing = shelf_find(&config->views, name, 0);
	if (existing && text_starts_with(existing->path, folder))
		status = error_set(err, EEXIST, "%s exists; choose another name", existing->path);
	else
		status = view_save(view, folder, name, path, err);
	config->views.scanned = false;
	config->view_listing.entries = NULL;
	free(folder);
	return status;
}
