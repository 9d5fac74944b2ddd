/* The names that this machine knows: listing them, and checking a spelling against them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "model/query.h"
#include "pmu/core_health.h"
#include "pmu/libpfm.h"
#include "pmu/resolve.h"
#include "pmu/tracefs.h"

static void list_aliases(struct pmus *pmus, struct pmu *pmu, event_visitor *visit, void *context)
{
	const struct fs_names *aliases;

	for (const struct pmu *other = pmus->all; other < pmu; other++)
		if (other->family == pmu->family)
			return;
	aliases = pmu_aliases(pmu);
	for (size_t i = 0; i < aliases->count; i++) {
		char *spec = xasprintf("%s/%s/", pmu->family, aliases->names[i]);
		char terms[SPEC_MAX_LENGTH + 1];

		if (fs_read(FS_SYS, terms, sizeof(terms), PMU_FOLDER "/%s/events/%s", pmu->name,
			    aliases->names[i]) > 0)
			visit(context, spec, pmu->family, terms);
		free(spec);
	}
}

void pmus_list_events(struct pmus *pmus, event_visitor *visit, void *context)
{
	pmus_load(pmus);
	generic_list(visit, context);
	for (size_t id = BUILTIN_NONE + 1; id < BUILTIN_COUNT; id++)
		visit(context, builtins[id].name, "builtin", builtins[id].about);
	for (size_t i = 0; i < pmus->count; i++)
		list_aliases(pmus, &pmus->all[i], visit, context);
	libpfm_list(visit, context);
	tracefs_list(visit, context);
}

static void offer(void *nearest, const char *spec, const char *pmu, const char *about)
{
	const char *slash = strchr(spec, '/');
	char *alias = slash ? xstrndup(slash + 1, strcspn(slash + 1, "/")) : NULL;

	(void)pmu;
	(void)about;
	nearest_offer(nearest, alias ? alias : spec);
	free(alias);
}

static int suggest(struct pmus *pmus, const char *name, struct error *err)
{
	struct nearest nearest = { .typo = name };

	pmus_list_events(pmus, offer, &nearest);
	error_format(err, "unknown event '%s'%s", name,
		     nearest.count ? nearest_hint(&nearest) : "; see pmtop --list events");
	return nearest.count ? EVENT_MISSPELT : -ENOENT;
}

int pmus_check_event(struct pmus *pmus, const char *spec, bool syntax_only, enum pmu_class *class,
		     struct error *err)
{
	struct resolved resolved;
	struct spec parsed;
	int rc = spec_parse(spec, &parsed, err);

	if (rc || (syntax_only && !class))
		return rc;
	rc = resolve_event(pmus, spec, &resolved, err);
	if (class)
		*class = resolved.class;
	resolved_free(&resolved);
	if (syntax_only)
		return 0;
	if (rc == -ENOENT && err)
		return suggest(pmus, parsed.name ? parsed.name : spec, err);
	if (rc)
		error_prefix(err, "event '%s'", spec);
	return rc;
}

const char *pmus_why_not(struct pmus *pmus, const struct profile_event *event)
{
	struct resolved resolved;
	const char *reason = NULL;
	struct error err;

	if (event->foreign)
		return text_intern(event->foreign);
	pmus->quiet = true;
	if (resolve_event(pmus, event->spec, &resolved, &err))
		reason = text_intern(err.text);
	else if (!resolved.builtin && !resolved.target_count)
		reason = resolved.missing.reason;
	pmus->quiet = false;
	if (resolved.class == PMU_CORE && !pmus_have_core(pmus))
		reason = (pmus->health.no_cycles ? access_dead_pmu() : access_no_pmu()).reason;
	resolved_free(&resolved);
	return reason;
}
