#include "app/options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "collect/scope.h"
#include "sys/clock.h"
#include "sys/fs.h"

enum long_option {
	OPTION_FORMAT = 256,
	OPTION_PROFILE,
	OPTION_VIEW,
	OPTION_PANE,
	OPTION_SORT,
	OPTION_TOP,
	OPTION_RAW,
	OPTION_TOTAL,
	OPTION_SAMPLES,
	OPTION_RECORD,
	OPTION_REPLAY,
	OPTION_LIST,
	OPTION_EXPLAIN,
	OPTION_CHECK,
	OPTION_DOCTOR,
	OPTION_IMPORT_PAPI,
	OPTION_CPU,
	OPTION_SYSFS,
	OPTION_PROCFS,
};

/* The leading dash hands over other words in their place, so that only `--` starts a command. */
static const char short_options[] = "-:bjx:o:n:d:I:p:t:u:C:G:Hae:M:F:c:hV";

static const struct option long_options[] = {
	{ "batch", no_argument, NULL, 'b' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "profile", required_argument, NULL, OPTION_PROFILE },
	{ "view", required_argument, NULL, OPTION_VIEW },
	{ "pane", required_argument, NULL, OPTION_PANE },
	{ "sort", required_argument, NULL, OPTION_SORT },
	{ "top", required_argument, NULL, OPTION_TOP },
	{ "raw", no_argument, NULL, OPTION_RAW },
	{ "total", no_argument, NULL, OPTION_TOTAL },
	{ "samples", no_argument, NULL, OPTION_SAMPLES },
	{ "record", required_argument, NULL, OPTION_RECORD },
	{ "replay", required_argument, NULL, OPTION_REPLAY },
	{ "list", required_argument, NULL, OPTION_LIST },
	{ "explain", no_argument, NULL, OPTION_EXPLAIN },
	{ "check", required_argument, NULL, OPTION_CHECK },
	{ "doctor", no_argument, NULL, OPTION_DOCTOR },
	{ "import-papi", required_argument, NULL, OPTION_IMPORT_PAPI },
	{ "cpu", required_argument, NULL, OPTION_CPU },
	{ "sysfs", required_argument, NULL, OPTION_SYSFS },
	{ "procfs", required_argument, NULL, OPTION_PROCFS },
	{ 0 },
};

static int parse_interval(const char *text, double unit_ns, uint64_t *interval_ns,
			  struct error *err)
{
	double number;

	if (!text_to_double(text, &number))
		return error_set(err, EINVAL, "interval '%s': expected %s", text,
				 unit_ns < NS_PER_S ? "milliseconds" : "seconds, such as 0.5");
	number = round(number * unit_ns);
	if (number < (double)INTERVAL_MIN_NS || number > (double)INTERVAL_MAX_NS)
		return error_set(err, ERANGE, "interval '%s': use 10 ms to 24 hours", text);
	*interval_ns = (uint64_t)number;
	return 0;
}

int options_parse_seconds(const char *text, uint64_t *interval_ns, struct error *err)
{
	return parse_interval(text, NS_PER_S, interval_ns, err);
}

static int parse_count(const char *option, const char *text, uint64_t most, uint64_t *number,
		       struct error *err)
{
	if (!text_to_u64(text, number) || !*number || *number > most)
		return error_set(err, EINVAL, "%s '%s': expected a whole number from 1 to %" PRIu64,
				 option, text, most);
	return 0;
}

static int parse_ids(const char *option, const char *text, int **ids, size_t *count,
		     struct error *err)
{
	char *copy = xstrdup(text), *rest = copy;
	int result = 0;

	while (rest && !result) {
		uint64_t id;

		result = parse_count(option, text_trim(strsep(&rest, ",")), INT_MAX, &id, err);
		if (!result)
			*ARRAY_PUSH(*ids, *count) = (int)id;
	}
	free(copy);
	return result;
}

static int parse_user(const char *text, struct scope *scope, struct error *err)
{
	const struct passwd *user = NULL;
	uint64_t id = 0;

	if (!text_to_u64(text, &id) || id >= UINT32_MAX) {
		user = getpwnam(text);
		if (!user)
			return error_set(err, ENOENT, "there is no user '%s'", text);
	}
	scope->by_user = true;
	scope->uid = user ? user->pw_uid : (uid_t)id;
	return 0;
}

static int parse_cpus(const char *text, struct options *options, struct error *err)
{
	int result = cpuset_parse(text, &options->cpus, err);

	options->scope.cpus = &options->cpus;
	if (!result && !cpuset_count(&options->cpus))
		return error_set(err, EINVAL, "-C names no CPU");
	return result;
}

