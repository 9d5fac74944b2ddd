#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/text.h"
#include "record/codec.h"
#include "record/reader.h"
#include "record/writer.h"
#include "unit/specimen.h"

#define SAME(member) assert_memory_equal(&a->member, &b->member, sizeof(a->member))
#define SAME_TEXT(member) assert_true(text_equal(a->member, b->member))

static void same_machine(const struct machine *a, const struct machine *b)
{
	SAME(host);
	SAME(kernel);
	SAME(processor);
	SAME(cpu_count);
	assert_memory_equal(a->cpus, b->cpus, a->cpu_count * sizeof(*a->cpus));
}

static void same_profile(const struct profile *a, const struct profile *b)
{
	SAME_TEXT(name);
	SAME_TEXT(about);
	SAME_TEXT(foreign);
	SAME(event_count);
	SAME_TEXT(events[0].name);
	SAME_TEXT(events[0].spec);
	SAME(events[0].alternative_count);
	SAME_TEXT(events[0].alternatives[1]);
	SAME_TEXT(events[0].companion);
	SAME_TEXT(events[0].about);
	SAME_TEXT(events[0].foreign);
	SAME(metric_count);
	for (size_t i = 0; i < a->metric_count; i++) {
		SAME_TEXT(metrics[i].name);
		SAME_TEXT(metrics[i].formula);
		SAME_TEXT(metrics[i].unsupported);
		SAME_TEXT(metrics[i].unit);
		SAME_TEXT(metrics[i].about);
		SAME_TEXT(metrics[i].label);
	}
	SAME(verdict_count);
	SAME_TEXT(verdicts[0].label);
	SAME_TEXT(verdicts[0].about);
	SAME(verdicts[0].condition_count);
	SAME_TEXT(verdicts[0].conditions[0].metric);
	SAME(verdicts[0].conditions[0].above);
	SAME(verdicts[0].conditions[0].limit);
}

static void same_pane(const struct view_pane *a, const struct view_pane *b)
{
	SAME(kind);
	SAME_TEXT(sort);
	SAME(optional);
	SAME(column_count);
	for (size_t i = 0; i < a->column_count; i++) {
		SAME_TEXT(columns[i].name);
		SAME(columns[i].source);
		SAME_TEXT(columns[i].text);
		SAME_TEXT(columns[i].label);
		SAME_TEXT(columns[i].unit);
		SAME(columns[i].group);
		SAME(columns[i].style);
		SAME(columns[i].warn);
		SAME(columns[i].crit);
		SAME(columns[i].max);
		SAME(columns[i].priority);
	}
}

static void same_counter(const struct plan_counter *a, const struct plan_counter *b)
{
	SAME_TEXT(name);
	SAME_TEXT(pmu);
	SAME_TEXT(family);
	SAME(class);
	SAME(builtin);
	SAME(encoding.type);
	SAME(encoding.flags);
	SAME(encoding.config);
	SAME(encoding.precise);
	SAME(group);
	SAME(kind);
	SAME(scale);
	SAME_TEXT(unit);
	SAME(per_package);
	SAME(state);
	assert_ptr_equal(a->reason, b->reason);
}

static void same_plan(const struct plan *a, const struct plan *b)
{
	SAME(event_count);
	for (size_t i = 0; i < a->event_count; i++) {
		SAME_TEXT(events[i].name);
		SAME_TEXT(events[i].spec);
		SAME(events[i].group);
		SAME(events[i].counter_count);
		SAME(events[i].counters[0]);
	}
	SAME(counter_count);
	for (size_t i = 0; i < a->counter_count; i++)
		same_counter(&a->counters[i], &b->counters[i]);
	SAME(group_count);
	for (size_t i = 0; i < a->group_count; i++) {
		SAME_TEXT(groups[i].pmu);
		SAME(groups[i].class);
		SAME(groups[i].first_counter);
		SAME(groups[i].counter_count);
		SAME(groups[i].everywhere);
		SAME(groups[i].cpus);
		SAME(groups[i].rotates);
	}
	SAME(cpus.state);
	SAME_TEXT(cpus.reason);
	SAME(tasks.state);
	SAME_TEXT(tasks.reason);
}

