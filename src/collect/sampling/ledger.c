#include "collect/sampling/ledger.h"

#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"
#include "sys/fs.h"

/* The kernel gives its first pid namespace this fixed number. */
#define FIRST_PID_NAMESPACE "pid:[4026531836]"

/* Less than this off the PMU is the kernel rearranging groups, not rotating them. */
#define MIN_GAP_NS 2000

/* The samples of one group in one thread, or on one CPU. Its counts only rise. */
struct stream {
	uint64_t id, tap_id;
	int tid;
	uint64_t time_ns; /* of the latest sample */
	struct location where;
	bool throttled;
	struct counts counts;
	UT_hash_handle hh;
};

struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid, parent_tid;
};

struct comm_record {
	struct perf_event_header header;
	int32_t pid, tid;
	char comm[];
};

struct mmap_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
	char path[];
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

struct throttle_record {
	struct perf_event_header header;
	uint64_t time_ns, id, stream_id;
};

void ledger_open(struct ledger *ledger)
{
	char link[32];

	ledger->symbols = symbols_new();
	ledger->knows_idle = fs_read_link(FS_PROC, link, sizeof(link), "self/ns/pid") < 0 ||
			     text_equal(link, FIRST_PID_NAMESPACE);
}

static void drop_stream(struct ledger *ledger, struct stream *stream)
{
	HASH_DEL(ledger->streams, stream); /* NOLINT(clang-analyzer-unix.Malloc) */
	free(stream);
}

void ledger_close(struct ledger *ledger)
{
	struct stream *stream, *next;

	HASH_ITER(hh, ledger->streams, stream, next)
		drop_stream(ledger, stream);
	charges_clear(&ledger->charges);
	roster_clear(&ledger->threads);
	symbols_free(ledger->symbols);
}

void ledger_add_tap(struct ledger *ledger, struct tap *tap)
{
	HASH_ADD(hh, ledger->taps, id, sizeof(tap->id), tap);
}

void ledger_remove_tap(struct ledger *ledger, struct tap *tap)
{
	HASH_DEL(ledger->taps, tap);
}

static struct tap *find_tap(const struct ledger *ledger, uint64_t id)
{
	struct tap *tap;

	HASH_FIND(hh, ledger->taps, &id, sizeof(id), tap);
	return tap;
}

static struct stream *get_stream(struct ledger *ledger, uint64_t id, uint64_t tap_id)
{
	struct stream *stream;

	HASH_FIND(hh, ledger->streams, &id, sizeof(id), stream);
	if (!stream) {
		stream = xcalloc(1, sizeof(*stream));
		stream->id = id;
		stream->tap_id = tap_id;
		HASH_ADD(hh, ledger->streams, id, sizeof(id), stream);
	}
	return stream;
}

static bool spans_switch(const struct recipe *recipe, const struct counts *increase)
{
	return recipe->switches >= 0 && increase->values[recipe->switches] > 0;
}

/* Software events are never rotated: for them the same sign is a visit to another CPU. */
static bool spans_rotation(const struct recipe *recipe, const struct counts *increase)
{
	return increase->enabled_ns > increase->running_ns + MIN_GAP_NS &&
	       recipe_has_hardware(recipe);
}

/* A clock that may not sample the kernel stays silent there, while the members count on. */
static bool spans_silence(const struct recipe *recipe, const struct counts *increase)
{
	uint64_t period_ns = recipe_clock_period_ns(recipe);

	return period_ns && increase->running_ns / 2 > period_ns;
}

