/* From a location to the names that the user sees. */

#include "symbols/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/files.h"
#include "symbols/jit.h"
#include "symbols/lines.h"
#include "symbols/loader.h"
#include "symbols/object.h"
#include "sys/kernel_symbol.h"

/* With more names than this of one stem, as templates have, parameters are always shown. */
#define MAX_OVERLOADS_COMPARED 32

struct address_name *address_names_get(struct address_names *names, uint64_t offset)
{
	struct hash_probe probe = hash_index_probe(&names->index, hash_word(0, offset));

	while (hash_probe_next(&probe))
		if (names->items[probe.item].offset == offset)
			return &names->items[probe.item];
	hash_probe_insert(&probe, names->count);
	ARRAY_PUSH(names->items, names->count)->offset = offset;
	return &names->items[names->count - 1];
}

/* Overloads share their mangled name up to the first part that is not a plain identifier. */
static uint32_t hash_stem(const char *name)
{
	const char *at = name + 2 + strspn(name + 2, "LNKRO");
	bool nested = name[2] == 'N';
	uint64_t hash = 0;

	if (at[0] == 'S' && at[1] == 't')
		at += 2;
	do {
		char *word;
		size_t length = isdigit((unsigned char)*at) ? strtoul(at, &word, 10) : 0;

		if (!length || strnlen(word, length) < length)
			return (uint32_t)hash_word(hash, (uint64_t)(*at == 'E' ? 0 : *at));
		for (at = word; at < word + length; at++)
			hash = hash_word(hash, (uint64_t)*at);
	} while (nested);
	return (uint32_t)hash;
}