static void every_field_of_a_setup_comes_back(void **state)
{
	struct record_run run = { true, true, true }, run_back;
	struct setup *a = specimen_setup(), *b;
	struct wire_buffer buffer = { 0 };

	(void)state;
	a->view->panes[1].sort = "x";
	a->view->panes[1].optional = true;
	a->view->panes[1].columns[0] = (struct view_column){
		"x", COLUMN_FORMULA, "1+2", "X", "%", 3, STYLE_STACK, -0.5, 0, NAN, -4,
	};
	a->plan->events[1].group = 2;
	a->plan->counters[3] = (struct plan_counter){
		"n",
		"imc_3",
		"imc",
		PMU_DEVICE,
		BUILTIN_OS_STEAL_NS,
		{ UINT32_MAX, 0x81, { UINT64_MAX, 2, 3, 4 }, 3 },
		1,
		COUNTER_LEVEL_MEAN,
		6.1e-5,
		"MiB",
		false,
		true,
		VALUE_DENIED,
		text_intern("no"),
	};
	*ARRAY_PUSH(a->plan->groups, a->plan->group_count) =
		(struct plan_group){ "imc_3", PMU_DEVICE, 3, 1, false, { { 6, 0, 1 } }, true };
	a->plan->cpus = (struct plan_access){ VALUE_DENIED, text_intern("cpus") };
	a->plan->tasks = (struct plan_access){ VALUE_UNSUPPORTED, text_intern("tasks") };
	codec_put_setup(&buffer, a, &run);
	assert_int_equal(codec_get_setup((struct wire_span){ buffer.data, buffer.size }, &b,
					 &run_back, NULL),
			 0);
	same_machine(a->machine, b->machine);
	same_profile(a->profile, b->profile);
	SAME_TEXT(view->name);
	SAME_TEXT(view->about);
	SAME(view->pane_count);
	for (size_t i = 0; i < a->view->pane_count; i++)
		same_pane(&a->view->panes[i], &b->view->panes[i]);
	same_plan(a->plan, b->plan);
	assert_true(run_back.threads && run_back.samples && run_back.command);
	setup_free(a);
	setup_free(b);
	free(buffer.data);
}

static void same_row(const struct snapshot_row *a, const struct snapshot_row *b)
{
	SAME(span_ns);
	SAME(key.cpu);
	SAME(key.pid);
	SAME(key.tid);
	SAME(key.process_born);
	SAME(key.thread_born);
	SAME_TEXT(key.comm);
	SAME_TEXT(key.process_comm);
	SAME_TEXT(key.cmdline);
	SAME(key.exited);
	SAME(key.process_exited);
	SAME(passing);
	SAME(skew_ns);
	SAME(key.joined_scope);
	SAME(key.left_scope);
	SAME(apportioned);
	SAME(key.includes);
	SAME_TEXT(key.cgroup);
	SAME_TEXT(key.symbol);
	SAME_TEXT(key.object);
	SAME(key.samples);
	SAME(key.ip);
	SAME(key.time_ns);
	SAME_TEXT(key.pmu);
	SAME(key.package);
	SAME(key.gpu);
	SAME_TEXT(key.driver);
	SAME_TEXT(key.device);
	SAME_TEXT(key.engine);
	SAME_TEXT(key.user);
	SAME_TEXT(key.parent_comm);
	SAME_TEXT(key.file);
	SAME_TEXT(key.waker);
	SAME(key.ppid);
	SAME(key.uid);
	SAME(key.threads);
	SAME(key.tasks);
	SAME(key.idle_ns);
	SAME(key.state[0]);
	SAME(key.line);
	SAME(key.unwind);
	SAME(key.wait);
	assert_int_equal(a->key.stack ? a->key.stack->hash : 0,
			 b->key.stack ? b->key.stack->hash : 0);
	for (size_t i = 0; i < SPECIMEN_COUNTER_COUNT; i++) {
		SAME(readings[i].present);
		SAME(readings[i].count);
		SAME(readings[i].enabled_ns);
		SAME(readings[i].running_ns);
		SAME(readings[i].state);
		assert_ptr_equal(a->readings[i].reason, b->readings[i].reason);
	}
}

