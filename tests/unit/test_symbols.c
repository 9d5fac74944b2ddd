#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/demangle.h"
#include "symbols/loader.h"
#include "symbols/object.h"

#define NO_PROCESS 0x7ffffff0

static int file_of(const void *bytes, size_t size)
{
	int fd = memfd_create("test", 0);

	assert_int_equal(write(fd, bytes, size), size);
	return fd;
}

static struct symtab read_file(symbol_reader *read, int fd)
{
	struct symtab table = { 0 };

	read(&(struct symbol_source){ fd, -1, (char[]){ "test" } }, &table);
	symtab_finish(&table);
	return table;
}

static struct symtab read_text(symbol_reader *read, const char *text)
{
	int fd = file_of(text, strlen(text));
	struct symtab table = read_file(read, fd);

	close(fd);
	return table;
}

static const char *name_at(const struct symtab *table, uint64_t address)
{
	const struct symbol *symbol = symtab_find(table, address);

	return symbol ? table->names + symbol->name : "none";
}

static void kernel_symbols_end_at_the_next(void **state)
{
	struct symtab table =
		read_text(symbols_read_kallsyms, "0000000000000000 T hidden\n"
						 "ffff000000001000 T _stext\n"
						 "ffff000000001000 t first\n"
						 "ffff0000000010f0 T __pfx_second\n"
						 "ffff000000001100 T second\n"
						 "ffff000000001200 T _etext\n"
						 "ffff000000002000 D data\n"
						 "ffff000000900000 t inside\t[nvme]\n");

	(void)state;
	assert_string_equal(name_at(&table, 0), "none");
	assert_string_equal(name_at(&table, 0xffff0000000010ff), "first");
	assert_string_equal(name_at(&table, 0xffff000000001100), "second");
	assert_string_equal(name_at(&table, 0xffff000000002000), "none");
	assert_string_equal(name_at(&table, 0xffff000000900010), "inside");
	assert_string_equal(name_at(&table, 0xffff000000a00000), "none");
	symtab_clear(&table);
}

static void a_jits_latest_word_counts(void **state)
{
	struct symtab table = read_text(symbols_read_jit_map, "1010 10 old\n"
							      "1000 100 new one\r\n"
							      "0x1080 0x10 newer\n"
							      "-5 10 negative\n"
							      "2000 10 unfinis");

	(void)state;
	assert_string_equal(name_at(&table, 0x1010), "new one");
	assert_string_equal(name_at(&table, 0x1080), "newer");
	assert_string_equal(name_at(&table, 0x1090), "new one");
	assert_string_equal(name_at(&table, 0x1100), "none");
	assert_int_equal(table.count, 3);
	symtab_clear(&table);
}

static bool has_name(const struct symtab *table, const char *name)
{
	for (size_t i = 0; i < table->count; i++)
		if (strcmp(table->names + table->symbols[i].name, name) == 0)
			return true;
	return false;
}

/* Scribbles over this program's own headers, which is where a reader can be led astray. */
static void damaged_elf_files_are_survived(void **state)
{
	int own = open("/proc/self/exe", O_RDONLY), fd, named = 0;
	unsigned seed = 1;
	const Elf64_Ehdr *header;
	struct stat status;

	(void)state;
	assert_int_equal(fstat(own, &status), 0);
	header = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, own, 0);
	fd = file_of(header, status.st_size);
	for (int round = 0; round < 1500; round++) {
		size_t section_bytes = header->e_shnum * sizeof(Elf64_Shdr);
		size_t places[8];
		struct symtab table;

		for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
			unsigned char byte = rand_r(&seed) % 3 ? rand_r(&seed) : 0xff;

			places[i] = i ? header->e_shoff + rand_r(&seed) % section_bytes
				      : (size_t)rand_r(&seed) % 1024;
			assert_int_equal(pwrite(fd, &byte, 1, places[i]), 1);
		}
		table = read_file(symbols_read_elf, fd);
		named += has_name(&table, "main");
		symtab_clear(&table);
		table = read_file(symbols_read_memory, fd);
		symtab_clear(&table);
		for (size_t i = 0; i < ARRAY_SIZE(places); i++)
			assert_int_equal(pwrite(fd, (const char *)header + places[i], 1, places[i]),
					 1);
	}
	assert_in_range(named, 500, 1499);
	munmap((void *)header, status.st_size);
	close(fd);
	close(own);
}

/* Each template argument refers twice to the one before, so it stands for 2^depth of them. */
static void demangle_doubling(const char *start, const char *end, char out[SYMBOL_NAME_SIZE])
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	char name[SYMBOL_NAME_SIZE];
	int length = snprintf(name, sizeof(name), "%s1pIiiE", start);

	for (int i = 1; i < 60; i++) {
		char last[3] = { digits[i / 36], digits[i % 36] };
		const char *id = last + (i < 36);

		length += snprintf(name + length, sizeof(name) - length, "S0_IS%s_S%s_E", id, id);
	}
	snprintf(name + length, sizeof(name) - length, "%s", end);
	symbol_demangle(name, false, out);
}

