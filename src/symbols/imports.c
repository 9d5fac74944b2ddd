#include "symbols/imports.h"

#include <pthread.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/elf_file.h"

static bool can_start_task(const char *function)
{
	static const char *const parts[] = { "fork",	       "clone",	      "spawn",
					     "exec",	       "system",      "popen",
					     "daemon",	       "syscall",     "dlopen",
					     "dlmopen",	       "wordexp",     "aio_",
					     "pthread_create", "thrd_create", "timer_create" };

	for (size_t i = 0; function && i < ARRAY_SIZE(parts); i++)
		if (strstr(function, parts[i]))
			return true;
	return !function;
}

static bool is_c_library(const char *name)
{
	return name && (text_starts_with(name, "libc.so") || text_starts_with(name, "libm.so") ||
			text_starts_with(name, "ld-linux") || text_starts_with(name, "ld64.so"));
}

static bool needs_only_c_library(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_next(elf, NULL, SHT_DYNAMIC, &header);
	Elf_Data *data = section ? elf_file_read(section, ELF_MAX_SECTION_BYTES) : NULL;
	bool any = false;
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_NEEDED &&
		    !is_c_library(elf_strptr(elf, header.sh_link, entry.d_un.d_val)))
			return false;
		any |= entry.d_tag == DT_NEEDED;
	}
	return any;
}

static bool calls_start_no_task(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_next(elf, NULL, SHT_DYNSYM, &header);
	Elf_Data *data = section ? elf_file_read(section, ELF_MAX_SECTION_BYTES) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (symbol.st_shndx == SHN_UNDEF &&
		    can_start_task(elf_strptr(elf, header.sh_link, symbol.st_name)))
			return false;
	return data;
}

bool imports_start_no_task(int fd)
{
	Elf *elf = elf_file_open(fd);
	bool result = elf && needs_only_c_library(elf) && calls_start_no_task(elf);

	elf_end(elf);
	return result;
}