bool options_name_pane(const struct options *options, enum pane_kind kind)
{
	for (size_t i = 0; i < options->pane_count; i++)
		if (options->panes[i] == kind)
			return true;
	return false;
}

static int parse_panes(const char *text, struct options *options, struct error *err)
{
	char *copy = xstrdup(text), *rest = copy;
	int result = 0;

	while (rest && !result) {
		const char *name = text_trim(strsep(&rest, ","));
		enum pane_kind kind;

		if (!pane_kind_parse(name, &kind))
			result = error_set(
				err, EINVAL,
				"unknown pane '%s': use cpu, task, cgroup, function, uncore, "
				"gpu, engine or gpu_task",
				name);
		else if (!options_name_pane(options, kind))
			options->panes[options->pane_count++] = kind;
	}
	free(copy);
	return result;
}

static int set_format(struct options *options, const char *format, struct error *err)
{
	if (options->output.format && strcmp(options->output.format, format) != 0)
		return error_set(err, EINVAL, "two formats were asked for: %s and %s",
				 options->output.format, format);
	options->output.format = format;
	return 0;
}

static int set_action(struct options *options, enum action action, const char *subject,
		      struct error *err)
{
	if (options->action != ACTION_MONITOR)
		return error_set(
			err, EINVAL,
			"use one of --list, --explain, --check, --doctor and --import-papi");
	options->action = action;
	options->subject = subject;
	return 0;
}

static int set_root(enum fs_root root, const char *directory, struct error *err)
{
	const char *option = root == FS_SYS ? "--sysfs" : "--procfs";
	struct stat status;

	if (stat(directory, &status))
		return error_from_errno(err, "%s %s", option, directory);
	if (!S_ISDIR(status.st_mode))
		return error_set(err, ENOTDIR, "%s %s: not a directory", option, directory);
	fs_set_root(root, directory);
	return 0;
}

static int take_word(struct options *options, const char *word, struct error *err)
{
	if (options->action != ACTION_LIST || options->search)
		return error_set(err, EINVAL, "unexpected '%s'; a command goes after --", word);
	options->search = word;
	return 0;
}

/* The options that only set a flag or keep their argument. */
static bool take_plain(struct options *options, int option, const char *argument)
{
	const struct {
		int option;
		bool *flag;
		const char **text;
	} plain[] = {
		{ 'b', &options->batch },
		{ 'H', &options->threads },
		{ 'a', &options->whole_machine },
		{ OPTION_RAW, &options->output.raw },
		{ OPTION_TOTAL, &options->total },
		{ OPTION_SAMPLES, &options->samples },
		{ 'o', NULL, &options->output.path },
		{ 'G', NULL, &options->scope.cgroup },
		{ OPTION_PROFILE, NULL, &options->profile },
		{ OPTION_VIEW, NULL, &options->view },
		{ OPTION_SORT, NULL, &options->sort },
		{ OPTION_RECORD, NULL, &options->record },
		{ OPTION_REPLAY, NULL, &options->replay },
		{ OPTION_CPU, NULL, &options->papi_cpu },
	};

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		if (plain[i].option != option)
			continue;
		if (plain[i].flag)
			*plain[i].flag = true;
		else
			*plain[i].text = argument;
		return true;
	}
	return false;
}

static int take(struct options *options, int option, const char *argument, struct error *err)
{
	struct scope *scope = &options->scope;
	uint64_t top = 0;
	int result;

	switch (option) {
	case 'x':
		options->output.separator = argument;
		return set_format(options, "csv", err);
	case 'j':
		return set_format(options, "json", err);
	case OPTION_FORMAT:
		return set_format(options, argument, err);
	case 'n':
		return parse_count("-n", argument, INT64_MAX, &options->count, err);
	case 'F':
		return parse_count("-F", argument, INT_MAX, &options->frequency_hz, err);
	case 'c':
		return parse_count("-c", argument, INT64_MAX, &options->period, err);
	case OPTION_TOP:
		result = parse_count("--top", argument, INT_MAX, &top, err);
		options->output.top = top;
		return result;
	case 'd':
	case 'I':
		return parse_interval(argument, option == 'd' ? NS_PER_S : NS_PER_MS,
				      &options->interval_ns, err);
	case 'p':
		return parse_ids("-p", argument, &scope->pids, &scope->pid_count, err);
	case 't':
		return parse_ids("-t", argument, &scope->tids, &scope->tid_count, err);
	case 'u':
		return parse_user(argument, scope, err);
	case 'C':
		return parse_cpus(argument, options, err);
	case OPTION_PANE:
		return parse_panes(argument, options, err);
	case 'e':
	case 'M':
		*ARRAY_PUSH(options->columns, options->column_count) =
			(struct column_option){ option == 'M', argument };
		return 0;
	case OPTION_SYSFS:
	case OPTION_PROCFS:
		return set_root(option == OPTION_SYSFS ? FS_SYS : FS_PROC, argument, err);
	case OPTION_LIST:
		return set_action(options, ACTION_LIST, argument, err);
	case OPTION_EXPLAIN:
		return set_action(options, ACTION_EXPLAIN, NULL, err);
	case OPTION_CHECK:
		return set_action(options, ACTION_CHECK, argument, err);
	case OPTION_DOCTOR:
		return set_action(options, ACTION_DOCTOR, NULL, err);
	case OPTION_IMPORT_PAPI:
		return set_action(options, ACTION_IMPORT_PAPI, argument, err);
	default:
		return take_word(options, argument, err);
	}
}

