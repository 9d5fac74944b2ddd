/* Symbols that come as lines of text: the kernel's and those of JIT compilers. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "base/hash.h"
#include "symbols/readers.h"
#include "sys/fs.h"

#define CHUNK_BYTES ((size_t)64 * 1024)
#define MAX_FILE_BYTES ((size_t)256 << 20)

/* kallsyms has no sizes. Past these, an address is more likely code that was loaded later. */
#define MAX_KERNEL_FUNCTION_BYTES (128 * 1024)
#define MAX_MODULE_FUNCTION_BYTES (16 * 1024)

/* Skips lines longer than a chunk, and a last one that its writer has not finished. */
static void read_lines(int fd, bool (*parse)(char *line, struct symtab *table),
		       struct symtab *table)
{
	char *chunk = xcalloc(CHUNK_BYTES, 1);
	bool overlong = false, room = true;
	size_t held = 0;

	for (size_t offset = 0; room && offset < MAX_FILE_BYTES;) {
		ssize_t got = pread(fd, chunk + held, CHUNK_BYTES - held, offset);
		char *line = chunk, *end;

		if (got <= 0)
			break;
		offset += got;
		for (held += got; room && (end = memchr(line, '\n', held)); line = end + 1) {
			*end = '\0';
			held -= end + 1 - line;
			room = overlong || parse(line, table);
			overlong = false;
		}
		if (held == CHUNK_BYTES) {
			overlong = true;
			held = 0;
		}
		memmove(chunk, line, held);
	}
	free(chunk);
}

/* A hexadecimal number and the blanks after it. */
static bool take_hex(char **text, uint64_t *number)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, text, 16);
	if (!isblank((unsigned char)**text))
		return false;
	*text += strspn(*text, " \t");
	return true;
}

/* "ffffffff81000000 T name\t[module]". Hidden addresses are all 0. */
static bool parse_kallsyms(char *line, struct symtab *table)
{
	struct symbol symbol = { .open = true };
	const char *name;
	size_t length;

	if (!take_hex(&line, &symbol.start) || !symbol.start || !line[0] ||
	    !strchr("tTwW", line[0]) || line[1] != ' ')
		return true;
	name = line + 2;
	/* The padding before each function, which never runs. */
	if (text_starts_with(name, "__pfx_"))
		return true;
	if (strcmp(name, "__sched_text_start") == 0)
		table->scheduler_start = symbol.start;
	if (strcmp(name, "__sched_text_end") == 0)
		table->scheduler_end = symbol.start;
	length = strcspn(name, "\t");
	symbol.size = name[length] ? MAX_MODULE_FUNCTION_BYTES : MAX_KERNEL_FUNCTION_BYTES;
	if (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0)
		symbol.size = 0;
	if (!text_ends_with(name, "_text_start") && !text_ends_with(name, "_text_end"))
		symbol.rank = 1 + 2 * (name[0] != '_') + (line[0] == 'T');
	return symtab_add(table, symbol, name, length);
}

void symbols_read_kallsyms(const struct symbol_source *source, struct symtab *table)
{
	read_lines(source->fd, parse_kallsyms, table);
}

static bool parse_first_function(char *line, struct symtab *table)
{
	const char *type = strchr(line, ' ');

	parse_kallsyms(line, table);
	return !type || toupper((unsigned char)type[1]) != 'T' || strstr(type, "__pfx_");
}

bool kernel_symbols_are_shown(int kallsyms_fd)
{
	struct symtab first = { 0 };
	bool shown;

	read_lines(kallsyms_fd, parse_first_function, &first);
	shown = first.count;
	symtab_clear(&first);
	return shown;
}

uint64_t kernel_code_stamp(void)
{
	char *modules = fs_read_all(FS_PROC, "modules"), *rest = modules;
	union bpf_attr program;
	uint64_t stamp = 0;

	/* A module's line also has its use count, which changes all the time. */
	for (char *line; (line = strsep(&rest, "\n"));)
		stamp = hash_text(stamp, strsep(&line, " "));
	memset(&program, 0, sizeof(program));
	while (syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &program, sizeof(program)) == 0)
		program.start_id = program.next_id;
	free(modules);
	return hash_word(stamp, program.start_id) | 1;
}

/* "start size name", where the name may hold spaces. */
static bool parse_jit(char *line, struct symtab *table)
{
	uint64_t start, size;

	line = text_trim(line);
	if (!take_hex(&line, &start) || !take_hex(&line, &size) || !size || size > UINT32_MAX)
		return true;
	return symtab_add(table, (struct symbol){ .start = start, .size = size }, line,
			  strlen(line));
}

void symbols_read_jit_map(const struct symbol_source *source, struct symtab *table)
{
	table->latest_wins = true;
	read_lines(source->fd, parse_jit, table);
}
