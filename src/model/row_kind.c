#include "model/row_kind.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"

#define FIELD(key, member, title, form, ...)                                                       \
	static const struct row_field key##_field = { #key,                                        \
						      title,                                       \
						      ROW_FIELD_##form,                            \
						      offsetof(struct row_key, member),            \
						      sizeof(((struct row_key *)0)->member),       \
						      __VA_ARGS__ }

FIELD(cpu, cpu, "CPU", ID, );
FIELD(place, place, "PLACE", WORD, );
FIELD(pid, pid, "PID", ID, );
FIELD(tid, tid, "TID", ID, );
FIELD(comm, comm, "COMMAND", TEXT, );
FIELD(exited, exited, "EXITED", FLAG, .detail = true);
FIELD(includes, includes, "INCLUDES", WORD, row_includes_words, true);
FIELD(ppid, ppid, "PPID", ID, .detail = true);
FIELD(uid, uid, "UID", ID, .detail = true);
FIELD(user, user, "USER", WORD, .detail = true);
FIELD(state, state, "S", WORD, .detail = true);
FIELD(threads, threads, "THREADS", COUNT, .detail = true);
FIELD(idle_s, idle_ns, "IDLE", SECONDS, .detail = true);
FIELD(cmdline, cmdline, "CMDLINE", TEXT, .detail = true);
FIELD(group, group, "GROUP", TEXT, );
FIELD(tasks, tasks, "TASKS", COUNT, );
FIELD(cgroup, cgroup, "CGROUP", TEXT, );
FIELD(symbol, symbol, "SYMBOL", TEXT, );
FIELD(object, object, "OBJECT", TEXT, );
FIELD(file, file, "FILE", TEXT, );
FIELD(line, line, "LINE", ID, );
FIELD(samples, samples, "SAMPLES", COUNT, );
FIELD(stack, stack, "STACK", STACK, );
FIELD(unwind, unwind, "UNWIND", WORD, row_unwind_words);
FIELD(wait, wait, "WAIT", WORD, row_wait_words, true);
FIELD(waker, waker, "WAKER", WORD, .detail = true);
FIELD(pmu, pmu, "PMU", WORD, );
FIELD(package, package, "PACKAGE", ID, );
FIELD(gpu, gpu, "GPU", ID, );
FIELD(driver, driver, "DRIVER", WORD, );
FIELD(device, device, "DEVICE", TEXT, );
FIELD(engine, engine, "ENGINE", WORD, );

#define FIELDS(...) ((const struct row_field *const[]){ __VA_ARGS__, NULL })

static struct row_identity identify_cpu(const struct row_key *key)
{
	return (struct row_identity){ { key->cpu }, { key->place } };
}

static struct row_identity identify_task(const struct row_key *key)
{
	bool folded = key->pid == ROW_PID_FOLDED;

	return (struct row_identity){ { key->pid, key->tid, (int64_t)key->process_born,
					(int64_t)key->thread_born, folded ? key->ppid : 0 },
				      { folded ? key->comm : NULL, key->group } };
}

static struct row_identity identify_cgroup(const struct row_key *key)
{
	return (struct row_identity){ { 0 }, { key->cgroup } };
}

static struct row_identity identify_code(const struct row_key *key)
{
	return (struct row_identity){ { key->line }, { key->symbol, key->object, key->file } };
}

static struct row_identity identify_stack(const struct row_key *key)
{
	return (struct row_identity){ { key->pid, key->tid, (int64_t)key->process_born,
					key->stack ? (int64_t)key->stack->hash : 0,
					key->unwind << 8 | key->wait },
				      { key->comm, key->waker, key->stack ? NULL : key->symbol } };
}

static struct row_identity identify_uncore(const struct row_key *key)
{
	return (struct row_identity){ { key->package }, { key->pmu } };
}

static struct row_identity identify_gpu(const struct row_key *key)
{
	return (struct row_identity){ { key->gpu }, { key->engine } };
}

static struct row_identity identify_gpu_task(const struct row_key *key)
{
	return (struct row_identity){ { key->gpu, key->pid, (int64_t)key->process_born } };
}