static int refuse(int option, const char *word, struct error *err)
{
	struct nearest nearest = { .typo = word };

	if (option == ':')
		return error_set(err, EINVAL, "%s needs an argument", word);
	if (optopt && optopt < OPTION_FORMAT && !text_starts_with(word, "--"))
		return error_set(err, EINVAL, "unknown option -%c; see --help", optopt);
	if (optopt)
		return error_set(err, EINVAL, "%s: that option takes no argument", word);
	for (const struct option *known = long_options; known->name; known++)
		nearest_offer(&nearest, text_internf("--%s", known->name));
	return error_set(err, EINVAL, "unknown option %s%s", word,
			 nearest.count ? nearest_hint(&nearest) : "; see --help");
}

static const char *find_conflict(const struct options *options)
{
	const struct scope *scope = &options->scope;
	bool listed = scope->pid_count || scope->tid_count;
	bool records_to_stdout = text_equal(options->record, "-");

	if ((options->action == ACTION_IMPORT_PAPI) != (options->papi_cpu != NULL))
		return "--import-papi and --cpu go together; for a choice of CPUs use -C";
	if (options->frequency_hz && options->period)
		return "use either -F or -c";
	if (options->samples && text_equal(options->output.format, "prometheus"))
		return "--samples needs text, CSV or JSON; for series use --pane function";
	if (listed && options->whole_machine)
		return "-a is the whole machine, so it cannot go with -p or -t";
	if (options->replay &&
	    (listed || scope->by_user || scope->cpus || scope->cgroup || options->command))
		return "a recording keeps its scope: --replay cannot go with -p, -t, -u, -C, -G "
		       "or a command";
	if (options->replay && options->record)
		return "use either --record or --replay";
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

static void add_implied(struct options *options)
{
	const struct scope *scope = &options->scope;

	options->json = text_equal(options->output.format, "json");
	options->threads |= scope->tid_count != 0;
	options->total |= options->command != NULL;
	options->batch |= options->output.format || options->output.path || options->total ||
			  options->samples || !isatty(STDOUT_FILENO);
	options->output.task_series = options_name_tasks(options) ||
				      options_name_pane(options, PANE_TASK) ||
				      options_name_pane(options, PANE_FUNCTION) ||
				      options_name_pane(options, PANE_GPU_TASK);
	if (!options->output.format)
		options->output.format = "text";
}

bool options_name_tasks(const struct options *options)
{
	return scope_names_tasks(&options->scope) || (options->command && !options->whole_machine);
}

int options_parse(int argc, char **argv, struct options *options, struct error *err)
{
	const char *conflict;
	int option;

	*options = (struct options){ .interval_ns = NS_PER_S };
	while ((option = getopt_long(argc, argv, short_options, long_options, NULL)) != -1) {
		int result = 0;

		if (option == 'h' || option == 'V') {
			options->action = option == 'h' ? ACTION_HELP : ACTION_VERSION;
			return 0;
		}
		if (option == '?' || option == ':')
			result = refuse(option, argv[optind - 1], err);
		else if (!take_plain(options, option, optarg))
			result = take(options, option, optarg, err);
		if (result)
			return result;
	}
	if (optind < argc)
		options->command = &argv[optind];
	else if (argc > 1 && strcmp(argv[argc - 1], "--") == 0)
		return error_set(err, EINVAL, "no command follows --");
	conflict = find_conflict(options);
	if (conflict)
		return error_set(err, EINVAL, "%s", conflict);
	add_implied(options);
	return output_check(&options->output, err);
}

void options_free(struct options *options)
{
	free(options->scope.pids);
	free(options->scope.tids);
	free(options->columns);
}
