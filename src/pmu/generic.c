#include "pmu/generic.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic_event {
	const char *name, *synonym;
	uint32_t type;
	uint64_t config;
	const char *about;
} events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Clock cycles while the CPU is running" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions completed" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "Cache accesses; which cache depends on the processor" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES),
	  "Cache misses; which cache depends on the processor" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches completed" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches that were mispredicted" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus clock" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles in which no instruction was issued" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles in which no instruction could complete" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES),
	  "Cycles at a fixed rate, whatever the clock speed" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Nanoseconds on the CPU's clock, idle or not" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Nanoseconds for which a task ran" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults of any kind" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Switches between tasks" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "Unaligned accesses that the kernel fixed up" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "Instructions that the kernel emulated" },
	{ "dummy", NULL, SOFTWARE(DUMMY), "A placeholder that counts nothing" },
	{ "bpf-output", NULL, SOFTWARE(BPF_OUTPUT), "Records that BPF programs wrote" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES),
	  "Switches between tasks of different cgroups" },
};

#define LOAD (1U << PERF_COUNT_HW_CACHE_OP_READ)
#define STORE (1U << PERF_COUNT_HW_CACHE_OP_WRITE)
#define PREFETCH (1U << PERF_COUNT_HW_CACHE_OP_PREFETCH)

static const struct {
	const char *name, *about;
	unsigned operations;
} caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = { "L1-dcache", "Level 1 data cache", LOAD | STORE | PREFETCH },
	[PERF_COUNT_HW_CACHE_L1I] = { "L1-icache", "Level 1 instruction cache", LOAD | PREFETCH },
	[PERF_COUNT_HW_CACHE_LL] = { "LLC", "Last-level cache", LOAD | STORE | PREFETCH },
	[PERF_COUNT_HW_CACHE_DTLB] = { "dTLB", "Data TLB", LOAD | STORE | PREFETCH },
	[PERF_COUNT_HW_CACHE_ITLB] = { "iTLB", "Instruction TLB", LOAD },
	[PERF_COUNT_HW_CACHE_BPU] = { "branch", "Branch predictor", LOAD },
	[PERF_COUNT_HW_CACHE_NODE] = { "node", "Local memory", LOAD | STORE | PREFETCH },
};

/* By operation, then by result. */
static const char *const accesses[3][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

#define CACHE_EVENT_COUNT (ARRAY_SIZE(caches) * 3 * 2)

struct cache_event {
	char name[32], about[64];
	uint64_t config;
};

/* False for a combination that makes no sense, such as a store to the instruction cache. */
static bool cache_event_at(size_t index, struct cache_event *event)
{
	size_t cache = index / 6, operation = index / 2 % 3, result = index % 2;
	const char *access = accesses[operation][result];

	snprintf(event->name, sizeof(event->name), "%s-%s", caches[cache].name, access);
	snprintf(event->about, sizeof(event->about), "%s: %s", caches[cache].about, access);
	event->config = cache | operation << 8 | result << 16;
	return caches[cache].operations & 1U << operation;
}

/* Takes the longest of the words, with the dash after it. Returns its group, or -1. */
static int take_word(const char **name, const char *const *groups, size_t count)
{
	size_t longest = 0;
	int found = -1;

	for (size_t i = 0; i < count; i++)
		for (const char *word = groups[i]; *word; word += strspn(word, " ")) {
			size_t length = strcspn(word, " ");

			if (length > longest && !strncasecmp(*name, word, length) &&
			    (!(*name)[length] || (*name)[length] == '-')) {
				longest = length;
				found = (int)i;
			}
			word += length;
		}
	*name += longest + (longest && (*name)[longest] && (*name)[longest + 1]);
	return found;
}

/* A cache, then an operation and a result in either order. They default to loads and accesses. */
static bool find_cache_event(const char *name, struct encoding *encoding)
{
	static const char *const names[] = { "L1-dcache l1-d l1d L1-data",
					     "L1-icache l1-i l1i L1-instruction",
					     "LLC L2",
					     "dTLB d-tlb Data-TLB",
					     "iTLB i-tlb Instruction-TLB",
					     "branch branches bpu btb bpc",
					     "node" };
	static const char *const operations[] = {
		"load loads read", "store stores write",
		"prefetch prefetches speculative-read speculative-load"
	};
	static const char *const results[] = { "refs Reference ops access", "misses miss" };
	int cache = take_word(&name, names, ARRAY_SIZE(names)),
	    operation = take_word(&name, operations, 3), result = take_word(&name, results, 2);

	operation = operation < 0 ? take_word(&name, operations, 3) : operation;
	operation = MAX(operation, 0);
	if (cache < 0 || *name || !(caches[cache].operations & 1U << operation))
		return false;
	*encoding = (struct encoding){
		PERF_TYPE_HW_CACHE, 0, { (unsigned)(cache | operation << 8 | MAX(result, 0) << 16) }
	};
	return true;
}

const char *generic_arm_name(uint64_t config)
{
	static const char *const names[PERF_COUNT_HW_MAX] = {
		"cpu_cycles",  "inst_retired", "l1d_cache",	 "l1d_cache_refill", "br_retired",
		"br_mis_pred", "bus_cycles",   "stall_frontend", "stall_backend"
	};

	return config < ARRAY_SIZE(names) ? names[config] : NULL;
}

bool generic_find(const char *name, struct encoding *encoding)
{

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (text_equal(name, events[i].name) || text_equal(name, events[i].synonym)) {
			*encoding = (struct encoding){ events[i].type, 0, { events[i].config } };
			return true;
		}
	}
	return find_cache_event(name, encoding);
}

void generic_list(event_visitor *visit, void *context)
{
	struct cache_event cache;

	for (const struct generic_event *event = events; event < events + ARRAY_SIZE(events);
	     event++) {
		const char *pmu = event->type == PERF_TYPE_SOFTWARE ? "software" : "hardware";

		visit(context, event->name, pmu, event->about);
		if (event->synonym)
			visit(context, event->synonym, pmu, event->about);
	}
	for (size_t i = 0; i < CACHE_EVENT_COUNT; i++)
		if (cache_event_at(i, &cache))
			visit(context, cache.name, "hardware", cache.about);
}