static struct row_identity identify_sample(const struct row_key *key)
{
	return (struct row_identity){ { key->time_ns, key->cpu, key->tid }, { key->symbol } };
}

static void project_task(struct row_key *key, const struct focus *focus)
{
	if (!focus->threads) {
		key->tid = -1;
		key->thread_born = 0;
		key->exited = key->process_exited;
		key->comm = key->process_comm ? key->process_comm : key->comm;
		if (key->includes == INCLUDES_THREADS)
			key->includes = INCLUDES_NOTHING;
	}
	key->cpu = -1;
	key->process_comm = NULL;
	key->process_exited = false;
}

static void project_cgroup(struct row_key *key, const struct focus *focus)
{
	const char *unknown = key->pid == ROW_PID_IDLE ? ROW_IDLE : ROW_UNATTRIBUTED;
	const char *cgroup = key->cgroup ? key->cgroup : unknown;

	(void)focus;
	*key = row_key_blank();
	key->cgroup = cgroup;
}

static void project_line(struct row_key *key, const struct focus *focus)
{
	struct row_key sampled = *key;

	(void)focus;
	*key = row_key_blank();
	key->symbol = sampled.symbol;
	key->object = sampled.object;
	key->file = sampled.file;
	key->line = sampled.line;
}

static void project_function(struct row_key *key, const struct focus *focus)
{
	project_line(key, focus);
	key->file = NULL;
	key->line = 0;
}

static void project_stack(struct row_key *key, const struct focus *focus)
{
	project_task(key, focus);
	key->file = NULL;
	key->line = 0;
	key->exited = false;
	if (!key->stack)
		key->unwind = UNWIND_CUT;
}

static void fold_task(struct row_key *key)
{
	struct row_key task = *key;

	*key = row_key_blank();
	key->pid = ROW_PID_FOLDED;
	key->tid = task.tid < 0 ? -1 : ROW_PID_FOLDED;
	key->gpu = task.gpu;
	key->comm = ROW_OTHER;
	key->exited = task.exited;
}

static void fold_cgroup(struct row_key *key)
{
	key->cgroup = ROW_OTHER;
}

static void fold_code(struct row_key *key)
{
	*key = row_key_blank();
	key->symbol = key->object = ROW_OTHER;
}

/* Dropping the innermost frames keeps a flame graph's widths right down to there. */
static void fold_stack(struct row_key *key)
{
	if (key->pid != ROW_PID_FOLDED) {
		key->pid = ROW_PID_FOLDED;
		key->tid = key->tid < 0 ? -1 : ROW_PID_FOLDED;
		key->process_born = key->thread_born = 0;
		key->waker = NULL;
	} else if (key->stack) {
		uint32_t depth = key->stack->depth * 3 / 4;

		while (key->stack && key->stack->depth > depth)
			key->stack = key->stack->parent;
		key->unwind = UNWIND_CUT;
		key->symbol = key->object = ROW_OTHER;
	} else {
		key->comm = ROW_OTHER;
	}
}

