#include "pmu/spec.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "pmu/encoding.h"

#define MODIFIER_LETTERS "ukhIGHpPDeWSb"
#define MAX_PRECISE 3

/* Whether it is made of letters, digits, `_.-` and the `extra` characters. */
static bool is_word(const char *text, const char *extra)
{
	for (const char *c = text; *c; c++)
		if ((*c & 0x80) || (!isalnum(*c) && !strchr("_.-", *c) && !strchr(extra, *c)))
			return false;
	return *text != '\0';
}

/* Naming any of a set of places excludes those of the set that are not named. */
static uint32_t exclude_unnamed(const char *text, const char *letters, const uint32_t *flags)
{
	uint32_t excluded = 0;

	if (!strpbrk(text, letters))
		return 0;
	for (size_t i = 0; letters[i]; i++)
		if (!strchr(text, letters[i]))
			excluded |= flags[i];
	return excluded;
}

int spec_parse_modifiers(const char *text, struct modifiers *modifiers, struct error *err)
{
	static const uint32_t modes[] = { ENCODING_EXCLUDE_USER, ENCODING_EXCLUDE_KERNEL,
					  ENCODING_EXCLUDE_HV };
	static const uint32_t sides[] = { ENCODING_EXCLUDE_GUEST, ENCODING_EXCLUDE_HOST };
	uint32_t precise = 0;

	if (!*text || text[strspn(text, MODIFIER_LETTERS)])
		return error_set(err, EINVAL,
				 "unknown modifier '%s': use letters of " MODIFIER_LETTERS, text);
	for (const char *c = text; *c; c++)
		precise += *c == 'p';
	if (precise > MAX_PRECISE)
		return error_set(err, EINVAL, "modifier '%s': ppp is the most precise", text);
	*modifiers = (struct modifiers){
		.flags = exclude_unnamed(text, "ukh", modes) | exclude_unnamed(text, "GH", sides) |
			 (strchr(text, 'I') ? ENCODING_EXCLUDE_IDLE : 0) |
			 (strchr(text, 'D') ? ENCODING_PINNED : 0) |
			 (strchr(text, 'e') ? ENCODING_EXCLUSIVE : 0) |
			 (strchr(text, 'P') ? ENCODING_PRECISE_MAX : 0),
		.precise = strchr(text, 'P') ? MAX_PRECISE : precise,
		.weak = strchr(text, 'W') != NULL,
	};
	return 0;
}

bool spec_parse_raw(const char *name, uint64_t *config)
{
	size_t length;

	if (*name++ != 'r')
		return false;
	if (text_starts_with(name, "0x"))
		name += 2;
	length = strlen(name);
	if (!length || strspn(name, "0123456789abcdefABCDEF") != length)
		return false;
	errno = 0;
	*config = strtoull(name, NULL, 16);
	return errno == 0;
}

/* The first `wanted` outside single quotes, or the end of the text. */
static char *find_unquoted(char *text, char wanted)
{
	for (bool quoted = false; *text && (quoted || *text != wanted); text++)
		quoted ^= *text == '\'';
	return text;
}

static int parse_term(char *text, struct term *term, struct error *err)
{
	char *value = text;
	size_t length;

	term->key = text_trim(strsep(&value, "="));
	term->value = NULL;
	if (!is_word(term->key, ""))
		return error_set(err, EINVAL, "expected a name or name=value, not '%s'", term->key);
	if (!value)
		return 0;
	value = text_trim(value);
	length = strlen(value);
	if (length >= 2 && value[0] == '\'' && value[length - 1] == '\'') {
		value[length - 1] = '\0';
		value++;
	}
	if (!*value)
		return error_set(err, EINVAL, "'%s=' needs a value", term->key);
	term->value = value;
	return 0;
}

int spec_parse_terms(char *text, struct terms *terms, struct error *err)
{
	terms->count = 0;
	for (bool more = *text != '\0'; more;) {
		char *end = find_unquoted(text, ',');
		int rc;

		more = *end != '\0';
		*end = '\0';
		if (terms->count == SPEC_MAX_TERMS)
			return error_set(err, EINVAL, "more than %d terms", SPEC_MAX_TERMS);
		rc = parse_term(text, &terms->items[terms->count++], err);
		if (rc)
			return rc;
		text = end + 1;
	}
	return 0;
}

