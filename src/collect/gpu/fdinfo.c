#include "collect/gpu/fdinfo.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define BLANKS " \t\r"

struct unit {
	const char *name;
	uint64_t factor;
};

static const struct unit no_unit[] = { { "", 1 }, { 0 } };
static const struct unit time_units[] = { { "ns", 1 }, { "", 1 }, { 0 } };
static const struct unit size_units[] = {
	{ "", 1 }, { "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { 0 }
};
static const struct unit frequency_units[] = {
	{ "", 1 }, { "Hz", 1 }, { "KHz", 1000 }, { "kHz", 1000 }, { "MHz", 1000000 }, { 0 },
};

/* The memory keys come last, from the least telling to the most. */
enum key {
	KEY_CAPACITY,
	KEY_BUSY,
	KEY_CYCLES,
	KEY_TOTAL_CYCLES,
	KEY_MAX_FREQUENCY,
	KEY_ALLOCATED,
	KEY_MEMORY,
	KEY_RESIDENT,
};

/* A prefix stands before any shorter one that it begins with. */
static const struct {
	const char *prefix;
	const struct unit *units;
} keys[] = {
	[KEY_CAPACITY] = { "drm-engine-capacity-", no_unit },
	[KEY_BUSY] = { "drm-engine-", time_units },
	[KEY_CYCLES] = { "drm-cycles-", no_unit },
	[KEY_TOTAL_CYCLES] = { "drm-total-cycles-", no_unit },
	[KEY_MAX_FREQUENCY] = { "drm-maxfreq-", frequency_units },
	[KEY_ALLOCATED] = { "drm-total-", size_units },
	[KEY_MEMORY] = { "drm-memory-", size_units },
	[KEY_RESIDENT] = { "drm-resident-", size_units },
};

struct parser {
	struct fdinfo *info;
	struct region {
		const char *name;
		enum key key;
		uint64_t bytes;
	} regions[FDINFO_MAX_REGIONS];
	size_t region_count;
};

static bool parse_number(char *text, const struct unit *units, uint64_t *number)
{
	size_t digits = strspn(text, "0123456789");
	const char *unit = text + digits + strspn(text + digits, BLANKS);

	while (units->name && !text_equal(units->name, unit))
		units++;
	text[digits] = '\0';
	return units->name && text_to_u64(text, number) &&
	       !__builtin_mul_overflow(*number, units->factor, number);
}

static bool copy_name(char out[FDINFO_NAME_SIZE], const char *name)
{
	size_t length = strlen(name);

	if (length == 0 || length >= FDINFO_NAME_SIZE)
		return false;
	memcpy(out, name, length + 1);
	return true;
}

static struct fdinfo_engine *find_engine(struct fdinfo *info, const char *name)
{
	struct fdinfo_engine *engine = info->engines;

	for (; engine < info->engines + info->engine_count; engine++)
		if (text_equal(engine->name, name))
			return engine;
	if (info->engine_count == FDINFO_MAX_ENGINES || !copy_name(engine->name, name))
		return NULL;
	engine->capacity = 1;
	info->engine_count++;
	return engine;
}

static void set_engine(struct fdinfo_engine *engine, enum key key, uint64_t number)
{
	if (key == KEY_CAPACITY) {
		engine->capacity = number ? number : 1;
	} else if (key == KEY_BUSY) {
		engine->busy_ns = number;
		engine->has_busy_ns = true;
	} else if (key == KEY_CYCLES) {
		engine->cycles = number;
		engine->has_cycles = true;
	} else if (key == KEY_TOTAL_CYCLES) {
		engine->total_cycles = number;
		engine->has_total_cycles = true;
	} else {
		engine->max_hz = number;
	}
}

static void set_region(struct parser *parser, const char *name, enum key key, uint64_t bytes)
{
	size_t i = 0;

	while (i < parser->region_count && !text_equal(parser->regions[i].name, name))
		i++;
	if (i == FDINFO_MAX_REGIONS || (i < parser->region_count && parser->regions[i].key > key))
		return;
	parser->regions[i] = (struct region){ name, key, bytes };
	parser->region_count += i == parser->region_count;
}

static void parse_named_key(struct parser *parser, const char *text, char *value)
{
	struct fdinfo_engine *engine;
	const char *name;
	enum key key = 0;
	uint64_t number;

	while (key < ARRAY_SIZE(keys) && !text_starts_with(text, keys[key].prefix))
		key++;
	if (key == ARRAY_SIZE(keys) || !parse_number(value, keys[key].units, &number))
		return;
	name = text + strlen(keys[key].prefix);
	if (key >= KEY_ALLOCATED)
		set_region(parser, name, key, number);
	else if ((engine = find_engine(parser->info, name)))
		set_engine(engine, key, number);
}

static void parse_line(struct parser *parser, char *line)
{
	struct fdinfo *info = parser->info;
	const char *key = strsep(&line, ":");
	char *value;

	if (!line)
		return;
	value = text_trim(line);
	if (text_equal(key, "drm-driver"))
		copy_name(info->driver, value);
	else if (text_equal(key, "drm-pdev"))
		copy_name(info->pdev, value);
	else if (text_equal(key, "drm-client-id"))
		info->has_client_id = parse_number(value, no_unit, &info->client_id);
	else
		parse_named_key(parser, key, value);
}

bool fdinfo_parse(char *text, struct fdinfo *info)
{
	struct parser parser = { .info = info };
	char *line;

	memset(info, 0, sizeof(*info));
	while ((line = strsep(&text, "\n")))
		parse_line(&parser, line);
	info->has_memory = parser.region_count > 0;
	for (size_t i = 0; i < parser.region_count; i++)
		if (__builtin_add_overflow(info->memory_bytes, parser.regions[i].bytes,
					   &info->memory_bytes))
			info->has_memory = false;
	return info->driver[0] != '\0';
}
