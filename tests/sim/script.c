/*
 * A script has one statement a line: a word, then key=value pairs.
 *
 *   machine online=0-3 sysfs=DIR procfs=DIR log=FILE paranoid=2 privileged=1 bpf=1 btf=0
 *           idle_speed=1
 *           no_extended_type=0 must_exclude_guest=0
 *   pmu     name=cpu type=4 core=1|device=1 cpus=0-1 counters=MASK held=MASK modeless=1
 *           samples=0 only_samples=0 max_precise=2
 *   event   pmu=cpu type=N config=N|any=1 per_ns=R cpu=N counters=MASK leader=N behind=N
 *   task    pid=N comm=NAME cpu=N share=S speed=R   (pid 0 is pmtop; repeat for more CPUs)
 *   tasks   count=N first=PID                              (spread evenly, filling every CPU)
 *   offline cpu=N at_ms=T
 *   online  cpu=N at_ms=T
 */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sim/sim.h"
#include "sys/clock.h"

#define MAX_PAIRS 16

struct sim sim;

struct statement {
	const char *keys[MAX_PAIRS], *values[MAX_PAIRS];
	size_t count;
};

static _Noreturn void reject(const char *why, const char *what)
{
	fprintf(stderr, "pmtop-sim: %s: %s\n", why, what);
	abort();
}

/* Takes the pair out, so that those left over can be rejected. */
static const char *take(struct statement *statement, const char *key, const char *fallback)
{
	for (size_t i = 0; i < statement->count; i++) {
		if (text_equal(statement->keys[i], key)) {
			statement->keys[i] = NULL;
			return statement->values[i];
		}
	}
	return fallback;
}

static uint64_t take_bits(struct statement *statement, const char *key, uint64_t fallback)
{
	const char *text = take(statement, key, NULL);

	if (text && !text_to_u64(text, &fallback))
		reject("not a whole number", text);
	return fallback;
}

static double take_number(struct statement *statement, const char *key, double fallback)
{
	const char *text = take(statement, key, NULL);

	if (text && !text_to_double(text, &fallback))
		reject("not a number", text);
	return fallback;
}

static void take_cpus(struct statement *statement, const char *key, struct cpuset *cpus)
{
	const char *text = take(statement, key, "");

	if (cpuset_parse(text, cpus, NULL))
		reject("not a CPU list", text);
}

static void read_machine(struct statement *statement)
{
	const char *log = take(statement, "log", NULL);

	take_cpus(statement, "online", &sim.online);
	sim.sysfs = xstrdup(take(statement, "sysfs", NULL));
	sim.procfs = xstrdup(take(statement, "procfs", NULL));
	sim.log = log ? fopen(log, "we") : NULL;
	sim.paranoid = (int)take_number(statement, "paranoid", 2);
	sim.privileged = take_bits(statement, "privileged", 1);
	sim.bpf = take_bits(statement, "bpf", 1);
	sim.btf = take_bits(statement, "btf", 0);
	sim.no_extended_type = take_bits(statement, "no_extended_type", 0);
	sim.must_exclude_guest = take_bits(statement, "must_exclude_guest", 0);
	sim.idle_speed = take_number(statement, "idle_speed", 1);
}

static void read_pmu(struct statement *statement)
{
	struct sim_pmu *pmu = ARRAY_PUSH(sim.pmus, sim.pmu_count);

	snprintf(pmu->name, sizeof(pmu->name), "%s", take(statement, "name", ""));
	pmu->type = (uint32_t)take_bits(statement, "type", 0);
	pmu->core = take_bits(statement, "core", 0);
	pmu->device = take_bits(statement, "device", 0);
	pmu->only_samples = take_bits(statement, "only_samples", 0);
	pmu->samples = take_bits(statement, "samples", pmu->only_samples);
	pmu->max_precise = (unsigned)take_number(statement, "max_precise", pmu->core ? 2 : 0);
	pmu->modeless = take_bits(statement, "modeless", pmu->device);
	pmu->counters = take_bits(statement, "counters", 0);
	pmu->held = take_bits(statement, "held", 0);
	take_cpus(statement, "cpus", &pmu->cpus);
}

static void read_event(struct statement *statement)
{
	struct sim_rule *rule = ARRAY_PUSH(sim.rules, sim.rule_count);
	const char *name = take(statement, "pmu", "");

	while (rule->pmu < sim.pmu_count && strcmp(sim.pmus[rule->pmu].name, name) != 0)
		rule->pmu++;
	if (rule->pmu == sim.pmu_count)
		reject("no such PMU", name);
	rule->type = (uint32_t)take_bits(statement, "type", sim.pmus[rule->pmu].type);
	rule->config = take_bits(statement, "config", 0);
	rule->any_config = take_bits(statement, "any", 0);
	rule->cpu = (int)take_number(statement, "cpu", SIM_ANY_CPU);
	rule->per_ns = take_number(statement, "per_ns", 0);
	rule->counters = take_bits(statement, "counters", sim.pmus[rule->pmu].counters);
	rule->leader = take_bits(statement, "leader", 0);
	rule->behind = take_bits(statement, "behind", 0);
}

