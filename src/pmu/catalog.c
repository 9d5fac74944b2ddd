/* The names that this machine knows: listing them, and checking a spelling against them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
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

static void suggest(struct pmus *pmus, const char *name, struct error *err)
{
	struct nearest nearest = { .typo = name };

	pmus_list_events(pmus, offer, &nearest);
	error_format(err, "unknown event '%s'%s", name,
		     nearest.count ? nearest_hint(&nearest) : "; see pmtop --list events");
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
		suggest(pmus, parsed.name, err);
	else if (rc)
		error_prefix(err, "event '%s'", spec);
	return rc;
}