const struct row_kind row_kinds[PANE_KIND_COUNT] = {
	[PANE_CPU] = { "cpu", "CPUs", ROW_CORE | ROW_OWN_SPAN | ROW_OF_CPUS | ROW_MACHINE_WIDE,
		       PANE_CPU, PANE_TASK, FIELDS(&cpu_field), &place_field, identify_cpu },
	[PANE_TASK] = { "task", "Processes", ROW_CORE | ROW_OF_TASKS | ROW_HAS_PID | ROW_GROUPS,
			PANE_TASK, PANE_FUNCTION,
			FIELDS(&pid_field, &tid_field, &comm_field, &exited_field, &includes_field,
			       &ppid_field, &uid_field, &user_field, &state_field, &threads_field,
			       &idle_s_field, &cmdline_field),
			&comm_field, identify_task, project_task, fold_task },
	[PANE_CGROUP] = { "cgroup", "Cgroups", ROW_CORE | ROW_OF_TASKS | ROW_MACHINE_WIDE,
			  PANE_TASK, PANE_TASK, FIELDS(&cgroup_field), &cgroup_field,
			  identify_cgroup, project_cgroup, fold_cgroup },
	[PANE_FUNCTION] = { "function", "Functions", ROW_CORE | ROW_SAMPLED, PANE_FUNCTION,
			    PANE_LINE, FIELDS(&symbol_field, &object_field, &samples_field),
			    &symbol_field, identify_code, project_function, fold_code },
	[PANE_STACK] = { "stack", "Stacks", ROW_CORE | ROW_SAMPLED | ROW_HAS_PID | ROW_HAS_STACK,
			 PANE_FUNCTION, PANE_LINE,
			 FIELDS(&pid_field, &tid_field, &comm_field, &samples_field, &unwind_field,
				&wait_field, &waker_field, &stack_field),
			 &symbol_field, identify_stack, project_stack, fold_stack },
	[PANE_LINE] = { "line", "Lines", ROW_CORE | ROW_SAMPLED | ROW_HAS_LINE, PANE_FUNCTION,
			PANE_LINE,
			FIELDS(&symbol_field, &object_field, &file_field, &samples_field,
			       &line_field),
			&symbol_field, identify_code, project_line, fold_code },
	[PANE_UNCORE] = { "uncore", "Uncore", ROW_OWN_SPAN | ROW_MACHINE_WIDE | ROW_PARTS_ADD_UP,
			  PANE_UNCORE, PANE_UNCORE, FIELDS(&pmu_field, &package_field), &pmu_field,
			  identify_uncore },
	[PANE_GPU] = { "gpu", "GPUs", ROW_OWN_SPAN | ROW_OF_GPUS, PANE_GPU, PANE_GPU,
		       FIELDS(&gpu_field, &driver_field, &device_field), &driver_field,
		       identify_gpu },
	[PANE_ENGINE] = { "engine", "GPU engines", ROW_OWN_SPAN | ROW_OF_GPUS, PANE_ENGINE,
			  PANE_ENGINE, FIELDS(&gpu_field, &engine_field), &engine_field,
			  identify_gpu },
	[PANE_GPU_TASK] = { "gpu_task", "GPU processes", ROW_OF_GPUS | ROW_HAS_PID, PANE_GPU_TASK,
			    PANE_FUNCTION, FIELDS(&gpu_field, &pid_field, &comm_field), &comm_field,
			    identify_gpu_task, NULL, fold_task },
	[PANE_SAMPLE] = { "sample", "Samples", ROW_CORE | ROW_SAMPLED | ROW_HAS_PID | ROW_STREAM,
			  PANE_SAMPLE, PANE_SAMPLE,
			  FIELDS(&cpu_field, &pid_field, &tid_field, &comm_field, &symbol_field,
				 &object_field, &wait_field, &stack_field),
			  &symbol_field, identify_sample },
};

enum pane_kind row_kind_with(unsigned traits, unsigned without)
{
	enum pane_kind kind = 0;

	while (kind + 1 < PANE_KIND_COUNT &&
	       (!row_kind_is(kind, traits) || row_kinds[kind].traits & without))
		kind++;
	return kind;
}

unsigned row_kind_mask(unsigned traits)
{
	unsigned mask = 0;

	for (int kind = 0; kind < PANE_KIND_COUNT; kind++)
		mask |= (unsigned)row_kind_is(kind, traits) << kind;
	return mask;
}

bool row_kind_parse(const char *name, enum pane_kind *kind)
{
	for (*kind = 0; *kind < PANE_KIND_COUNT; (*kind)++)
		if (strcmp(name, row_kinds[*kind].name) == 0)
			return !row_kind_is(*kind, ROW_STREAM);
	return false;
}

size_t row_kind_fields(enum pane_kind kind, const struct focus *focus,
		       const struct row_field *out[ROW_FIELDS_MAX])
{
	static const struct row_field *const group_fields[] = { &group_field, &tasks_field,
								&ppid_field, NULL };
	bool grouped = focus->group_by && row_kind_is(kind, ROW_GROUPS);
	size_t count = 0;

	for (const struct row_field *const *field = grouped ? group_fields : row_kinds[kind].fields;
	     *field; field++)
		if (*field != &tid_field || focus->threads || row_kind_is(kind, ROW_STREAM))
			out[count++] = *field;
	return count;
}

