/* Describes the machine from /proc and /sys, so that saved trees describe theirs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/alloc.h"
#include "base/text.h"
#include "pmu/pmu.h"

#define CPU_FOLDER "devices/system/cpu"
#define SET_TEXT(field, text) text_printable((text), (field), sizeof(field))

static void take_cpuinfo_line(struct processor *processor, const char *key, const char *value)
{
	unsigned number = (unsigned)strtoul(value, NULL, 0);
	const char *pvr = strstr(value, "(pvr ");

	if (strcmp(key, "vendor_id") == 0) {
		SET_TEXT(processor->arch, "x86_64");
		SET_TEXT(processor->vendor, value);
	} else if (strcmp(key, "cpu family") == 0) {
		processor->family = number;
	} else if (strcmp(key, "model") == 0) {
		processor->model = number;
	} else if (strcmp(key, "stepping") == 0) {
		processor->stepping = number;
	} else if (strcmp(key, "model name") == 0 || strcmp(key, "cpu") == 0) {
		SET_TEXT(processor->name, value);
	} else if (strcmp(key, "revision") == 0 && pvr) {
		char *low;
		unsigned long high = strtoul(pvr + strlen("(pvr "), &low, 16);

		SET_TEXT(processor->arch, "ppc64le");
		processor->pvr = (uint32_t)(high << 16 | strtoul(low, NULL, 16));
		processor->name[strcspn(processor->name, ",")] = '\0';
	} else if (strcmp(key, "CPU implementer") == 0) {
		SET_TEXT(processor->arch, "aarch64");
		processor->midr |= number << 24 | 0xf << 16;
	} else if (strcmp(key, "CPU variant") == 0 || strcmp(key, "CPU revision") == 0) {
		processor->midr |= (number & 0xf) << (key[4] == 'v' ? 20 : 0);
	} else if (strcmp(key, "CPU part") == 0) {
		processor->midr |= (number & 0xfff) << 4;
		if (!processor->name[0])
			snprintf(processor->name, sizeof(processor->name), "Arm part 0x%03x",
				 number);
	} else if (strcmp(key, "flags") == 0) {
		processor->in_guest = strstr(value, " hypervisor") != NULL;
	}
}

/* Reads only the first CPU's block: the whole file is slow to produce on a large machine. */
static void read_processor(struct processor *processor, const char *own_arch)
{
	char text[4096], *rest = text, *line;

	SET_TEXT(processor->arch, own_arch);
	if (fs_read(FS_PROC, text, sizeof(text), "cpuinfo") < 0)
		rest = NULL;
	while ((line = strsep(&rest, "\n")) && *line) {
		char *key = strsep(&line, ":");

		if (line)
			take_cpuinfo_line(processor, text_trim(key), text_trim(line));
	}
	if (!processor->name[0])
		SET_TEXT(processor->name, processor->arch);
}

/* Also reads the first number of a CPU list. */
static int read_topology(int cpu, const char *file)
{
	char text[32], *end;
	long number;

	if (fs_read(FS_SYS, text, sizeof(text), CPU_FOLDER "/cpu%d/topology/%s", cpu, file) < 0)
		return -1;
	number = strtol(text, &end, 10);
	return end == text ? -1 : (int)number;
}

static void read_places(struct machine *machine)
{
	struct cpuset present;

	if (fs_read_cpuset(FS_SYS, &present, CPU_FOLDER "/present") || !cpuset_count(&present))
		pmu_read_online_cpus(&present);
	cpuset_for_each(cpu, &present) {
		*ARRAY_PUSH(machine->cpus, machine->cpu_count) = (struct cpu_place){
			.cpu = cpu,
			.core = read_topology(cpu, "thread_siblings_list"),
			.die = read_topology(cpu, "die_id"),
			.package = read_topology(cpu, "physical_package_id"),
			.node = -1,
		};
	}
}

static void read_nodes(struct machine *machine)
{
	struct cpuset nodes, cpus;

	if (fs_read_cpuset(FS_SYS, &nodes, "devices/system/node/online"))
		return;
	cpuset_for_each(node, &nodes) {
		if (fs_read_cpuset(FS_SYS, &cpus, "devices/system/node/node%d/cpulist", node))
			continue;
		for (size_t i = 0; i < machine->cpu_count; i++)
			if (cpuset_has(&cpus, machine->cpus[i].cpu))
				machine->cpus[i].node = node;
	}
}

static void read_kinds(struct pmus *pmus, struct machine *machine)
{
	pmus_load(pmus);
	for (const struct pmu *pmu = pmus->all; pmu < pmus->all + pmus->count; pmu++) {
		struct cpuset cpus;

		if (!pmu_is_hybrid(pmus, pmu))
			continue;
		pmu_read_cpus(pmu, &cpus);
		for (size_t i = 0; i < machine->cpu_count; i++)
			if (cpuset_has(&cpus, machine->cpus[i].cpu))
				SET_TEXT(machine->cpus[i].kind, pmu->name);
	}
}

/* The crystal's ratio where the processor tells it, else the speed in its name; or 0. */
static double read_tsc_hz(const struct processor *processor)
{
	const char *at = strstr(processor->name, " @ ");
#ifdef __x86_64__
	unsigned divisor, factor, crystal_hz, unused;

	if (fs_root_is_default(FS_PROC) &&
	    __get_cpuid(0x15, &divisor, &factor, &crystal_hz, &unused) && divisor && factor &&
	    crystal_hz)
		return (double)crystal_hz * factor / divisor;
#endif
	return at ? strtod(at + 3, NULL) * 1e9 : 0;
}

void pmus_set_constants(struct pmus *pmus, const struct processor *processor,
			struct profile *profile)
{
	char text[32];
	uint64_t slots;

	pmus_load(pmus);
	for (const struct pmu *pmu = pmus->all; pmu < pmus->all + pmus->count; pmu++)
		if (pmu->class == PMU_CORE &&
		    fs_read(FS_SYS, text, sizeof(text), PMU_FOLDER "/%s/caps/slots", pmu->name) >
			    0 &&
		    text_to_u64(text, &slots) && slots)
			profile_set_constant(profile, "slots", (double)slots);
	profile_set_constant(profile, "has_pmem", fs_exists(FS_SYS, "firmware/acpi/tables/NFIT"));
	if (read_tsc_hz(processor) > 0)
		profile_set_constant(profile, "system_tsc_freq", read_tsc_hz(processor));
}

struct machine *pmus_read_machine(struct pmus *pmus)
{
	struct machine *machine = xcalloc(1, sizeof(*machine));
	struct utsname names = { 0 };
	char text[sizeof(machine->host)];

	uname(&names);
	SET_TEXT(machine->host, fs_read(FS_PROC, text, sizeof(text), "sys/kernel/hostname") > 0
					? text
					: names.nodename);
	SET_TEXT(machine->kernel, fs_read(FS_PROC, text, sizeof(text), "sys/kernel/osrelease") > 0
					  ? text
					  : names.release);
	read_processor(&machine->processor, names.machine);
	read_places(machine);
	read_nodes(machine);
	read_kinds(pmus, machine);
	return machine;
}
