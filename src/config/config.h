#ifndef PMTOP_CONFIG_CONFIG_H
#define PMTOP_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/error.h"
#include "model/machine.h"
#include "model/profile.h"
#include "model/view.h"

/* What configuration needs to know of the machine, live or recorded. */
struct config_host {
	const struct processor *processor;
	bool has_core_pmu;
	bool has_smt; /* some core runs several CPUs */
	/* As pmus_check_event(). `err` is NULL where no hint is worth the search. */
	int (*check_event)(void *context, const char *spec, bool syntax_only, struct error *err);
	void *context;
	/* Sets what formulas may ask about the machine, such as #smt_on. May be NULL. */
	void (*set_constants)(void *context, struct profile *profile);
};

/* The user's, the system's and the built-in profiles and views; the first of a name wins. */
struct config;

/* Reads no file yet. Copies `host`, but borrows what that points to. */
struct config *config_new(const struct config_host *host);
void config_free(struct config *config);

/* By name or path; NULL picks the best for the host. The caller owns the result. */
int config_load_profile(struct config *config, const char *name, struct profile **out,
			struct error *err);

/* Its metrics must be known to `profile` or to some other. The caller owns the result. */
int config_load_view(struct config *config, const char *name, const struct profile *profile,
		     struct view **out, struct error *err);

/* Fails, with the nearest names, unless `profile` or some other profile has this metric. */
int config_check_metric(struct config *config, const struct profile *profile, const char *name,
			struct error *err);

/* --check: loads a file that may be either kind, and sets only that one. A view needs `chosen`. */
int config_load_either(struct config *config, const char *path, const struct profile *chosen,
		       struct profile **profile, struct view **view, struct error *err);

struct config_entry {
	const char *name;
	const char *about;
	const char *origin; /* "built in", or its path */
	bool fits;	    /* a profile: it matches the host */
};

/* The entries live in `config`. Views come in the order of the keys 1 to 9. */
size_t config_list_profiles(struct config *config, const struct config_entry **entries);
size_t config_list_views(struct config *config, const struct config_entry **entries);

/* Writes a new view in the user's folder, never over an existing file. The caller frees `*path`. */
int config_save_view(struct config *config, const struct view *view, const char *name, char **path,
		     struct error *err);

/* The shipped profile that suits this processor best, or NULL. The caller owns it. */
struct profile *config_load_shipped_profile(const struct config_host *host);

/*
 * --import-perf: writes a profile for processor `id`, or with NULL for the host's, from a folder of
 * perf's tables or from what `perf list -j` printed.
 */
int config_import_perf(const struct config_host *host, const char *source, const char *id,
		       FILE *out, void (*warn)(const char *text), struct error *err);

/* Makes the folders above a file, for the user who ran sudo if pmtop runs under it. */
void config_make_folders(const char *path);

/* --import-papi: writes a profile to `out`, and calls `warn` for each line left out. */
int config_import_papi(const char *path, const char *cpu, FILE *out, void (*warn)(const char *text),
		       struct error *err);

#endif
