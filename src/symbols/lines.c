#include "symbols/lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_image.h"
#include "symbols/elf_file.h"
#include "symbols/files.h"
#include "sys/fs.h"

/* Of one file's DWARF, unpacked. Larger ones give no inlines or lines. */
#define MAX_DEBUG_BYTES ((size_t)512 << 20)
#define MAX_RANGES ((size_t)1 << 21)
#define MAX_DEPTH 64

/* Address ranges, each of one entry of the DWARF tree, sorted by their start. */
struct range_index {
	struct range {
		uint64_t start, end;
		Dwarf_Off entry;
	} * ranges;
	size_t count;
};

struct debug_info {
	struct dwarf_image main, shared; /* dwz moves common parts to a second file */
	struct elf_layout layout;
	bool has_lines, units_asked;
	struct range_index unit_index;
	struct unit {
		Dwarf_Off entry;
		struct range_index functions;
		bool indexed;
	} * units;
	size_t unit_count;
};

/* Closes the descriptor. */
static bool open_dwarf(struct debug_info *info, struct dwarf_image *image, int fd)
{
	bool opened =
		dwarf_image_open(image, fd, info->has_lines, MAX_DEBUG_BYTES - info->main.size);

	file_close(fd);
	return opened;
}

static void add_ranges(struct range_index *index, Dwarf_Die *entry)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0;
	     index->count < MAX_RANGES && (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			*ARRAY_PUSH(index->ranges, index->count) =
				(struct range){ start, end, dwarf_dieoffset(entry) };
}

static int compare_ranges(const void *a, const void *b)
{
	uint64_t first = ((const struct range *)a)->start,
		 second = ((const struct range *)b)->start;

	return (first > second) - (first < second);
}

static void sort_ranges(struct range_index *index)
{
	if (index->count)
		qsort(index->ranges, index->count, sizeof(*index->ranges), compare_ranges);
}

static const struct range *find_range(const struct range_index *index, uint64_t address)
{
	size_t low = 0, high = index->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index->ranges[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < index->ranges[low - 1].end ? &index->ranges[low - 1] : NULL;
}

static bool next_unit(const struct debug_info *info, Dwarf_Off *at, Dwarf_Off *entry)
{
	Dwarf_Off start = *at;
	size_t header;

	if (dwarf_nextcu(info->main.dwarf, start, at, &header, NULL, NULL, NULL))
		return false;
	*entry = start + header;
	return *at > start;
}

static int compare_units(const void *entry, const void *unit)
{
	return (*(const Dwarf_Off *)entry > ((const struct unit *)unit)->entry) -
	       (*(const Dwarf_Off *)entry < ((const struct unit *)unit)->entry);
}

static struct unit *unit_at(const struct debug_info *info, Dwarf_Off entry)
{
	return info->units ? bsearch(&entry, info->units, info->unit_count, sizeof(*info->units),
				     compare_units)
			   : NULL;
}

/* .debug_aranges is quick to read, but clang writes none; units that it lacks are asked themselves.
 */
static struct unit *find_unit(struct debug_info *info, uint64_t address)
{
	const struct range *range;
	Dwarf_Aranges *listed;
	Dwarf_Addr start;
	Dwarf_Off entry;
	Dwarf_Die unit;

	/* The linker leaves the code that it has discarded at 0. */
	if (!dwarf_getaranges(info->main.dwarf, &listed, NULL) &&
	    !dwarf_getarangeinfo(dwarf_getarange_addr(listed, address), &start, NULL, &entry) &&
	    start)
		return unit_at(info, entry);
	if (!info->units_asked) {
		for (size_t i = 0; i < info->unit_count; i++)
			if (dwarf_offdie(info->main.dwarf, info->units[i].entry, &unit))
				add_ranges(&info->unit_index, &unit);
		sort_ranges(&info->unit_index);
		info->units_asked = true;
	}
	range = find_range(&info->unit_index, address);
	return range ? unit_at(info, range->entry) : NULL;
}

/* A relative link starts from the folder of the file that has it, which is `linking_path`. */
static int open_shared(const struct symbol_source *source, const char *linking_path,
		       const char *link, const void *id, size_t id_size)
{
	const char *slash = link[0] == '/' ? NULL : strrchr(linking_path, '/');
	char *path = xasprintf("%.*s%s", slash ? (int)(slash + 1 - linking_path) : 0, linking_path,
			       link);
	int fd = elf_file_open_by_id(source, path, id, id_size);

	free(path);
	return fd;
}

static bool open_info(struct debug_info *info, const struct symbol_source *source)
{
	Elf *elf = elf_file_open(source->fd);
	char path[PATH_MAX];
	const char *shared_path;
	const void *shared_id;
	GElf_Shdr header;
	ssize_t id_size;
	int fd = -1;

	if (elf) {
		elf_file_layout(elf, &info->layout);
		fd = elf_file_section(elf, ".debug_info", &header)
			     ? file_copy(source->fd)
			     : elf_file_open_debug(elf, source);
	}
	elf_end(elf);
	fs_read_link(FS_PROC, path, sizeof(path), "self/fd/%d", fd);
	if (fd < 0 || !open_dwarf(info, &info->main, fd))
		return false;
	/* Left alone, libdw would open whatever path the file names. */
	id_size = dwelf_dwarf_gnu_debugaltlink(info->main.dwarf, &shared_path, &shared_id);
	if (id_size < 0 || (id_size && !open_dwarf(info, &info->shared,
						   open_shared(source, path, shared_path, shared_id,
							       (size_t)id_size))))
		return false;
	if (id_size)
		dwarf_setalt(info->main.dwarf, info->shared.dwarf);
	for (Dwarf_Off at = 0, entry; next_unit(info, &at, &entry);)
		ARRAY_PUSH(info->units, info->unit_count)->entry = entry;
	return true;
}

static void index_functions(struct range_index *index, Dwarf_Die *parent, int depth)
{
	Dwarf_Die entry;

	if (depth == MAX_DEPTH || dwarf_child(parent, &entry))
		return;
	do {
		int tag = dwarf_tag(&entry);

		if (tag == DW_TAG_subprogram)
			add_ranges(index, &entry);
		else if (tag == DW_TAG_namespace || tag == DW_TAG_module)
			index_functions(index, &entry, depth + 1);
	} while (!dwarf_siblingof(&entry, &entry));
}

static const char *name_of(Dwarf_Die *entry, struct arena *arena)
{
	Dwarf_Attribute attribute;
	const char *linked =
		dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute));
	const char *plain = dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_name, &attribute));
	char name[SYMBOL_NAME_SIZE];

	if (plain && linked && !text_starts_with(linked, "_Z") && !text_starts_with(linked, "_R"))
		linked = NULL;
	if (!linked && !plain)
		return NULL;
	symbol_demangle(linked ? linked : plain, false, name);
	return arena_strdup(arena, name);
}

