#include "app/option_rules.h"

#include <errno.h>
#include <unistd.h>

#include "app/gate.h"
#include "base/text.h"

#define DEFAULT_RUNS 10

bool options_name_pane(const struct options *options, enum pane_kind kind)
{
	for (size_t i = 0; i < options->pane_count; i++)
		if (options->panes[i] == kind)
			return true;
	return false;
}

bool options_name_tasks(const struct options *options)
{
	return scope_names_tasks(&options->scope) ||
	       ((options->command || options->benches.count) && !options->whole_machine);
}

static bool has_format(const struct options *options, const char *name)
{
	return text_equal(options->output.format, name);
}

bool options_export_stacks(const struct options *options)
{
	return has_format(options, "folded") || has_format(options, "pprof");
}

static const char *find_scope_conflict(const struct options *options)
{
	const struct scope *scope = &options->scope;
	bool listed = scope_names_tasks(scope);

	if (listed && options->whole_machine)
		return "-a is the whole machine, so it cannot go with -p or -t";
	if (scope->children && !scope->pid_count && !scope->name_count &&
	    (listed || !options->command))
		return "--children adds the descendants of the processes that -p names";
	if ((options->replay || options->action == ACTION_DIFF) &&
	    (listed || scope->by_user || scope->cpus || scope->cgroup || options->command ||
	     options->delay_ms || options->control))
		return "a recording keeps its scope: --replay and --diff cannot go with -p, -t, "
		       "-u, -C, -G, -D, --control or a command";
	if (options->delay_ms < 0 && !options->control)
		return "-D -1 waits for --control, and would never count without it";
	return NULL;
}

static const char *find_output_conflict(const struct options *options)
{
	bool records_to_stdout = text_equal(options->record, "-");

	if (options->samples && has_format(options, "prometheus"))
		return "--samples needs text, CSV or JSON; for series use --pane function";
	if (options->samples && (options_export_stacks(options) || has_format(options, "html")))
		return "--samples needs text, CSV or JSON";
	if (options->output.cmdline && has_format(options, "prometheus") && !options->record)
		return "Prometheus series never hold command lines; leave out --cmdline";
	if (options->replay && options->record)
		return "use either --record or --replay";
	if (options->keep && (!options->record || records_to_stdout))
		return "--keep bounds a folder of recordings: add --record DIR/";
	if ((options->from || options->to) && !options->replay && options->action != ACTION_DIFF)
		return "--from and --to choose a part of a recording: add --replay";
	if (options->record && !records_to_stdout &&
	    text_equal(options->record, options->output.path))
		return "-o and --record name the same file";
	if (records_to_stdout && isatty(STDOUT_FILENO))
		return "--record - would write binary data to the terminal; pipe it or name a file";
	if (records_to_stdout && (options->output.format || options->output.path) &&
	    (!options->output.path || text_equal(options->output.path, "-")))
		return "--record - takes standard output; send the other output to a file with -o";
	return NULL;
}

static const char *find_action_conflict(const struct options *options)
{
	enum action action = options->action;

	if (action == ACTION_IMPORT_PAPI ? !options->cpu
					 : options->cpu && action != ACTION_IMPORT_PERF)
		return "--import-papi and --cpu go together, and --import-perf can take --cpu; "
		       "for a choice of CPUs use -C";
	if (options->frequency_hz && options->period)
		return "use either -F or -c";
	if (options->off_cpu && options->period)
		return "--off-cpu samples waits, which have no period: use -F for their rate";
	if (action == ACTION_DIFF && !options->diff[1])
		return "--diff takes two recordings";
	if (action == ACTION_REPEAT && !options->command == !options->benches.count)
		return "repeated runs take either --bench 'COMMAND' or a command after --";
	if (action == ACTION_REPEAT &&
	    (options->record || options->replay || scope_names_tasks(&options->scope)))
		return "repeated runs cannot go with --record, --replay, -p or -t";
	if ((action == ACTION_REPEAT || action == ACTION_DIFF) &&
	    (has_format(options, "prometheus") || has_format(options, "pprof") ||
	     (action == ACTION_REPEAT && has_format(options, "folded"))))
		return "a comparison comes as text, csv, json or html, and --diff also as folded";
	if (options->warmup_runs && action != ACTION_REPEAT)
		return "--warmup goes with -r or --bench";
	return NULL;
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && !text_equal(*names, name))
		names++;
	return *names;
}

