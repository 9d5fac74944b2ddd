#include <errno.h>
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
#include "output/output.h"
#include "unit/specimen.h"

#define TIME "2026-01-05T10:00:01.000Z"
#define CSV_HEADER "time,kind,pane,id,name,metric,value,state,coverage\n"

static char path[] = "/tmp/pmtop-output-XXXXXX";
static struct setup *setup;
static struct snapshot *snapshot;
static struct output *output;
static char written[1 << 16];

static int set_up(void **state)
{
	(void)state;
	memset(path + strlen(path) - 6, 'X', 6);
	setup = specimen_setup();
	snapshot = specimen_snapshot();
	output = NULL;
	return close(mkstemp(path));
}

static int tear_down(void **state)
{
	(void)state;
	snapshot_free(snapshot);
	setup_free(setup);
	return output_close(output, NULL) | unlink(path);
}

static void begin(struct output_options options)
{
	assert_int_equal(output_close(output, NULL), 0);
	options.path = path;
	assert_int_equal(output_open(&options, &output, NULL), 0);
}

/* Writes one pane of the snapshot, and reads the whole file back. */
static void emit(enum pane_kind kind)
{
	struct frame *frame = specimen_frame(setup, snapshot, kind);
	FILE *file;

	assert_int_equal(output_write(output, frame, NULL), 0);
	frame_free(frame);
	file = fopen(path, "re");
	assert_non_null(file);
	written[fread(written, 1, sizeof(written) - 1, file)] = '\0';
	fclose(file);
}

static void next_interval(void)
{
	snapshot_free(snapshot);
	snapshot = specimen_snapshot();
}

static void assert_occurs(size_t times, const char *text)
{
	size_t count = 0;

	for (const char *at = written; (at = strstr(at, text)); at++)
		count++;
	if (count != times)
		fail_msg("%zu times and not %zu: %s\nin:\n%s", count, times, text, written);
}

static struct snapshot_row *add_cpu(int cpu)
{
	struct row_key key = row_key_blank();

	key.cpu = cpu;
	return specimen_add_row(snapshot, PANE_CPU, &key);
}

static void add_half_counted_cpu(void)
{
	struct snapshot_row *row = add_cpu(0);

	row->readings[SPECIMEN_CYCLES].running_ns /= 2;
	row->readings[SPECIMEN_INSTRUCTIONS].running_ns /= 2;
}

static void json_has_the_promised_shape(void **state)
{
#define VALUES                                                                                     \
	"\"values\":{\"ipc\":1.5,\"cycles\":2000,\"llc\":null},\"quality\":{"                      \
	"\"ipc\":{\"state\":\"scaled\",\"coverage\":0.5},"                                         \
	"\"cycles\":{\"state\":\"scaled\",\"coverage\":0.5},"                                      \
	"\"llc\":{\"state\":\"unsupported\",\"reason\":\"no such cache\"}}"
	(void)state;
	add_half_counted_cpu();
	snapshot_add_note(snapshot, PANE_CPU, "a \"note\"");
	begin((struct output_options){ "json" });
	emit(PANE_CPU);
	assert_string_equal(
		written,
		"{\"schema\":1,\"kind\":\"interval\",\"time\":\"" TIME "\",\"interval_s\":1,"
		"\"source\":\"live\",\"host\":\"db1\",\"profile\":\"made-up\",\"view\":\"all\","
		"\"task_source\":\"bpf\",\"notes\":[{\"pane\":\"cpu\",\"text\":\"a "
		"\\\"note\\\"\"}],"
		"\"panes\":{\"cpu\":{\"rows\":[{\"cpu\":0," VALUES "}],\"total\":{" VALUES
		"}}}}\n");
}