static void every_field_of_a_snapshot_comes_back(void **state)
{
	struct row_key blank = row_key_blank(), full = {
		.cpu = 8191,
		.pid = ROW_PID_OUTSIDE,
		.process_born = 1,
		.thread_born = 2,
		.comm = "a\n\xff",
		.process_comm = "",
		.cmdline = "b c",
		.exited = true,
		.process_exited = true,
		.includes = INCLUDES_THREADS,
		.cgroup = "/d",
		.symbol = "e",
		.object = "f",
		.samples = 3,
		.ip = UINT64_MAX,
		.time_ns = INT64_MIN,
		.pmu = "g",
		.gpu = 4,
		.driver = "h",
		.device = "i",
		.engine = "j",
		.user = "k",
		.parent_comm = "l",
		.ppid = 5,
		.uid = UINT32_MAX - 1,
		.threads = 6,
		.tasks = 7,
		.idle_ns = 8,
		.state = "D",
		.file = "m.c",
		.line = 9,
		.unwind = UNWIND_INFERRED,
		.wait = WAIT_BLOCKED,
		.waker = "n",
	};
	struct snapshot *a = specimen_snapshot(), *b;
	struct wire_buffer buffer = { 0 };

	(void)state;
	full.stack = stack_push(snapshot_stacks(a), NULL, "main", "f", STACK_FRAME_NATIVE);
	stack_push(a->stacks, full.stack, "other", "f", STACK_FRAME_INLINED);
	full.stack = stack_push(a->stacks, full.stack, "e", "[kernel]", STACK_FRAME_KERNEL);
	a->own_cpu_ns = 5;
	a->uptime_ns = 10;
	a->sleepers_listed = true;
	a->load = (struct machine_load){ 1, 2, 3, 4, { 5, 6, 7 }, 8, 9, true, 10, 11, 12 };
	a->tasks_cover_cpus = a->tasks_missed = true;
	a->lost_samples = 6;
	a->throttled_samples = 7;
	for (int kind = 0; kind < PANE_KIND_COUNT; kind++) {
		struct snapshot_row *row = snapshot_add_row(a, kind, &full, 8);

		row->apportioned = row->passing = row->key.joined_scope = row->key.left_scope =
			true;
		row->skew_ns = -5000000000;
		row->readings[1] = (struct reading){
			UINT64_MAX, UINT64_MAX, 3, text_intern("why"), kind % VALUE_STATE_COUNT,
			true
		};
		row->readings[3] = (struct reading){ 0, 1, 2, NULL, VALUE_EXACT, true };
		if (kind != PANE_CPU)
			snapshot_add_row(a, kind, &blank, 0);
		snapshot_add_note(a, kind - 1, "note %d", kind);
	}
	assert_int_equal(codec_put_snapshot(&buffer, a, true, NULL), 0);
	/* What a later version might add. */
	wire_put_text(&buffer, 1000, "new");
	wire_put_fixed64(&buffer, 1001, 1);
	assert_int_equal(codec_get_snapshot((struct wire_span){ buffer.data, buffer.size },
					    SPECIMEN_COUNTER_COUNT, &b, NULL),
			 0);
	SAME(time_ns);
	SAME(interval_ns);
	SAME(own_cpu_ns);
	SAME(uptime_ns);
	SAME(sleepers_listed);
	SAME(load.swap_free_bytes);
	SAME(load.load[2]);
	SAME(load.threads);
	SAME(load.memory_pressure_pct);
	SAME(task_source);
	SAME(tasks_cover_cpus);
	SAME(tasks_missed);
	SAME(lost_samples);
	SAME(throttled_samples);
	SAME(note_count);
	for (int kind = 0; kind < PANE_KIND_COUNT; kind++) {
		SAME(notes[kind].kind);
		SAME_TEXT(notes[kind].text);
		SAME(tables[kind].row_count);
		for (size_t i = 0; i < a->tables[kind].row_count; i++)
			same_row(&a->tables[kind].rows[i], &b->tables[kind].rows[i]);
	}
	snapshot_free(a);
	snapshot_free(b);
	free(buffer.data);
}