#define AMONG(name, ...) is_among(name, (const char *const[]){ __VA_ARGS__, NULL })

bool options_ignore(const struct options *options, const char *name)
{
	bool reports = options->action == ACTION_LIST || options->action == ACTION_DOCTOR ||
		       options->action == ACTION_EXPLAIN || options->action == ACTION_CHECK ||
		       options->action == ACTION_SELFTEST;

	return ((options->replay || options->action == ACTION_DIFF) &&
		AMONG(name, "-F", "-c", "-a", "-d", "-I")) ||
	       (options_export_stacks(options) && AMONG(name, "--top", "--group-by", "--raw")) ||
	       (has_format(options, "folded") && !options->record && AMONG(name, "-H")) ||
	       (has_format(options, "prometheus") && AMONG(name, "--raw")) ||
	       (reports && !options->json && !has_format(options, "text") &&
		AMONG(name, "--format"));
}

static void add_implied(struct options *options)
{
	struct output_options *output = &options->output;

	options->record_only = options->record && !options->batch && !output->format &&
			       !output->path && !options->total && !options->samples &&
			       !options->command && !options->gates.count && !isatty(STDOUT_FILENO);
	output->to_stderr = options->command && !options->batch && !output->format && !output->path;
	output->private = options->samples || output->cmdline || options->action == ACTION_REPEAT;
	output->after_command = options->action == ACTION_REPEAT && !output->to_stderr &&
				!output->path && !isatty(STDOUT_FILENO);
	options->total |= options->action == ACTION_REPEAT;
	options->json = has_format(options, "json");
	options->threads |= options->scope.tid_count != 0;
	options->stacks |= options->off_cpu || options_export_stacks(options);
	options->total |= options->command || options->gates.count ||
			  options_export_stacks(options) || has_format(options, "html");
	options->batch |= output->format || output->path || options->total || options->samples ||
			  !isatty(STDOUT_FILENO);
	if (options_export_stacks(options) && !options->pane_count && !options->record)
		options->panes[options->pane_count++] = row_kind_with(ROW_HAS_STACK, 0);
	if (options->action == ACTION_REPEAT && !options->runs)
		options->runs = DEFAULT_RUNS;
	output->task_series = options_name_tasks(options);
	for (size_t i = 0; i < options->pane_count; i++)
		output->task_series |=
			row_kinds[options->panes[i]].traits & (ROW_HAS_PID | ROW_SAMPLED);
	/* A script that reads the default view's CSV may take every value for a number. */
	output->key_lines =
		options->column_count || (options->view && !text_equal(options->view, "overview"));
	if (!output->format)
		output->format = "text";
}

static int check_gates(const struct options *options, struct error *err)
{
	for (size_t i = 0; i < options->gates.count; i++) {
		struct gate gate;

		if (gate_parse(options->gates.items[i], &gate, err))
			return -EINVAL;
		if (gate.is_change && options->action != ACTION_DIFF &&
		    (options->benches.count < 2 || options->runs == 1))
			return error_set(err, EINVAL,
					 "--fail-if '%s' is about a change, which takes --diff, or "
					 "two --bench commands and two runs of each",
					 gate.text);
	}
	return 0;
}

int options_apply_rules(struct options *options, struct error *err)
{
	const char *conflict;

	if (options->action == ACTION_MONITOR && (options->runs || options->benches.count))
		options->action = ACTION_REPEAT;
	conflict = find_action_conflict(options)
			   ?: find_scope_conflict(options) ?: find_output_conflict(options);
	if (conflict)
		return error_set(err, EINVAL, "%s", conflict);
	add_implied(options);
	return check_gates(options, err) ?: output_check(&options->output, err);
}