const struct row_field *row_kind_find_detail(enum pane_kind kind, const char *name)
{
	for (const struct row_field *const *field = row_kinds[kind].fields; *field; field++)
		if ((*field)->detail && (*field)->type != ROW_FIELD_FLAG &&
		    text_equal((*field)->name, name))
			return *field;
	return NULL;
}

int row_key_compare(enum pane_kind kind, const struct row_key *a, const struct row_key *b)
{
	struct row_identity first = row_kinds[kind].identify(a);
	struct row_identity second = row_kinds[kind].identify(b);
	int order = 0;

	/* Lines go by function and file before their number. */
	for (size_t i = 0; !order && !row_kind_is(kind, ROW_HAS_LINE) && i < 5; i++)
		order = (first.numbers[i] > second.numbers[i]) -
			(first.numbers[i] < second.numbers[i]);
	for (size_t i = 0; !order && i < ARRAY_SIZE(first.texts); i++)
		if (first.texts[i] != second.texts[i])
			order = strverscmp(first.texts[i] ? first.texts[i] : "",
					   second.texts[i] ? second.texts[i] : "");
	return order ? order : (a->line > b->line) - (a->line < b->line);
}

bool row_key_same(enum pane_kind kind, const struct row_key *a, const struct row_key *b)
{
	struct row_identity first = row_kinds[kind].identify(a);
	struct row_identity second = row_kinds[kind].identify(b);
	bool same = a->line == b->line &&
		    memcmp(first.numbers, second.numbers, sizeof(first.numbers)) == 0;

	for (size_t i = 0; same && i < ARRAY_SIZE(first.texts); i++)
		same = strcmp(first.texts[i] ? first.texts[i] : "",
			      second.texts[i] ? second.texts[i] : "") == 0;
	return same;
}

uint64_t row_key_hash(enum pane_kind kind, const struct row_key *key)
{
	struct row_identity identity = row_kinds[kind].identify(key);
	uint64_t hash = 0;

	for (size_t i = 0; i < ARRAY_SIZE(identity.numbers); i++)
		hash = hash_word(hash, (uint64_t)identity.numbers[i]);
	for (size_t i = 0; i < ARRAY_SIZE(identity.texts); i++)
		if (identity.texts[i] && *identity.texts[i])
			hash = hash_text(hash, identity.texts[i]);
	return hash;
}

char *row_key_id(enum pane_kind kind, const struct row_key *key, char out[ROW_ID_SIZE])
{
	int length = 0;

	out[0] = '\0';
	if (key->group && key->ppid >= 0)
		snprintf(out, ROW_ID_SIZE, "%d", key->ppid);
	if (key->group || key->place)
		return out;
	if (row_kind_is(kind, ROW_OF_GPUS))
		length = snprintf(out, ROW_ID_SIZE, "%d", key->gpu);
	if (row_kind_is(kind, ROW_HAS_PID))
		snprintf(out + length, ROW_ID_SIZE - length, "%s%d", length ? ":" : "",
			 key->tid >= 0 && !length ? key->tid : key->pid);
	else if (row_kind_is(kind, ROW_OWN_SPAN) && !length)
		snprintf(out, ROW_ID_SIZE, "%d", key->pmu ? key->package : key->cpu);
	return out;
}

const char *row_key_name(enum pane_kind kind, const struct row_key *key)
{
	return key->group ? key->group : row_field_get(row_kinds[kind].name_field, key).text;
}

bool row_key_is_idle(enum pane_kind kind, const struct row_key *key)
{
	if (!row_kind_is(kind, ROW_OF_TASKS))
		return false;
	return row_kind_is(kind, ROW_HAS_PID) ? key->pid == ROW_PID_IDLE
					      : text_equal(key->cgroup, ROW_IDLE);
}