#define SETUP_EVERY 1000

/* Snapshot N has time N; the view is named for the first snapshot of its setup. */
struct tape {
	int fd;
	size_t size;
	size_t *ends; /* of the first setup, and then of each snapshot */
};

static struct tape record(size_t count)
{
	char folder[] = "/tmp/pmtop-recording-XXXXXX", *path = xasprintf("%s/r", mkdtemp(folder));
	struct tape tape = { .ends = xcalloc(count + 1, sizeof(size_t)) };
	struct snapshot *snapshot = specimen_snapshot();
	struct setup *setup = specimen_setup();
	struct record_writer *writer;

	assert_int_equal(record_writer_open(path, &writer, NULL), 0);
	tape.fd = open(path, O_RDWR | O_CLOEXEC);
	assert_int_equal(unlink(path) | rmdir(folder), 0);
	specimen_add_task(snapshot, 1, "init");
	for (size_t i = 0; i < count; i++) {
		setup->view->name = text_internf("%zu", i - i % SETUP_EVERY);
		if (i % SETUP_EVERY == 0)
			assert_int_equal(record_write_setup(writer, setup, NULL), 0);
		if (i == 0)
			tape.ends[0] = (size_t)lseek(tape.fd, 0, SEEK_END);
		snapshot->time_ns = (int64_t)i;
		assert_int_equal(record_write_snapshot(writer, snapshot, NULL), 0);
		tape.ends[i + 1] = (size_t)lseek(tape.fd, 0, SEEK_END);
	}
	assert_int_equal(record_writer_close(writer, NULL), 0);
	tape.size = (size_t)lseek(tape.fd, 0, SEEK_END);
	lseek(tape.fd, 0, SEEK_SET);
	snapshot_free(snapshot);
	setup_free(setup);
	free(path);
	return tape;
}

static void discard(struct tape *tape)
{
	close(tape->fd);
	free(tape->ends);
}

/* The time of the next snapshot; else -1, with the event or error in `*result`. */
static int64_t next_time(struct record_reader *reader, int *result, struct error *err)
{
	struct snapshot *snapshot;
	int64_t time_ns;

	do
		*result = record_reader_next(reader, &snapshot, err);
	while (*result == RECORD_SETUP);
	if (*result != RECORD_SNAPSHOT)
		return -1;
	time_ns = snapshot->time_ns;
	snapshot_free(snapshot);
	return time_ns;
}

/* A bit for each snapshot that replays; the failure or damage goes to `err`. */
static unsigned replay(int fd, struct error *err)
{
	struct record_reader *reader = record_reader_new(fd);
	unsigned seen = 0;
	int64_t time_ns;
	int result;

	err->text[0] = '\0';
	while ((time_ns = next_time(reader, &result, err)) >= 0)
		seen |= 1U << time_ns;
	if (result == RECORD_END)
		record_reader_damage(reader, err);
	record_reader_free(reader);
	return seen;
}

static void a_cut_at_any_byte_keeps_every_whole_interval(void **state)
{
	struct tape tape = record(3);
	struct error err;

	(void)state;
	assert_int_equal(replay(tape.fd, &err), 7);
	assert_string_equal(err.text, "");
	for (size_t size = tape.size; size--;) {
		unsigned whole = 0;

		for (unsigned i = 0; i < 3; i++)
			whole |= (tape.ends[i + 1] <= size) << i;
		assert_int_equal(ftruncate(tape.fd, (off_t)size), 0);
		assert_int_equal(replay(tape.fd, &err), whole);
		assert_non_null(strstr(err.text, size ? "cut short" : "empty"));
	}
	discard(&tape);
}

static void a_wrong_byte_costs_only_its_own_interval(void **state)
{
	struct tape tape = record(3);
	struct error err;

	(void)state;
	for (size_t at = 0; at < tape.size; at++) {
		unsigned sound = 0;
		uint8_t byte, wrong;

		for (unsigned i = 0; i < 3 && at >= tape.ends[0]; i++)
			sound |= (at < tape.ends[i] || at >= tape.ends[i + 1]) << i;
		assert_int_equal(pread(tape.fd, &byte, 1, (off_t)at), 1);
		wrong = (uint8_t)(byte ^ 1 << at % 8);
		assert_int_equal(pwrite(tape.fd, &wrong, 1, (off_t)at), 1);
		assert_int_equal(replay(tape.fd, &err), sound);
		assert_string_not_equal(err.text, "");
		assert_null(strstr(err.text, "places"));
		assert_int_equal(pwrite(tape.fd, &byte, 1, (off_t)at), 1);
	}
	discard(&tape);
}