static void csv_has_one_header_and_one_shape(void **state)
{
	(void)state;
	add_half_counted_cpu();
	begin((struct output_options){ "csv" });
	emit(PANE_CPU);
	assert_string_equal(written,
			    CSV_HEADER TIME ",interval,cpu,0,,ipc,1.5,scaled,0.5\n" TIME
					    ",interval,cpu,0,,cycles,2000,scaled,0.5\n" TIME
					    ",interval,cpu,0,,llc,,unsupported,\n" TIME
					    ",interval,cpu,total,,ipc,1.5,scaled,0.5\n" TIME
					    ",interval,cpu,total,,cycles,2000,scaled,0.5\n" TIME
					    ",interval,cpu,total,,llc,,unsupported,\n");
	emit(PANE_CPU);
	assert_occurs(1, CSV_HEADER);
	begin((struct output_options){ "csv", ".", .raw = true });
	emit(PANE_CPU);
	assert_occurs(1, "\"" TIME "\".interval.cpu.0..ipc.\"1.5\".scaled.\"0.5\"\n");
	assert_occurs(1, "cpu.0..\"raw.cycles.running_ns\".500000000.exact.1\n");
}

static void every_pane_has_its_keys(void **state)
{
	static const char *const keys[] = {
		[PANE_CPU] = "[{\"cpu\":3,\"values",
		[PANE_TASK] =
			"[{\"pid\":7,\"comm\":\"db\",\"exited\":true,\"includes\":\"children\","
			"\"ppid\":1,\"uid\":0,\"user\":\"root\",\"state\":\"D\",\"values",
		[PANE_STACK] = "[{\"pid\":7,\"comm\":\"db\",\"samples\":9,\"unwind\":\"cut\","
			       "\"stack\":[\"f\"],\"values",
		[PANE_LINE] = "[{\"symbol\":\"f\",\"object\":\"[kernel]\",\"file\":\"f.c\","
			      "\"samples\":9,\"line\":12,\"values",
		[PANE_CGROUP] = "[{\"cgroup\":\"/a\",\"values",
		[PANE_FUNCTION] = "[{\"symbol\":\"f\",\"object\":\"[kernel]\",\"samples\":9,\"val",
		[PANE_UNCORE] = "[{\"pmu\":\"imc\",\"package\":1,\"values",
		[PANE_GPU] = "[{\"gpu\":2,\"driver\":\"xe\",\"device\":\"Arc\",\"values",
		[PANE_ENGINE] = "[{\"gpu\":2,\"engine\":\"rcs0\",\"values",
		[PANE_GPU_TASK] = "[{\"gpu\":2,\"pid\":7,\"comm\":\"db\",\"values",
		[PANE_SAMPLE] = "{\"schema\":1,\"kind\":\"sample\",\"time\":"
				"\"2026-01-05T10:00:00.999999999Z\",\"source\":\"live\",\"cpu\":3,"
				"\"pid\":7,\"tid\":8,\"comm\":\"db\",\"symbol\":\"f\",\"object\":"
				"\"[kernel]\",\"ip\":\"0xffffffff81000001\",\"values\":{"
				"\"instructions\":1500,\"cycles\":1000},\"quality\":{}}\n",
	};
	const struct row_key key = { .cpu = 3,
				     .pid = 7,
				     .tid = 8,
				     .comm = "db",
				     .process_exited = true,
				     .includes = INCLUDES_CHILDREN,
				     .cgroup = "/a",
				     .ppid = 1,
				     .user = "root",
				     .state = "D",
				     .cmdline = "db --password=x",
				     .file = "f.c",
				     .line = 12,
				     .symbol = "f",
				     .object = "[kernel]",
				     .samples = 9,
				     .ip = UINT64_C(0xffffffff81000001),
				     .time_ns = SPECIMEN_TIME_NS - 1,
				     .pmu = "imc",
				     .package = 1,
				     .gpu = 2,
				     .driver = "xe",
				     .device = "Arc",
				     .engine = "rcs0" };

	(void)state;
	for (enum pane_kind kind = 0; kind < PANE_KIND_COUNT; kind++)
		if (row_kinds[kind].table == kind)
			specimen_add_row(snapshot, kind, &key);
	for (enum pane_kind kind = 0; kind < PANE_KIND_COUNT; kind++) {
		begin((struct output_options){ "json" });
		emit(kind);
		assert_occurs(1, keys[kind]);
		assert_occurs(1, "\n");
	}
	begin((struct output_options){ "csv" });
	emit(PANE_SAMPLE);
	assert_occurs(1, "00.999999999Z,sample,sample,3/7/8/db,f,cycles,1000,exact,1\n");
	snapshot->lost_samples = 5;
	emit(PANE_FUNCTION);
	assert_occurs(1, ",interval,function,[kernel],f,samples,9,exact,1\n");
	assert_occurs(1, ",interval,function,total,,lost_samples,5,exact,1\n");
	begin((struct output_options){ "json" });
	emit(PANE_SAMPLE);
	assert_occurs(1, "\"lost_samples\":5,\"throttled_samples\":0,\"panes\":{}}\n");
}