static void names_that_expand_for_ever_are_cut(void **state)
{
	char name[SYMBOL_NAME_SIZE];

	(void)state;
	demangle_doubling("_Z1fI", "Evv", name);
	assert_memory_equal(name, "f<p<int, int>, p<p<int, int>, ", 30);
	assert_int_equal(strlen(name), SYMBOL_NAME_SIZE - 1);
	demangle_doubling("_Z1fIDpFv", "EEvv", name);
	assert_memory_equal(name, "_Z1fIDp", 7);
	symbol_demangle("_Znot valid", false, name);
	assert_string_equal(name, "_Znot valid");
}

static void map_file(struct symbols *symbols, int pid, uint64_t start, uint64_t end, int file)
{
	char path[32];

	snprintf(path, sizeof(path), "/nowhere/%d", file);
	symbols_mapped(symbols, pid,
		       &(struct region){ start, end, .path = path, .executable = true });
}

static void new_mappings_replace_what_they_cover(void **state)
{
	struct symbols *symbols = symbols_new(false, false);
	struct {
		int file, offset;
	} truth[64] = { 0 };
	char name[SYMBOL_NAME_SIZE], expected[64];
	unsigned seed = 2;

	(void)state;
	for (int file = 1; file < 300; file++) {
		int start = rand_r(&seed) % 56, end = start + 1 + rand_r(&seed) % 8;

		map_file(symbols, NO_PROCESS, start, end, file);
		for (int at = start; at < end; at++) {
			truth[at].file = file;
			truth[at].offset = at - start;
		}
		symbols_forked(symbols, NO_PROCESS, NO_PROCESS + 1);
		for (int at = 0; at < 64; at++) {
			symbols_name(symbols_locate(symbols, NO_PROCESS + 1, NO_PROCESS, at), name);
			if (truth[at].file)
				snprintf(expected, sizeof(expected), "%d+0x%x", truth[at].file,
					 truth[at].offset);
			else
				snprintf(expected, sizeof(expected), "[unknown]+0x%x", at);
			assert_string_equal(name, expected);
		}
		symbols_trim(symbols);
	}
	symbols_free(symbols);
}

static void the_cache_drops_the_longest_unused(void **state)
{
	struct objects objects = { 0 };
	struct object_key first = objects_get_bare(&objects, "first")->key;
	struct object_key used = objects_get_bare(&objects, "used")->key;
	char name[16];

	(void)state;
	for (int i = 0; i < 1000; i++) {
		objects_trim(&objects);
		snprintf(name, sizeof(name), "%d", i);
		objects_get_bare(&objects, name);
		if (i % 100 == 0)
			assert_non_null(objects_find(&objects, &used));
	}
	assert_null(objects_find(&objects, &first));
	assert_in_range(HASH_COUNT(objects.by_key), 500, 520);
	objects_clear(&objects);
}

static void read_when_told(const struct symbol_source *source, struct symtab *table)
{
	char byte;

	if (read(source->fd, &byte, 1) == 1)
		symtab_add(table, (struct symbol){ .size = 1 }, &byte, 1);
}

static void a_stalled_load_holds_up_nothing(void **state)
{
	struct symtab table = { 0 };
	struct load *stalled, *quick;
	int ends[2];

	(void)state;
	assert_int_equal(pipe(ends), 0);
	stalled = load_start(read_when_told, (struct symbol_source){ ends[0], -1 });
	quick = load_start(symbols_read_jit_map,
			   (struct symbol_source){ file_of("0 1 q\n", 6), -1 });
	while (!load_finish(quick, &table))
		load_await_any();
	assert_string_equal(name_at(&table, 0), "q");
	assert_false(load_finish(stalled, &table));
	assert_int_equal(write(ends[1], "s", 1), 1);
	while (!load_finish(stalled, &table))
		load_await_any();
	assert_string_equal(name_at(&table, 0), "s");
	symtab_clear(&table);
	close(ends[1]);
}

static void a_thread_that_has_gone_costs_its_process_no_names(void **state)
{
	struct symbols *symbols = symbols_new(false, false);
	struct location location =
		symbols_locate(symbols, getpid(), NO_PROCESS, (uintptr_t)symbols_ready);
	char name[SYMBOL_NAME_SIZE];

	(void)state;
	symbols_need(location, DETAIL_FUNCTION);
	while (!symbols_ready(symbols))
		symbols_await();
	symbols_name(location, name);
	assert_string_equal(name, "symbols_ready");
	symbols_free(symbols);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernel_symbols_end_at_the_next),
		cmocka_unit_test(a_jits_latest_word_counts),
		cmocka_unit_test(damaged_elf_files_are_survived),
		cmocka_unit_test(names_that_expand_for_ever_are_cut),
		cmocka_unit_test(new_mappings_replace_what_they_cover),
		cmocka_unit_test(a_thread_that_has_gone_costs_its_process_no_names),
		cmocka_unit_test(the_cache_drops_the_longest_unused),
		cmocka_unit_test(a_stalled_load_holds_up_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