static void a_pipe_gives_each_interval_with_its_last_byte(void **state)
{
	struct tape tape = record(3);
	struct record_reader *reader;
	int64_t given = 0;
	int fds[2], result;

	(void)state;
	assert_int_equal(pipe(fds), 0);
	reader = record_reader_new(fds[0]);
	for (size_t sent = 1; sent <= tape.size; sent++) {
		uint8_t byte;

		assert_int_equal(read(tape.fd, &byte, 1) + write(fds[1], &byte, 1), 2);
		if (given < 3 && sent == tape.ends[given + 1])
			assert_int_equal(next_time(reader, &result, NULL), given++);
		next_time(reader, &result, NULL);
		assert_int_equal(result, RECORD_AGAIN);
	}
	close(fds[1]);
	next_time(reader, &result, NULL);
	assert_int_equal(result, RECORD_END);
	assert_int_equal(record_reader_damage(reader, NULL), 0);
	record_reader_free(reader);
	close(fds[0]);
	discard(&tape);
}

static void a_seek_finds_its_snapshot_and_its_setup(void **state)
{
	const uint64_t count = 4500;
	struct tape tape = record(count);
	struct record_reader *reader = record_reader_new(tape.fd);
	uint64_t index = 0;
	int result;

	(void)state;
	for (int i = 0; i < 300; i++, index = (index * 31 + 997) % (count + 100)) {
		uint64_t found = index < count ? index : count - 1;

		record_reader_seek(reader, index);
		assert_int_equal(next_time(reader, &result, NULL), found);
		assert_int_equal(record_reader_index(reader), found);
		assert_string_equal(record_reader_setup(reader)->view->name,
				    text_internf("%zu", (size_t)(found - found % SETUP_EVERY)));
	}
	assert_false(record_reader_survey(reader));
	assert_int_equal(record_reader_count(reader), count);
	assert_int_equal(record_reader_damage(reader, NULL), 0);
	record_reader_free(reader);
	discard(&tape);
}

static void indices_that_lead_nowhere_are_refused(void **state)
{
	struct snapshot *snapshot = specimen_snapshot(), *snapshot_back;
	struct setup *setup = specimen_setup(), *setup_back;
	struct wire_buffer buffer = { 0 };
	struct record_run run = { 0 };
	struct wire_span span;

	(void)state;
	setup->plan->counter_count--;
	codec_put_setup(&buffer, setup, &run);
	span = (struct wire_span){ buffer.data, buffer.size };
	assert_int_equal(codec_get_setup(span, &setup_back, &run, NULL), -EBADMSG);
	specimen_add_task(snapshot, 1, "init");
	buffer.size = 0;
	assert_int_equal(codec_put_snapshot(&buffer, snapshot, true, NULL), 0);
	span = (struct wire_span){ buffer.data, buffer.size };
	assert_int_equal(codec_get_snapshot(span, SPECIMEN_COUNTER_COUNT - 1, &snapshot_back, NULL),
			 -EBADMSG);
	assert_int_equal(codec_get_snapshot(span, CODEC_MAX_READINGS + 1, &snapshot_back, NULL),
			 -EFBIG);
	snapshot_free(snapshot);
	setup_free(setup);
	free(buffer.data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_of_a_setup_comes_back),
		cmocka_unit_test(every_field_of_a_snapshot_comes_back),
		cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_interval),
		cmocka_unit_test(a_wrong_byte_costs_only_its_own_interval),
		cmocka_unit_test(a_pipe_gives_each_interval_with_its_last_byte),
		cmocka_unit_test(a_seek_finds_its_snapshot_and_its_setup),
		cmocka_unit_test(indices_that_lead_nowhere_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
