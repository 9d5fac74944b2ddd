#include "pmu/spec.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "pmu/encoding.h"

#define MODIFIER_LETTERS "ukhIGHpPDeWS"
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
			 (strchr(text, 'e') ? ENCODING_EXCLUSIVE : 0),
		.precise = precise,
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
	for (bool more = true; more;) {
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

/* Takes `name=` out of the terms, and checks that the other values are numbers. */
static int take_label(struct spec *spec, struct error *err)
{
	size_t kept = 0;

	for (size_t i = 0; i < spec->terms.count; i++) {
		const struct term term = spec->terms.items[i];
		uint64_t number;

		if (term.value && strcmp(term.key, "name") == 0)
			spec->label = term.value;
		else if (term.value && !text_to_u64(term.value, &number))
			return error_set(err, EINVAL, "%s=%s: expected a number of up to 64 bits",
					 term.key, term.value);
		else
			spec->terms.items[kept++] = term;
	}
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
	spec->pmu = spec->storage;
	if (!is_word(spec->pmu, "*?"))
		return error_set(err, EINVAL, "expected a PMU's name before the first '/'");
	rc = spec_parse_terms(slash + 1, &spec->terms, err);
	if (!rc)
		rc = take_label(spec, err);
	if (rc || !*end)
		return rc;
	spec->has_modifiers = true;
	return spec_parse_modifiers(end + (*end == ':'), &spec->modifiers, err);
}

static int parse_name_form(struct spec *spec, struct error *err)
{
	char *colon = strrchr(spec->storage, ':');

	if (strchr(spec->storage, '*'))
		return error_set(err, EINVAL, "wildcards are not expanded; name each event");
	if (!is_word(spec->storage, ":=") || !isalnum(spec->storage[0]) || (colon && !colon[1]))
		return error_set(err, EINVAL,
				 "expected a name, name:modifiers, rHEX or pmu/terms/");
	spec->name = spec->storage;
	if (colon && spec_parse_modifiers(colon + 1, &spec->modifiers, NULL) == 0) {
		spec->has_modifiers = true;
		*colon = '\0';
	}
	return 0;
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
	rc = slash ? parse_pmu_form(spec, slash, err) : parse_name_form(spec, err);
	if (rc)
		error_prefix(err, "event '%s'", text);
	return rc;
}