static void counts_keep_every_digit(void **state)
{
	static const char *const formats[] = { "text", "csv", "json", "prometheus" };

	(void)state;
	add_cpu(0)->readings[SPECIMEN_CYCLES].count = (UINT64_C(1) << 53) - 1;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		begin((struct output_options){ formats[i] });
		emit(PANE_CPU);
		assert_non_null(strstr(written, "9007199254740991"));
	}
	snapshot->tables[PANE_CPU].rows[0].readings[SPECIMEN_CYCLES].count = UINT64_MAX;
	begin((struct output_options){ "json", .raw = true });
	emit(PANE_CPU);
	assert_occurs(2, "\"cycles\":{\"count\":18446744073709551615,\"enabled_ns\":1000000000,");
}

static void what_was_not_measured_is_never_zero(void **state)
{
	struct snapshot_row *row = add_cpu(0);

	(void)state;
	row->readings[SPECIMEN_CYCLES] = reading_missing(VALUE_DENIED, text_intern("ask root"));
	begin((struct output_options){ "json", .raw = true });
	emit(PANE_CPU);
	assert_occurs(2, "\"cycles\":null");
	assert_occurs(2, "\"cycles\":{\"count\":null,\"enabled_ns\":null,\"running_ns\":null}");
	begin((struct output_options){ "csv", .raw = true });
	emit(PANE_CPU);
	assert_occurs(2, ",raw.cycles.count,,denied,\n");
	begin((struct output_options){ "text" });
	emit(PANE_CPU);
	assert_occurs(1, "IPC, cycles: denied: ask root\n");
	begin((struct output_options){ "prometheus" });
	emit(PANE_CPU);
	assert_occurs(0, "\"cycles\"");
	assert_occurs(0, "\"ipc\"");
}

static void an_exact_value_keeps_its_reason(void **state)
{
	(void)state;
	add_cpu(0)->readings[SPECIMEN_CYCLES].reason = text_intern("user mode only");
	begin((struct output_options){ "json" });
	emit(PANE_CPU);
	assert_occurs(2, "\"cycles\":{\"state\":\"exact\",\"reason\":\"user mode only\"}");
	begin((struct output_options){ "text" });
	emit(PANE_CPU);
	assert_occurs(1, "IPC, cycles: user mode only\n");
	begin((struct output_options){ "prometheus" });
	emit(PANE_CPU);
	assert_occurs(1, "pmtop_cpu_caveat_info{event=\"cycles\",state=\"exact\","
			 "reason=\"user mode only\"} 1\n");
}

static void text_explains_its_marks_and_its_gaps(void **state)
{
	(void)state;
	add_half_counted_cpu();
	begin((struct output_options){ "text" });
	emit(PANE_CPU);
	assert_string_equal(written, TIME
			    "  interval 1.000 s  db1  profile made-up  view all  tasks from bpf\n"
			    "\n"
			    "    CPU      IPC   cycles \n"
			    "      0     1.50~    2000~\n"
			    "  total     1.50~    2000~\n"
			    "~ scaled up from the part of the time that it was counted\n"
			    "llc: left out: no such cache\n");
	emit(PANE_CPU);
	assert_occurs(2, "scaled up");
	assert_occurs(1, "left out");
}

static void top_cuts_ranked_rows_and_not_totals(void **state)
{
	(void)state;
	specimen_add_task(snapshot, 1, "slow");
	specimen_add_task(snapshot, 2, "quick")->readings[SPECIMEN_INSTRUCTIONS].count = 3000;
	add_cpu(0);
	add_cpu(1500);
	begin((struct output_options){ "json", .top = 1 });
	emit(PANE_TASK);
	assert_occurs(0, "slow");
	assert_occurs(1, "\"comm\":\"quick\",\"exited\":false,\"verdict\":\"fast\"");
	assert_occurs(1, "\"total\":{\"values\":{\"ipc\":2.25,\"cycles\":2000,");
	emit(PANE_CPU);
	assert_occurs(1, "{\"cpu\":1500,");
}

