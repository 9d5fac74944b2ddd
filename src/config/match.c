#include "config/match.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

static bool parse_range(const char *text, uint64_t *low, uint64_t *high)
{
	char *copy = xstrdup(text), *dash = strchr(copy, '-');
	bool good;

	if (dash)
		*dash = '\0';
	good = text_to_u64(text_trim(copy), low) &&
	       text_to_u64(text_trim(dash ? dash + 1 : copy), high) && *low <= *high;
	free(copy);
	return good;
}

/* These clear `*fits` unless the list is absent or holds the host's value. */
static int match_numbers(const struct node *list, uint64_t value, uint64_t other_value, bool *fits,
			 struct error *err)
{
	bool found = !list;

	for (size_t i = 0; i < node_count(list); i++) {
		const struct node *item = node_at(list, i);
		uint64_t low, high;

		if (!item->text || !parse_range(item->text, &low, &high))
			return node_fail(item, err,
					 "expected a number or a range, as in 0x30-0x4f");
		found |= (value >= low && value <= high) ||
			 (other_value >= low && other_value <= high);
	}
	*fits &= found;
	return 0;
}

static int match_words(const struct node *list, const char *value, bool *fits, struct error *err)
{
	bool found = !list;

	for (size_t i = 0; i < node_count(list); i++) {
		const struct node *item = node_at(list, i);

		if (!item->text)
			return node_fail(item, err, "expected a name");
		found |= strcasecmp(item->text, value) == 0;
	}
	*fits &= found;
	return 0;
}

static int match_one(const struct node *match, const struct config_host *host, bool *fits,
		     struct error *err)
{
	const struct node *arch = NULL, *vendor = NULL, *family = NULL, *models = NULL;
	const struct node *steppings = NULL, *pvr = NULL, *midr = NULL;
	bool smt = host->has_smt;
	const struct field fields[] = {
		{ "arch", .any = &arch },
		{ "vendor", .any = &vendor },
		{ "family", .any = &family },
		{ "models", .any = &models },
		{ "steppings", .any = &steppings },
		{ "pvr", .any = &pvr },
		{ "midr", .any = &midr },
		{ "smt", .flag = &smt },
		{ 0 },
	};
	const struct processor *cpu = host->processor;
	int status = node_read_fields(match, "a match", fields, err);

	*fits = smt == host->has_smt;
	status = status ?: match_words(arch, cpu->arch, fits, err);
	status = status ?: match_words(vendor, cpu->vendor, fits, err);
	status = status ?: match_numbers(family, cpu->family, cpu->family, fits, err);
	status = status ?: match_numbers(models, cpu->model, cpu->model, fits, err);
	status = status ?: match_numbers(steppings, cpu->stepping, cpu->stepping, fits, err);
	/* The upper half names the processor; an architected PVR needs all of its bits. */
	status = status ?: match_numbers(pvr, cpu->pvr >> 16, cpu->pvr, fits, err);
	/* Without its variant and revision, as perf's mapfile has it. */
	return status ?: match_numbers(midr, cpu->midr & ~MIDR_REVISION_BITS, cpu->midr, fits, err);
}

int match_host(const struct node *match, const struct config_host *host, bool *fits,
	       struct error *err)
{
	*fits = false;
	for (size_t i = 0; i < node_count(match); i++) {
		bool one;
		int status = match_one(node_at(match, i), host, &one, err);

		if (status)
			return status;
		*fits |= one;
	}
	return 0;
}

int match_chain(const struct chain *chain, const struct config_host *host,
		bool fits[CHAIN_MAX_LAYERS], struct error *err)
{
	bool inherited = true;

	for (size_t i = chain->count; i--;) {
		const struct node *match = node_get(chain->layers[i].root, "match");
		int status = match ? match_host(match, host, &inherited, err) : 0;

		if (status)
			return status;
		fits[i] = inherited;
	}
	for (size_t i = 1; i < chain->count; i++)
		fits[i] |= fits[i - 1];
	return 0;
}

bool match_needs_core_pmu(const struct chain *chain)
{
	const char *text = chain_text(chain, "needs_core_pmu");
	bool needs = false;

	return text && node_parse_flag(text, &needs) && needs;
}