static bool is_for_perf_record(const char *key)
{
	static const char *const keys[] = { "call-graph",   "stack-size",  "max-stack",
					    "time",	    "branch_type", "inherit",
					    "no-inherit",   "nr",	   "overwrite",
					    "no-overwrite", "aux-output",  "aux-sample-size",
					    "percore",	    "metric-id" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

/* Takes out the terms that are no part of the code. The others must be numbers, or event=NAME. */
static int take_options(struct spec *spec, struct error *err)
{
	size_t kept = 0;

	for (size_t i = 0; i < spec->terms.count; i++) {
		const struct term term = spec->terms.items[i];
		uint64_t number = 0;

		if (term.value &&
		    (strcmp(term.key, "name") == 0 || strcmp(term.key, "filter") == 0))
			*(*term.key == 'n' ? &spec->label : &spec->filter) = term.value;
		else if (is_for_perf_record(term.key) && (term.value || i || spec->name))
			spec->idle_term = term.key;
		else if (strcmp(term.key, "event") == 0 && term.value &&
			 isalpha(*term.value & 0x7f))
			spec->terms.items[kept++] = term;
		else if (term.value && !text_to_u64(term.value, &number))
			return error_set(err, EINVAL, "%s=%s: expected a number of up to 64 bits",
					 term.key, term.value);
		else if (term.value &&
			 (strcmp(term.key, "period") == 0 || strcmp(term.key, "freq") == 0))
			*(*term.key == 'p' ? &spec->period : &spec->frequency_hz) = number;
		else if (strcmp(term.key, "unscaled") == 0)
			spec->unscaled = true;
		else
			spec->terms.items[kept++] = term;
	}
	spec->has_options = kept < spec->terms.count;
	spec->terms.count = kept;
	return 0;
}

static int parse_pmu_form(struct spec *spec, char *slash, struct error *err)
{
	char *end = find_unquoted(slash + 1, '/');
	int rc;

	if (!*end)
		return error_set(err, EINVAL, "the closing '/' is missing");
	*slash = *end++ = '\0';
	spec->pmu = spec->name ? NULL : spec->storage;
	if (spec->pmu && !is_word(spec->pmu, "*?:[]"))
		return error_set(err, EINVAL, "expected a PMU's name before the first '/'");
	rc = spec_parse_terms(slash + 1, &spec->terms, err);
	if (!rc)
		rc = take_options(spec, err);
	if (!rc && *(slash = end + strcspn(end, "|"))) {
		*slash++ = '\0';
		spec->next = spec->text + (slash - spec->storage);
	}
	if (rc || !*end)
		return rc;
	spec->has_modifiers = true;
	return spec_parse_modifiers(end + (*end == ':'), &spec->modifiers, err);
}

static int parse_name_form(struct spec *spec, struct error *err)
{
	char *colon = strrchr(spec->storage, ':');

	/* perf allows space before the colon, and nothing after it. */
	if (colon && !colon[1] && colon == strchr(spec->storage, ':')) {
		*colon = '\0';
		colon = NULL;
	}
	for (; colon && colon > spec->storage && colon[-1] == ' '; colon--)
		memmove(colon - 1, colon, strlen(colon) + 1);
	if (strpbrk(spec->storage, "*?") && !colon)
		return error_set(
			err, EINVAL,
			"wildcards stand only for tracepoints, as in syscalls:sys_enter_*");
	if (!is_word(spec->storage, ":=*?[]") ||
	    (!isalnum(spec->storage[0]) && !strchr("*?[", spec->storage[0])) ||
	    (colon && !colon[1]))
		return error_set(err, EINVAL,
				 "expected a name, name:modifiers, rHEX or pmu/terms/");
	spec->name = spec->storage;
	if (colon && spec_parse_modifiers(colon + 1, &spec->modifiers, NULL) == 0) {
		spec->has_modifiers = true;
		*colon = '\0';
	}
	return 0;
}

bool spec_is_trap(const char *text)
{
	return text_starts_with(text, "mem:") || text_starts_with(text, "uprobe:") ||
	       text_starts_with(text, "uretprobe:");
}

/* uprobe:PATH:FUNCTION[:MODIFIERS] */
static int parse_probe(struct spec *spec)
{
	char *last = strrchr(spec->storage, ':'),
	     *second = strchr(strchr(spec->storage, ':') + 1, ':');

	spec->has_modifiers =
		second && last > second && !spec_parse_modifiers(last + 1, &spec->modifiers, NULL);
	if (spec->has_modifiers)
		*last = '\0';
	return 0;
}

/* mem:ADDRESS[/LENGTH][:ACCESS], then :MODIFIERS or /terms/MODIFIERS; or a probe. */
static int parse_trap(struct spec *spec, struct error *err)
{
	char *rest = spec->storage + strlen("mem:");

	spec->name = spec->storage;
	if (*spec->name != 'm')
		return parse_probe(spec);
	rest += strspn(rest, "0123456789abcdefABCDEFx");
	if (*rest == '/' && isdigit((unsigned char)rest[1]))
		rest += 1 + strspn(rest + 1, "0123456789x");
	if (*rest == ':' && strspn(rest + 1, "rwx"))
		rest += 1 + strspn(rest + 1, "rwx");
	if (*rest == '/')
		return parse_pmu_form(spec, rest, err);
	if (*rest != ':')
		return 0;
	*rest++ = '\0';
	spec->has_modifiers = true;
	return spec_parse_modifiers(rest, &spec->modifiers, err);
}

int spec_parse(const char *text, struct spec *spec, struct error *err)
{
	size_t length = strlen(text);
	char *slash;
	int rc;

	*spec = (struct spec){ .text = text };
	if (length > SPEC_MAX_LENGTH)
		return error_set(err, EINVAL, "event '%.40s...': longer than %d characters", text,
				 SPEC_MAX_LENGTH);
	memcpy(spec->storage, text, length + 1);
	slash = strchr(spec->storage, '/');
	rc = spec_is_trap(text) ? parse_trap(spec, err)
	     : slash		? parse_pmu_form(spec, slash, err)
				: parse_name_form(spec, err);
	if (rc)
		error_prefix(err, "event '%s'", text);
	return rc;
}