static struct location locate(struct ledger *ledger, const struct sample_record *sample)
{
	if ((sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return symbols_locate_kernel(ledger->symbols, sample->ip);
	return symbols_locate(ledger->symbols, sample->pid, sample->tid, sample->ip);
}

static bool is_on_host(const struct sample_record *sample)
{
	int mode = sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_USER;
}

static void choose_account(struct ledger *ledger, struct stream *stream,
			   const struct sample_record *sample, bool broken, struct charge *charge)
{
	struct account *account = &charge->account;
	struct location before = stream->where;

	stream->where = (struct location){ 0 };
	account->kind = ACCOUNT_UNATTRIBUTED;
	if (sample->pid == 0) {
		if (!broken && ledger->knows_idle)
			account->kind = ACCOUNT_IDLE;
		return;
	}
	if (broken || !is_on_host(sample))
		return;
	stream->where = locate(ledger, sample);
	if (spans_silence(account->recipe, charge->increase)) {
		if (!before.object)
			return;
		account->before = before;
	}
	account->kind = ACCOUNT_FUNCTION;
	account->where = stream->where;
}

static void charge_sample(struct ledger *ledger, struct tap *tap, struct stream *stream,
			  const struct sample_record *sample, const struct counts *increase,
			  bool broken)
{
	const struct recipe *recipe = tap->group.recipe;
	struct charge charge = {
		.account = { recipe, .pid = sample->pid, .tid = sample->tid, .cpu = sample->cpu },
		.increase = increase,
		.sampled = true,
		.ip = sample->ip,
		.time_ns = stream->time_ns,
		.comm = sample->pid == 0 && ledger->knows_idle
				? ROW_IDLE
				: roster_get(&ledger->threads, sample->tid)->comm,
	};
	bool switched = spans_switch(recipe, increase);

	/* Across a switch, some of the time may have been idle. */
	if (switched || (sample->pid == 0 && !ledger->knows_idle))
		tap->mixed_ns += increase->running_ns;
	else if (sample->pid != 0)
		charge.busy_ns = increase->running_ns;
	tap->charged_ns += increase->running_ns;
	tap->busy_ns += charge.busy_ns;
	choose_account(ledger, stream, sample,
		       broken || switched || spans_rotation(recipe, increase), &charge);
	charges_add(&ledger->charges, &charge);
}

static void take_sample(struct ledger *ledger, const struct mailbox *box,
			const struct sample_record *sample)
{
	struct tap *tap = find_tap(ledger, sample->id);
	struct counts now, increase;
	struct stream *stream;
	uint64_t start_ns;
	size_t count;

	if (!tap || !sample_parse(tap->group.recipe, sample, &now))
		return;
	count = tap->group.recipe->member_count;
	stream = get_stream(ledger, sample->stream_id, tap->id);
	start_ns = stream->time_ns;
	if (!start_ns && tap->inherited)
		start_ns = roster_get(&ledger->threads, sample->tid)->born_ns;
	increase = counts_since(&now, tap->inherited ? &stream->counts : &tap->charged, count);
	stream->counts = now;
	stream->tid = sample->tid;
	stream->time_ns = tap->sampled_ns = box->next_ns;
	/* Settling took an unknown part of this increase; the next will take the rest. */
	if (tap->inherited && start_ns < tap->settled_ns)
		return;
	if (tap->inherited && start_ns < tap->prepaid_ns) {
		struct counts whole = increase;

		increase = counts_since(&whole, &tap->prepaid, count);
		tap->prepaid = counts_since(&tap->prepaid, &whole, count);
	}
	counts_add(&tap->charged, &increase, count);
	if (!ledger->cpus || cpuset_has(ledger->cpus, sample->cpu))
		charge_sample(ledger, tap, stream, sample, &increase,
			      stream->throttled || start_ns < box->lost_ns);
	stream->throttled = false;
}

static void take_task(struct ledger *ledger, const struct task_record *task, uint64_t time_ns)
{
	struct roster_entry *thread;

	if (task->pid <= 0)
		return;
	if (task->header.type == PERF_RECORD_FORK) {
		thread = roster_forked(&ledger->threads, task->parent_tid, task->tid, time_ns);
		if (task->pid != task->parent_pid)
			symbols_forked(ledger->symbols, task->parent_pid, task->pid);
	} else {
		thread = roster_get(&ledger->threads, task->tid);
		thread->exited = true;
		if (task->pid == task->tid)
			symbols_exited(ledger->symbols, task->pid);
	}
	if (ledger->on_task)
		ledger->on_task(ledger->context, task->pid, thread);
}

static void take_comm(struct ledger *ledger, const struct comm_record *record)
{
	struct roster_entry *thread = roster_get(&ledger->threads, record->tid);

	memset(thread->comm, 0, sizeof(thread->comm));
	memcpy(thread->comm, record->comm, strnlen(record->comm, sizeof(thread->comm) - 1));
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		/* A thread that execs takes over the id of the first, which has exited. */
		thread->exited = false;
		symbols_executed(ledger->symbols, record->pid);
	}
}

static void take_mmap(struct ledger *ledger, const struct mmap_record *record, uint64_t time_ns)
{
	struct region region = {
		.start = record->start,
		.end = record->start + record->length,
		.offset = record->offset,
		.inode = record->inode,
		.mapped_ns = clock_unix_ns() - (int64_t)(clock_now_ns() - time_ns),
		.path = record->path,
		.executable = !(record->header.misc & PERF_RECORD_MISC_MMAP_DATA),
	};

	if (record->pid > 0)
		symbols_mapped(ledger->symbols, record->pid, &region);
}

static void take_loss(struct ledger *ledger, struct mailbox *box, const struct lost_record *record)
{
	if (box->tracking) {
		ledger->task_losses++;
		symbols_distrust(ledger->symbols);
	} else {
		box->lost_until_next = true;
		ledger->lost += record->count;
	}
}

void ledger_take_record(void *context, struct mailbox *box, const struct perf_event_header *record,
			uint64_t time_ns)
{
	const struct throttle_record *throttle = (const void *)record;
	struct ledger *ledger = context;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (box->lost_until_next)
			box->lost_ns = time_ns;
		box->lost_until_next = false;
		take_sample(ledger, box, (const void *)record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_task(ledger, (const void *)record, time_ns);
		break;
	case PERF_RECORD_COMM:
		take_comm(ledger, (const void *)record);
		break;
	case PERF_RECORD_MMAP2:
		take_mmap(ledger, (const void *)record, time_ns);
		break;
	case PERF_RECORD_LOST:
		take_loss(ledger, box, (const void *)record);
		break;
	case PERF_RECORD_UNTHROTTLE:
		get_stream(ledger, throttle->stream_id, throttle->id)->throttled = true;
		break;
	case PERF_RECORD_THROTTLE:
		ledger->throttled++;
		break;
	default:
		break;
	}
}

void ledger_charge_remainder(struct ledger *ledger, struct account account,
			     const struct counts *increase, uint64_t busy_ns)
{
	struct charge charge = { account, increase, busy_ns, .time_ns = clock_now_ns() };
	const struct roster_entry *thread = roster_find(ledger->threads, account.tid);

	charge.account.kind = ACCOUNT_UNATTRIBUTED;
	charge.comm = thread ? thread->comm : NULL;
	charges_add(&ledger->charges, &charge);
}

void ledger_settle(struct ledger *ledger, struct tap *tap, bool after_exit)
{
	const struct recipe *recipe = tap->group.recipe;
	struct counts rest = counts_since(&tap->total, &tap->charged, recipe->member_count);
	struct account account = { recipe, .pid = tap->pid, .tid = tap->tid, .cpu = tap->cpu };

	if (rest.running_ns == 0)
		return;
	counts_add(&tap->charged, &rest, recipe->member_count);
	if (after_exit) {
		tap->prepaid = (struct counts){ 0 };
		tap->settled_ns = tap->read_ns;
	} else {
		counts_add(&tap->prepaid, &rest, recipe->member_count);
		tap->prepaid_ns = tap->read_ns;
	}
	tap->charged_ns += rest.running_ns;
	tap->mixed_ns += rest.running_ns;
	/* Nothing says on which CPUs a thread did the rest. */
	if (tap->cpu >= 0 || !ledger->cpus)
		ledger_charge_remainder(ledger, account, &rest, tap->tid > 0 ? rest.running_ns : 0);
}

void ledger_end_interval(struct ledger *ledger)
{
	symbols_trim(ledger->symbols);
	for (struct stream *stream = ledger->streams; stream; stream = stream->hh.next)
		stream->where = (struct location){ 0 };
}

void ledger_age(struct ledger *ledger)
{
	struct stream *stream, *next;

	symbols_age(ledger->symbols);
	roster_age(&ledger->threads, ledger->task_losses != ledger->verified_losses);
	ledger->verified_losses = ledger->task_losses;
	HASH_ITER(hh, ledger->streams, stream, next) {
		const struct tap *tap = find_tap(ledger, stream->tap_id);

		if (!tap || (tap->inherited && !roster_find(ledger->threads, stream->tid)))
			drop_stream(ledger, stream);
	}
}