static void prometheus_sums_intervals_in_base_units(void **state)
{
	struct row_key key = row_key_blank();

	(void)state;
	key.pmu = "imc";
	key.package = 0;
	specimen_add_row(snapshot, PANE_UNCORE, &key);
	begin((struct output_options){ "prometheus" });
	for (int i = 0; i < 3; i++)
		emit(PANE_UNCORE);
	assert_occurs(1, "# TYPE pmtop_uncore_event_seconds_total counter\n"
			 "pmtop_uncore_event_seconds_total{pmu=\"imc\",package=\"0\","
			 "event=\"clock\"} 0.75\n");
	assert_occurs(
		1, "# TYPE pmtop_uncore_level_bytes gauge\n"
		   "pmtop_uncore_level_bytes{pmu=\"imc\",package=\"0\",event=\"memory\"} 4096\n");
	assert_occurs(1, "\npmtop_measured_seconds_total 3\n");
}

static void prometheus_pauses_a_counter_that_is_not_measured(void **state)
{
	struct reading *cycles, counted;

	(void)state;
	add_half_counted_cpu();
	cycles = &snapshot->tables[PANE_CPU].rows[0].readings[SPECIMEN_CYCLES];
	counted = *cycles;
	begin((struct output_options){ "prometheus" });
	emit(PANE_CPU);
	assert_occurs(1, "pmtop_cpu_coverage_ratio{cpu=\"0\",event=\"cycles\"} 0.5\n");
	*cycles = reading_missing(VALUE_OFFLINE, NULL);
	emit(PANE_CPU);
	assert_occurs(0, "\"cycles\"");
	*cycles = counted;
	emit(PANE_CPU);
	assert_occurs(1, "pmtop_cpu_events_total{cpu=\"0\",event=\"cycles\"} 4000\n");
}

static void prometheus_names_tasks_when_asked_and_forgets_them(void **state)
{
	const char *series = "pmtop_task_events_total{pid=\"1\",comm=\"a\\\"\\\\?\","
			     "event=\"cycles\"} 2000\n";

	(void)state;
	/* A reused pid must not make the same series twice. */
	specimen_add_task(snapshot, 1, "a\"\\\n");
	specimen_add_task(snapshot, 1, "a\"\\\n")->key.process_born = 2;
	begin((struct output_options){ "prometheus" });
	emit(PANE_TASK);
	assert_occurs(0, "pid=");
	assert_occurs(1, "pmtop_scope_events_total{event=\"cycles\"} 2000\n");
	begin((struct output_options){ "prometheus", .task_series = true });
	emit(PANE_TASK);
	assert_occurs(1, series);
	assert_occurs(1, "pmtop_task_metric{");
	next_interval();
	snapshot->interval_ns = 200 * SPECIMEN_SECOND_NS;
	emit(PANE_TASK);
	assert_occurs(1, series);
	assert_occurs(0, "pmtop_task_metric{");
	emit(PANE_TASK);
	assert_occurs(0, "pid=");
}

static void bad_options_are_refused(void **state)
{
	(void)state;
	assert_int_equal(output_check(&(struct output_options){ "xml" }, NULL), -EINVAL);
	assert_int_equal(output_check(&(struct output_options){ "csv", "" }, NULL), -EINVAL);
	assert_int_equal(output_check(&(struct output_options){ "csv", "\"" }, NULL), -EINVAL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(json_has_the_promised_shape),
		TEST(csv_has_one_header_and_one_shape),
		TEST(every_pane_has_its_keys),
		TEST(counts_keep_every_digit),
		TEST(what_was_not_measured_is_never_zero),
		TEST(an_exact_value_keeps_its_reason),
		TEST(text_explains_its_marks_and_its_gaps),
		TEST(top_cuts_ranked_rows_and_not_totals),
		TEST(prometheus_sums_intervals_in_base_units),
		TEST(prometheus_pauses_a_counter_that_is_not_measured),
		TEST(prometheus_names_tasks_when_asked_and_forgets_them),
		TEST(bad_options_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