static void read_task(struct statement *statement)
{
	struct sim_stint *stint = ARRAY_PUSH(sim.stints, sim.stint_count);

	stint->pid = (int)take_bits(statement, "pid", 0);
	stint->listed = stint->pid != 0;
	stint->cpu = (int)take_bits(statement, "cpu", 0);
	stint->share = take_number(statement, "share", 1);
	stint->speed = take_number(statement, "speed", 1);
	snprintf(stint->comm, sizeof(stint->comm), "%s", take(statement, "comm", "task"));
}

static void read_tasks(struct statement *statement)
{
	int count = (int)take_bits(statement, "count", 0), cpus = cpuset_count(&sim.online);
	int first = (int)take_bits(statement, "first", 1000), cpu = -1;

	for (int i = 0; cpus && i < count; i++) {
		struct sim_stint *stint = ARRAY_PUSH(sim.stints, sim.stint_count);
		int neighbours = count / cpus + (i % cpus < count % cpus);

		cpu = cpuset_next(&sim.online, i % cpus ? cpu : -1);
		*stint = (struct sim_stint){ first + i, cpu, "", 1.0 / neighbours, 1 };
		snprintf(stint->comm, sizeof(stint->comm), "task%d", i);
	}
}

static void read_hotplug(struct statement *statement, bool online)
{
	struct sim_action *action = ARRAY_PUSH(sim.actions, sim.action_count);

	action->at_ns = sim.start_ns + take_bits(statement, "at_ms", 0) * NS_PER_MS;
	action->cpu = (int)take_bits(statement, "cpu", 0);
	action->online = online;
}

static void read_line(char *line)
{
	const char *verb = strsep(&line, " ");
	struct statement statement = { 0 };

	for (char *pair; statement.count < MAX_PAIRS && (pair = strsep(&line, " "));) {
		statement.keys[statement.count] = strsep(&pair, "=");
		statement.values[statement.count++] = pair ? pair : "";
	}
	if (text_equal(verb, "machine"))
		read_machine(&statement);
	else if (text_equal(verb, "pmu"))
		read_pmu(&statement);
	else if (text_equal(verb, "event"))
		read_event(&statement);
	else if (text_equal(verb, "task"))
		read_task(&statement);
	else if (text_equal(verb, "tasks"))
		read_tasks(&statement);
	else if (text_equal(verb, "offline") || text_equal(verb, "online"))
		read_hotplug(&statement, text_equal(verb, "online"));
	else if (*verb)
		reject("unknown statement", verb);
	for (size_t i = 0; i < statement.count; i++)
		if (statement.keys[i])
			reject("unknown key", statement.keys[i]);
}

static void join(struct sim_place *place, size_t index)
{
	*ARRAY_PUSH(place->stints, place->stint_count) = index;
	place->share += sim.stints[index].share;
	place->load += sim.stints[index].share * sim.stints[index].speed;
}

static void place_stints(void)
{
	bool has_self = false;

	for (size_t i = 0; i < sim.stint_count; i++) {
		has_self |= sim.stints[i].pid == 0;
		if ((size_t)sim.stints[i].pid >= sim.thread_count)
			sim.thread_count = (size_t)sim.stints[i].pid + 1;
	}
	if (!has_self)
		*ARRAY_PUSH(sim.stints, sim.stint_count) =
			(struct sim_stint){ 0, cpuset_next(&sim.online, -1), "pmtop", 1, 1 };
	sim.thread_count += !sim.thread_count;
	sim.cpus = xcalloc(CPUSET_MAX, sizeof(*sim.cpus));
	sim.threads = xcalloc(sim.thread_count, sizeof(*sim.threads));
	for (size_t i = 0; i < sim.stint_count; i++) {
		join(&sim.threads[sim.stints[i].pid], i);
		/* pmtop takes no time from the others. */
		if (sim.stints[i].pid)
			join(&sim.cpus[sim.stints[i].cpu], i);
	}
}

static void forget_script(void)
{
	for (size_t i = 0; sim.cpus && i < CPUSET_MAX; i++)
		free(sim.cpus[i].stints);
	for (size_t i = 0; i < sim.thread_count; i++)
		free(sim.threads[i].stints);
	free(sim.cpus);
	free(sim.threads);
	free(sim.pmus);
	free(sim.rules);
	free(sim.stints);
	free(sim.actions);
	free(sim.sysfs);
	free(sim.procfs);
	if (sim.log)
		fclose(sim.log);
}

void sim_load(const char *text)
{
	char *copy = xstrdup(text), *rest = copy;

	if (sim.open_count)
		reject("cannot load a script", "events are open");
	forget_script();
	sim = (struct sim){ .loaded = true,
			    .start_ns = 1000 * NS_PER_S,
			    .now_ns = 1000 * NS_PER_S };
	while (rest)
		read_line(strsep(&rest, "\n"));
	free(copy);
	if (!cpuset_count(&sim.online))
		reject("no CPU is online", "add a machine statement");
	place_stints();
	sim_publish_proc();
}

void sim_start(void)
{
	const char *path = sim.loaded ? NULL : getenv("PMTOP_SIM");
	FILE *file = path ? fopen(path, "re") : NULL;
	char *text = NULL;
	size_t size = 0;

	if (sim.loaded)
		return;
	if (!file || getdelim(&text, &size, '\0', file) < 0)
		reject("no script", "set PMTOP_SIM to its path");
	fclose(file);
	sim_load(text);
	free(text);
}
