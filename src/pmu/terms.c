#include "pmu/terms.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"

/* A format file: "config:0-7,32-35". */
struct field {
	int word;
	uint64_t mask;
};

static int config_word(const char *name)
{
	static const char *const words[] = { "config", "config1", "config2", "config3" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcmp(name, words[i]) == 0)
			return (int)i;
	return -1;
}

static bool read_field(const struct pmu *pmu, const char *key, struct field *field)
{
	char text[128], *ranges = text;
	struct cpuset bits;

	if (fs_read(FS_SYS, text, sizeof(text), PMU_FOLDER "/%s/format/%s", pmu->name, key) < 0)
		return false;
	field->word = config_word(strsep(&ranges, ":"));
	if (field->word < 0 || !ranges || cpuset_parse(ranges, &bits, NULL) ||
	    cpuset_next(&bits, 63) >= 0)
		return false;
	field->mask = bits.words[0];
	return true;
}

/* The value's low bits fill the field's lowest range first. False if it does not fit. */
static bool deposit(const struct field *field, uint64_t value, struct encoding *encoding)
{
	for (int bit = 0; bit < 64; bit++) {
		if (field->mask >> bit & 1) {
			encoding->config[field->word] |= (value & 1) << bit;
			value >>= 1;
		}
	}
	return value == 0;
}

static bool encode_plain(const struct term *term, struct encoding *encoding)
{
	int word = config_word(term->key);
	uint64_t value;

	if (!term->value && spec_parse_raw(term->key, &value))
		encoding->config[0] |= value;
	else if (word >= 0 && term->value && text_to_u64(term->value, &value))
		encoding->config[word] |= value;
	else
		/* An alias in sysfs may suggest a period, which does not change what is counted. */
		return strcmp(term->key, "period") == 0;
	return true;
}

bool terms_encode_plain(const struct terms *terms, struct encoding *encoding)
{
	for (size_t i = 0; i < terms->count; i++)
		if (!encode_plain(&terms->items[i], encoding))
			return false;
	return true;
}

static int unknown_term(struct pmu *pmu, const struct term *term, bool hints, struct error *err)
{
	struct fs_names formats = fs_list(FS_SYS, PMU_FOLDER "/%s/format", pmu->name);
	const struct fs_names *aliases = pmu_aliases(pmu);
	struct nearest nearest = { .typo = term->key };

	for (size_t i = 0; !term->value && i < aliases->count; i++)
		nearest_offer(&nearest, aliases->names[i]);
	for (size_t i = 0; i < formats.count; i++)
		nearest_offer(&nearest, formats.names[i]);
	fs_names_free(&formats);
	return error_set(err, ENODEV, "this machine's %s PMU has no %s '%s'%s", pmu->family,
			 term->value ? "term" : "event", term->key,
			 hints ? nearest_hint(&nearest) : "");
}

static int encode_term(const struct term *term, struct target *target, bool hints,
		       struct error *err)
{
	uint64_t value = 1;
	struct field field;

	if (text_equal(term->value, "?"))
		return error_set(err, EINVAL, "it needs a value for '%s': add %s=NUMBER", term->key,
				 term->key);
	if (term->value && !text_to_u64(term->value, &value))
		return error_set(err, EINVAL, "%s=%s: expected a number, or an event of this PMU",
				 term->key, term->value);
	if (!read_field(target->pmu, term->key, &field))
		return encode_plain(term, &target->encoding)
			       ? 0
			       : unknown_term(target->pmu, term, hints, err);
	if (!deposit(&field, value, &target->encoding))
		return error_set(err, EINVAL, "%s=%s does not fit in that term's %d bits",
				 term->key, term->value ? term->value : "1",
				 __builtin_popcountll(field.mask));
	return 0;
}

static bool has_key(const struct terms *terms, size_t from, const char *key)
{
	for (size_t i = from; i < terms->count; i++)
		if (strcmp(terms->items[i].key, key) == 0)
			return true;
	return false;
}

static bool read_attribute(const struct target *target, const char *alias, const char *suffix,
			   char *text, size_t size)
{
	return fs_read(FS_SYS, text, size, PMU_FOLDER "/%s/events/%s%s", target->pmu->name, alias,
		       suffix) > 0;
}

static int read_attributes(const char *alias, struct target *target, struct error *err)
{
	char text[128], unit[32];

	if (read_attribute(target, alias, ".scale", text, sizeof(text)) &&
	    !text_to_double(text_trim(text), &target->scale))
		return error_set(err, ENODEV, "the scale of '%s' in sysfs is not a number", alias);
	if (read_attribute(target, alias, ".unit", text, sizeof(text)))
		target->unit = text_intern(text_printable(text_trim(text), unit, sizeof(unit)));
	if (read_attribute(target, alias, ".per-pkg", text, sizeof(text)))
		target->per_package = text[0] != '0';
	if (read_attribute(target, alias, ".snapshot", text, sizeof(text)) && text[0] != '0')
		target->kind = COUNTER_LEVEL_MEAN;
	return 0;
}

/* The user's terms replace the alias's own of the same name, but event=NAME is the alias itself. */
static bool replaces(const struct terms *typed, const char *key)
{
	for (const struct term *term = typed->items; term < typed->items + typed->count; term++)
		if (strcmp(term->key, key) == 0 &&
		    !(term->value && isalpha((unsigned char)*term->value)))
			return true;
	return false;
}

static int encode_alias(const char *alias, const struct terms *typed, struct target *target,
			struct error *err)
{
	char text[SPEC_MAX_LENGTH + 1];
	struct terms terms;

	if (!read_attribute(target, alias, "", text, sizeof(text)) ||
	    spec_parse_terms(text, &terms, NULL))
		return error_set(err, ENODEV, "the definition of '%s' in sysfs cannot be read",
				 alias);
	for (size_t i = 0; i < terms.count; i++) {
		int rc = replaces(typed, terms.items[i].key)
				 ? 0
				 : encode_term(&terms.items[i], target, false, err);

		if (rc)
			return rc;
	}
	return read_attributes(alias, target, err);
}

/* perf takes NAME, NAME=1 and event=NAME. */
static const char *find_alias(struct pmu *pmu, const struct term *term)
{
	struct field field;

	if (!term->value || (text_equal(term->value, "1") && !read_field(pmu, term->key, &field)))
		return pmu_find_alias(pmu, term->key);
	return text_equal(term->key, "event") && isalpha((unsigned char)*term->value)
		       ? pmu_find_alias(pmu, term->value)
		       : NULL;
}

int terms_encode(const struct terms *terms, struct target *target, bool hints, struct error *err)
{
	const char *named = NULL;
	int rc = 0;

	for (size_t i = 0; !rc && i < terms->count; i++) {
		const struct term *term = &terms->items[i];
		const char *alias = find_alias(target->pmu, term);

		if (alias && named)
			return error_set(err, EINVAL, "it names two events, %s and %s", named,
					 alias);
		if (alias) {
			named = alias;
			rc = encode_alias(alias, terms, target, err);
		} else if (!has_key(terms, i + 1, term->key)) {
			rc = encode_term(term, target, hints, err);
		}
	}
	return rc;
}
