#include "pmu/trap.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

static int encode_breakpoint(const char *text, struct encoding *encoding, struct error *err)
{
	char *rest;
	uint64_t address = strtoull(text, &rest, 0), length = 0;
	uint32_t access = 0;

	if (rest > text && *rest == '/')
		length = strtoull(rest + 1, &rest, 0);
	for (rest += rest > text && *rest == ':'; rest > text && *rest && strchr("rwx", *rest);
	     rest++)
		access |= *rest == 'r'	 ? HW_BREAKPOINT_R
			  : *rest == 'w' ? HW_BREAKPOINT_W
					 : HW_BREAKPOINT_X;
	if (rest == text || *rest || (access & HW_BREAKPOINT_X && access != HW_BREAKPOINT_X))
		return error_set(
			err, EINVAL,
			"a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS], with r, w, rw or x");
#ifdef __x86_64__
	length = length ? length : access == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
#else
	length = length ? length : HW_BREAKPOINT_LEN_4;
#endif
	*encoding = (struct encoding){ PERF_TYPE_BREAKPOINT,
				       0,
				       { 0, address, length },
				       .bp_type = access ? access : HW_BREAKPOINT_RW };
	return 0;
}

/* Returns its type, or STT_NOTYPE. */
static int find_function(Elf *elf, const char *name, uint64_t *address)
{
	GElf_Shdr header;
	GElf_Ehdr file;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL;
	     gelf_getehdr(elf, &file) && (section = elf_nextscn(elf, section));) {
		bool symbols = gelf_getshdr(section, &header) &&
			       (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM);
		Elf_Data *data = symbols ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			int type = GELF_ST_TYPE(symbol.st_info);

			if (!symbol.st_shndx || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
			    !text_equal(elf_strptr(elf, header.sh_link, symbol.st_name), name))
				continue;
			/* Callers within the file skip the first instructions there. */
			*address = symbol.st_value +
				   (file.e_machine == EM_PPC64
					    ? PPC64_LOCAL_ENTRY_OFFSET(symbol.st_other)
					    : 0);
			return type;
		}
	}
	return STT_NOTYPE;
}

static int find_offset(const char *path, const char *function, uint64_t *offset, struct error *err)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), type;
	uint64_t address = 0;
	GElf_Phdr segment;
	Elf *elf;

	if (fd < 0)
		return error_set(err, EINVAL, "%s: %s", path, strerror(errno));
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	type = find_function(elf, function, &address);
	for (int i = 0; type == STT_FUNC && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			*offset = address - segment.p_vaddr + segment.p_offset;
	elf_end(elf);
	close(fd);
	if (type == STT_GNU_IFUNC)
		return error_set(
			err, EINVAL,
			"%s only chooses an implementation when a program starts: name that one",
			function);
	return *offset ? 0 : error_set(err, EINVAL, "%s has no function '%s'", path, function);
}

int trap_encode(struct pmus *pmus, const char *name, struct encoding *encoding,
		struct plan_access *missing, struct error *err)
{
	const char *text = strchr(name, ':') + 1, *function = strrchr(text, ':'),
		   *pmu_name = *name == 'm' ? "breakpoint" : "uprobe";
	const struct pmu *pmu = NULL;
	char path[PATH_MAX];

	for (size_t i = 0; i < pmus->count; i++)
		if (text_equal(pmus->all[i].name, pmu_name))
			pmu = &pmus->all[i];
	if (!pmu)
		*missing =
			(struct plan_access){ VALUE_UNSUPPORTED,
					      text_internf("this kernel has no %s PMU", pmu_name) };
	if (*name == 'm')
		return encode_breakpoint(text, encoding, err);
	if (!function || !function[1])
		return error_set(err, EINVAL, "a uprobe is uprobe:PATH:FUNCTION");
	snprintf(path, sizeof(path), "%.*s", (int)(function - text), text);
	*encoding = (struct encoding){ pmu ? pmu->type : 0,
				       0,
				       { text_starts_with(name, "uret") },
				       .probed = text_intern(path) };
	return find_offset(path, function + 1, &encoding->config[2], err);
}