static int compare_words(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Whether another function has the same name but for its parameters. */
static bool is_overloaded(struct object *object, const struct symbol *symbol, const char *plain)
{
	const struct symtab *table = &object->table;
	struct address_names *names = &object->names;
	const char *mangled = table->names + symbol->name;
	uint64_t own = (uint64_t)hash_stem(mangled) << 32 | (uint64_t)(symbol - table->symbols);
	char other[SYMBOL_NAME_SIZE];
	const uint64_t *stem;

	if (!names->stems) {
		for (size_t i = 0; i < table->count; i++)
			if (text_starts_with(table->names + table->symbols[i].name, "_Z"))
				*ARRAY_PUSH(names->stems, names->stem_count) =
					(uint64_t)hash_stem(table->names + table->symbols[i].name)
						<< 32 |
					i;
		if (!names->stems)
			return false;
		qsort(names->stems, names->stem_count, sizeof(*names->stems), compare_words);
	}
	stem = bsearch(&own, names->stems, names->stem_count, sizeof(own), compare_words);
	while (stem && stem > names->stems && stem[-1] >> 32 == own >> 32)
		stem--;
	for (int i = 0; stem && stem < names->stems + names->stem_count && *stem >> 32 == own >> 32;
	     stem++, i++) {
		const char *rival = table->names + table->symbols[(uint32_t)*stem].name;
		size_t length = strcspn(mangled, ".");

		if (i == MAX_OVERLOADS_COMPARED)
			return true;
		/* What follows a dot marks a part or a copy of the same function. */
		if (strcspn(rival, ".") == length && strncmp(rival, mangled, length) == 0)
			continue;
		symbol_demangle(rival, false, other);
		if (strcmp(other, plain) == 0)
			return true;
	}
	return false;
}

static const struct symbol *find_symbol(struct object *object, uint64_t offset)
{
	const struct symbol *known = symtab_find(&object->table, offset);
	struct kernel_symbol found;

	if (known || !object->probe || !kernel_symbol_find(object->probe, offset, &found))
		return known;
	return symtab_insert(&object->table, (struct symbol){ found.start, (uint32_t)found.size },
			     found.name);
}

const char *symbols_name(struct location location, char symbol[SYMBOL_NAME_SIZE])
{
	struct object *object = location.object;
	const struct symbol *found = find_symbol(object, location.offset);
	const char *slash = strrchr(object->name, '/'), *mangled;
	bool lasts = !object->load && !object->jit && object->kind == CODE_NATIVE;
	struct address_name *known = NULL;

	if (object->given_names || (lasts && found))
		known = address_names_get(&object->names, found ? found->start : location.offset);
	mangled = found ? object->table.names + found->name : "";
	if (known && known->symbol) {
		snprintf(symbol, SYMBOL_NAME_SIZE, "%s", known->symbol);
		return object->name;
	}
	if (*mangled) {
		symbol_demangle(mangled, false, symbol);
		if (lasts && text_starts_with(mangled, "_Z") &&
		    is_overloaded(object, found, symbol))
			symbol_demangle(mangled, true, symbol);
	} else if (object->jit || object->kind == CODE_KERNEL) {
		/* An address would tell nothing here, and the kernel's are not for everyone. */
		snprintf(symbol, SYMBOL_NAME_SIZE, object->jit ? SYMBOL_JIT : SYMBOL_KERNEL);
	} else if (object->load) {
		snprintf(symbol, SYMBOL_NAME_SIZE, "[%.255s]", slash ? slash + 1 : object->name);
	} else {
		snprintf(symbol, SYMBOL_NAME_SIZE, "%.255s+0x%" PRIx64,
			 slash ? slash + 1 : object->name, found ? found->start : location.offset);
	}
	if (known)
		known->symbol = arena_strdup(&object->names.arena, symbol);
	return found && object->jit ? object->jit->name : object->name;
}

enum code_kind symbols_kind(struct location location)
{
	return location.object->kind;
}

bool symbols_is_scheduler(struct location location)
{
	const struct symtab *table = &location.object->table;

	return location.offset >= table->scheduler_start && location.offset < table->scheduler_end;
}

static bool has_no_source(const struct address_names *names)
{
	return names->job && !names->job_load && names->job->has_none;
}

struct location symbols_coarsen(struct location location)
{
	const struct symbol *symbol =
		has_no_source(&location.object->names)
			? symtab_find(&location.object->table, location.offset)
			: NULL;

	return (struct location){ location.object, symbol ? symbol->start : location.offset };
}

void symbols_need(struct location location, enum symbols_detail detail)
{
	struct object *object = location.object;
	struct address_names *names = &object->names;
	struct address_name *name;

	object->needed = true;
	if (detail == DETAIL_FUNCTION || object->fd < 0 || has_no_source(names))
		return;
	name = address_names_get(names, location.offset);
	if ((int)name->asked >= (int)detail)
		return;
	name->asked = detail == DETAIL_LINE ? ASKED_LINE : ASKED_INLINES;
	*ARRAY_PUSH(names->unasked, names->unasked_count) =
		(struct line_question){ location.offset, detail == DETAIL_LINE };
}

struct source_place symbols_source(struct location location)
{
	struct address_names *names = &location.object->names;

	if (!names->job || has_no_source(names))
		return (struct source_place){ 0 };
	return address_names_get(names, location.offset)->source;
}

bool object_answer_questions(struct object *object)
{
	struct address_names *names = &object->names;
	struct symtab unused = { 0 };

	if (names->job_load) {
		if (!load_finish(names->job_load, &unused))
			return false;
		names->job_load = NULL;
		for (size_t i = 0; i < names->job->count; i++)
			address_names_get(names, names->job->questions[i].offset)->source =
				names->job->questions[i].answer;
	}
	if (!names->unasked_count)
		return true;
	if (!names->job)
		names->job = xcalloc(1, sizeof(*names->job));
	free(names->job->questions);
	names->job->questions = names->unasked;
	names->job->count = names->unasked_count;
	names->unasked = NULL;
	names->unasked_count = 0;
	names->job_load = load_start(
		line_job_run,
		(struct symbol_source){ file_copy(object->fd), file_copy(object->root_fd),
					xstrdup(object->name), .job = names->job,
					.free_job = line_job_free });
	return false;
}

void address_names_limit(struct address_names *names, size_t *budget)
{
	size_t bytes = names->job && !names->job_load ? line_job_bytes(names->job) : 0;

	if (bytes > *budget)
		line_job_close(names->job);
	else
		*budget -= bytes;
}

void address_names_clear(struct address_names *names)
{
	if (names->job_load)
		load_abandon(names->job_load);
	else
		line_job_free(names->job);
	hash_index_free(&names->index);
	arena_free(&names->arena);
	free(names->items);
	free(names->stems);
	free(names->unasked);
	*names = (struct address_names){ 0 };
}