static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die entry;

	if (dwarf_child(scope, &entry))
		return false;
	do {
		int tag = dwarf_tag(&entry);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&entry, address) == 1) {
			*scope = entry;
			return true;
		}
	} while (!dwarf_siblingof(&entry, &entry));
	return false;
}

static void find_inlines(Dwarf_Die *scope, uint64_t address, struct arena *arena,
			 struct source_place *place)
{
	const char *names[MAX_DEPTH];
	size_t count = 0;

	for (int depth = 0; depth < MAX_DEPTH && enter_scope(scope, address); depth++)
		if (dwarf_tag(scope) == DW_TAG_inlined_subroutine &&
		    (names[count] = name_of(scope, arena)))
			count++;
	place->inlined_count = count;
	if (count)
		place->inlined = memcpy(arena_alloc(arena, count, sizeof(*names)), names,
					count * sizeof(*names));
}

static void find_line(Dwarf_Die *unit, uint64_t address, struct arena *arena,
		      struct source_place *place)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;

	if (!file || dwarf_lineno(line, &place->line))
		return;
	place->file = file[0] != '/' && folder && folder[0] == '/'
			      ? arena_printf(arena, "%.2000s/%.2000s", folder, file)
			      : arena_printf(arena, "%.4000s", file);
}

static void answer(struct debug_info *info, struct line_question *question, struct arena *arena)
{
	const struct range *in_function;
	Dwarf_Die unit_entry, function;
	struct unit *unit;
	uint64_t address;

	if (!elf_layout_address(&info->layout, question->offset, &address) ||
	    !(unit = find_unit(info, address)) ||
	    !dwarf_offdie(info->main.dwarf, unit->entry, &unit_entry))
		return;
	if (!unit->indexed) {
		index_functions(&unit->functions, &unit_entry, 0);
		sort_ranges(&unit->functions);
		unit->indexed = true;
	}
	in_function = find_range(&unit->functions, address);
	if (in_function && dwarf_offdie(info->main.dwarf, in_function->entry, &function))
		find_inlines(&function, address, arena, &question->answer);
	if (question->wants_line)
		find_line(&unit_entry, address, arena, &question->answer);
}

void line_job_run(const struct symbol_source *source, struct symtab *table)
{
	struct line_job *job = source->job;
	bool wants_lines = false;

	(void)table;
	for (size_t i = 0; i < job->count; i++)
		wants_lines |= job->questions[i].wants_line;
	if (job->info && wants_lines && !job->info->has_lines)
		line_job_close(job);
	if (!job->info) {
		job->info = xcalloc(1, sizeof(*job->info));
		job->info->has_lines = wants_lines;
		job->has_none = !open_info(job->info, source);
	}
	if (job->has_none)
		line_job_close(job);
	for (size_t i = 0; job->info && i < job->count; i++)
		answer(job->info, &job->questions[i], &job->arena);
}

size_t line_job_bytes(const struct line_job *job)
{
	return job->info ? 2 * (job->info->main.size + job->info->shared.size) : 0;
}

void line_job_close(struct line_job *job)
{
	struct debug_info *info = job->info;

	if (!info)
		return;
	dwarf_image_close(&info->main);
	dwarf_image_close(&info->shared);
	for (size_t i = 0; i < info->unit_count; i++)
		free(info->units[i].functions.ranges);
	free(info->units);
	free(info->unit_index.ranges);
	free(info);
	job->info = NULL;
}

void line_job_free(void *pointer)
{
	struct line_job *job = pointer;

	if (!job)
		return;
	line_job_close(job);
	arena_free(&job->arena);
	free(job->questions);
	free(job);
}
