#include "app/options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "app/option_rules.h"
#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "sys/clock.h"
#include "sys/fs.h"

#define FIRST_LONG_CODE 256
#define MAX_RUNS 1000000

struct option_spec;

struct parser {
	struct options *options;
	const struct option_spec *spec;
	const char *argument;
	struct error *err;
};

struct option_spec {
	const char *name; /* with its dashes */
	int (*take)(const struct parser *parser);
	unsigned actions; /* those on which it has an effect, as bits */
	enum option_form {
		FLAG,
		LIST,	/* every use adds to it */
		SINGLE, /* a second value would drop a file or a scope, and is refused */
		LAST,	/* a second value replaces the first, with a warning */
	} form;
	size_t offset;	/* of its member in the options */
	uint64_t value; /* a number's limit, or an action */
};

static void *member_of(const struct parser *parser)
{
	return (char *)parser->options + parser->spec->offset;
}

static int take_flag(const struct parser *parser)
{
	*(bool *)member_of(parser) = true;
	return 0;
}

static int take_text(const struct parser *parser)
{
	*(const char **)member_of(parser) = parser->argument;
	return 0;
}

static int take_item(const struct parser *parser)
{
	struct option_list *list = member_of(parser);

	*ARRAY_PUSH(list->items, list->count) = parser->argument;
	return 0;
}

static int parse_count(const struct parser *parser, const char *text, uint64_t least, uint64_t most,
		       uint64_t *number)
{
	if (!text_to_u64(text, number) || *number < least || *number > most)
		return error_set(parser->err, EINVAL,
				 "%s '%s': expected a whole number from %" PRIu64 " to %" PRIu64,
				 parser->spec->name, text, least, most);
	return 0;
}

static int take_count(const struct parser *parser)
{
	return parse_count(parser, parser->argument,
			   member_of(parser) != &parser->options->warmup_runs, parser->spec->value,
			   member_of(parser));
}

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

static int take_interval(const struct parser *parser)
{
	return parse_interval(parser->argument, (double)parser->spec->value,
			      &parser->options->interval_ns, parser->err);
}

static int take_delay(const struct parser *parser)
{
	uint64_t delay_ms = 0;

	if (strcmp(parser->argument, "-1") != 0 &&
	    (!text_to_u64(parser->argument, &delay_ms) || delay_ms > INT_MAX))
		return error_set(parser->err, EINVAL,
				 "-D '%s': expected milliseconds, or -1 to wait for --control",
				 parser->argument);
	parser->options->delay_ms = parser->argument[0] == '-' ? -1 : (int64_t)delay_ms;
	return 0;
}

static int take_each(const struct parser *parser, int (*take)(const struct parser *, const char *))
{
	char *copy = xstrdup(parser->argument), *rest = copy;
	int result = 0;

	while (rest && !result)
		result = take(parser, text_trim(strsep(&rest, ",")));
	free(copy);
	return result;
}

static int add_task(const struct parser *parser, const char *text)
{
	struct scope *scope = &parser->options->scope;
	bool of_threads = member_of(parser) == &scope->tids;
	uint64_t id;
	int result;

	if (!of_threads && text[strspn(text, "+-0123456789")]) {
		*ARRAY_PUSH(scope->names, scope->name_count) = xstrdup(text);
		return 0;
	}
	result = parse_count(parser, text, 1, INT_MAX, &id);
	if (!result && of_threads)
		*ARRAY_PUSH(scope->tids, scope->tid_count) = (int)id;
	else if (!result)
		*ARRAY_PUSH(scope->pids, scope->pid_count) = (int)id;
	return result;
}

static int take_tasks(const struct parser *parser)
{
	return take_each(parser, add_task);
}

static int take_user(const struct parser *parser)
{
	const struct passwd *user = NULL;
	uint64_t id = 0;

	if (!text_to_u64(parser->argument, &id) || id >= UINT32_MAX) {
		user = getpwnam(parser->argument);
		if (!user)
			return error_set(parser->err, ENOENT, "there is no user '%s'",
					 parser->argument);
	}
	parser->options->scope.by_user = true;
	parser->options->scope.uid = user ? user->pw_uid : (uid_t)id;
	return 0;
}

static int take_cpus(const struct parser *parser)
{
	struct cpuset cpus = { 0 };
	int result = cpuset_parse(parser->argument, &cpus, parser->err);

	if (!result && !cpuset_count(&cpus))
		return error_set(parser->err, EINVAL, "-C names no CPU");
	for (int cpu = 0; !result && cpu < CPUSET_MAX; cpu++)
		if (cpuset_has(&cpus, cpu))
			cpuset_add(&parser->options->cpus, cpu);
	parser->options->scope.cpus = &parser->options->cpus;
	return result;
}

static int add_pane(const struct parser *parser, const char *name)
{
	struct options *options = parser->options;
	char names[128] = "";
	enum pane_kind kind;

	if (row_kind_parse(name, &kind)) {
		if (!options_name_pane(options, kind))
			options->panes[options->pane_count++] = kind;
		return 0;
	}
	for (kind = 0; kind < PANE_KIND_COUNT; kind++)
		if (!row_kind_is(kind, ROW_STREAM))
			snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
				 kind ? ", " : "", row_kinds[kind].name);
	return error_set(parser->err, EINVAL, "unknown pane '%s': use %s", name, names);
}

static int take_panes(const struct parser *parser)
{
	return take_each(parser, add_pane);
}

static int take_group_by(const struct parser *parser)
{
	for (enum group_by by = GROUP_BY_COMM; by < GROUP_BY_COUNT; by++)
		if (strcmp(parser->argument, group_by_names[by]) == 0) {
			parser->options->group_by = by;
			return 0;
		}
	return error_set(parser->err, EINVAL, "--group-by '%s': use comm, user or parent",
			 parser->argument);
}

static int take_columns(const struct parser *parser)
{
	struct options *options = parser->options;

	*ARRAY_PUSH(options->columns, options->column_count) =
		(struct column_option){ parser->spec->value, parser->argument };
	return 0;
}

static int take_filter(const struct parser *parser)
{
	struct options *options = parser->options;
	struct column_option *last =
		options->column_count ? &options->columns[options->column_count - 1] : NULL;

	if (!last || last->is_metric)
		return error_set(parser->err, EINVAL, "--filter applies to the -e just before it");
	last->filter = last->filter ? text_internf("(%s) && (%s)", last->filter, parser->argument)
				    : parser->argument;
	return 0;
}

static int take_format(const struct parser *parser)
{
	struct output_options *output = &parser->options->output;
	char letter = parser->spec->name[1];
	const char *format = letter == 'j' ? "json" : letter == 'x' ? "csv" : parser->argument;

	if (output->format && strcmp(output->format, format) != 0)
		return error_set(parser->err, EINVAL, "two formats were asked for: %s and %s",
				 output->format, format);
	output->format = format;
	if (letter == 'x')
		output->separator = parser->argument;
	return 0;
}

static int take_action(const struct parser *parser)
{
	struct options *options = parser->options;

	if (options->action != ACTION_MONITOR)
		return error_set(parser->err, EINVAL,
				 "use one of --list, --explain, --check, --doctor, --selftest, "
				 "--diff and the imports");
	options->action = (enum action)parser->spec->value;
	return parser->argument ? take_text(parser) : 0;
}

static int take_root(const struct parser *parser)
{
	struct stat status;

	if (stat(parser->argument, &status))
		return error_from_errno(parser->err, "%s %s", parser->spec->name, parser->argument);
	if (!S_ISDIR(status.st_mode))
		return error_set(parser->err, ENOTDIR, "%s %s: not a directory", parser->spec->name,
				 parser->argument);
	fs_set_root((enum fs_root)parser->spec->value, parser->argument);
	return 0;
}

#define AT(member) offsetof(struct options, member)
#define ON(action) (1U << ACTION_##action)
#define ANY (~0U)
#define SHOWS (ON(MONITOR) | ON(REPEAT) | ON(DIFF))
#define PLANS (SHOWS | ON(EXPLAIN))
#define COUNTS (ON(MONITOR) | ON(REPEAT) | ON(EXPLAIN))

static const struct option_spec specs[] = {
	{ "-p", take_tasks, ON(MONITOR) | ON(EXPLAIN), LIST, AT(scope.pids) },
	{ "-t", take_tasks, ON(MONITOR) | ON(EXPLAIN), LIST, AT(scope.tids) },
	{ "--children", take_flag, COUNTS, FLAG, AT(scope.children) },
	{ "-u", take_user, COUNTS, SINGLE },
	{ "-G", take_text, COUNTS, SINGLE, AT(scope.cgroup) },
	{ "-C", take_cpus, COUNTS, LIST },
	{ "-H", take_flag, PLANS, FLAG, AT(threads) },
	{ "-a", take_flag, COUNTS, FLAG, AT(whole_machine) },
	{ "-D", take_delay, COUNTS, LAST },
	{ "--control", take_text, COUNTS, SINGLE, AT(control) },

	{ "--view", take_text, PLANS, LAST, AT(view) },
	{ "--profile", take_text, ANY, LAST, AT(profile) },
	{ "--pane", take_panes, PLANS, LIST },
	{ "-e", take_columns, PLANS, LIST, 0, false },
	{ "-M", take_columns, PLANS, LIST, 0, true },
	{ "--filter", take_filter, COUNTS, LIST },
	{ "--sort", take_text, PLANS, LAST, AT(sort) },
	{ "--group-by", take_group_by, ON(MONITOR) | ON(DIFF), LAST },
	{ "--cmdline", take_flag, ON(MONITOR), FLAG, AT(output.cmdline) },

	{ "-F", take_count, PLANS, LAST, AT(frequency_hz), INT_MAX },
	{ "-c", take_count, PLANS, LAST, AT(period), INT64_MAX },
	{ "-g", take_flag, PLANS, FLAG, AT(stacks) },
	{ "--off-cpu", take_flag, PLANS, FLAG, AT(off_cpu) },

	{ "-d", take_interval, ON(MONITOR), LAST, AT(interval_ns), NS_PER_S },
	{ "-I", take_interval, ON(MONITOR), LAST, AT(interval_ns), NS_PER_MS },
	{ "-n", take_count, ON(MONITOR), LAST, AT(count), INT64_MAX },

	{ "-b", take_flag, ANY, FLAG, AT(batch) },
	{ "--batch", take_flag, ANY, FLAG, AT(batch) },
	{ "--format", take_format, ANY, LIST },
	{ "-j", take_format, ANY, FLAG },
	{ "-x", take_format, SHOWS, LAST },
	{ "-o", take_text, SHOWS | ON(IMPORT_PERF) | ON(IMPORT_PAPI), SINGLE, AT(output.path) },
	{ "--top", take_count, SHOWS, LAST, AT(output.top), INT_MAX },
	{ "--raw", take_flag, ON(MONITOR), FLAG, AT(output.raw) },
	{ "--total", take_flag, SHOWS, FLAG, AT(total) },
	{ "--samples", take_flag, ON(MONITOR) | ON(EXPLAIN), FLAG, AT(samples) },

	{ "--record", take_text, ON(MONITOR), SINGLE, AT(record) },
	{ "--keep", take_text, ON(MONITOR), SINGLE, AT(keep) },
	{ "--replay", take_text, ON(MONITOR) | ON(EXPLAIN), SINGLE, AT(replay) },
	{ "--from", take_text, ON(MONITOR) | ON(DIFF), SINGLE, AT(from) },
	{ "--to", take_text, ON(MONITOR) | ON(DIFF), SINGLE, AT(to) },

	{ "-r", take_count, ON(REPEAT), LAST, AT(runs), MAX_RUNS },
	{ "--bench", take_item, ON(REPEAT), LIST, AT(benches) },
	{ "--warmup", take_count, ON(REPEAT), LAST, AT(warmup_runs), MAX_RUNS },
	{ "--diff", take_action, ANY, LIST, AT(diff[0]), ACTION_DIFF },
	{ "--fail-if", take_item, SHOWS, LIST, AT(gates) },

	{ "--list", take_action, ANY, LIST, AT(subject), ACTION_LIST },
	{ "--explain", take_action, ANY, FLAG, 0, ACTION_EXPLAIN },
	{ "--doctor", take_action, ANY, FLAG, 0, ACTION_DOCTOR },
	{ "--selftest", take_action, ANY, FLAG, 0, ACTION_SELFTEST },
	{ "--check", take_action, ANY, LIST, AT(subject), ACTION_CHECK },
	{ "--import-papi", take_action, ANY, LIST, AT(subject), ACTION_IMPORT_PAPI },
	{ "--import-perf", take_action, ANY, LIST, AT(subject), ACTION_IMPORT_PERF },
	{ "--cpu", take_text, ANY, SINGLE, AT(cpu) },
	{ "-h", take_action, ANY, FLAG, 0, ACTION_HELP },
	{ "--help", take_action, ANY, FLAG, 0, ACTION_HELP },
	{ "-V", take_action, ANY, FLAG, 0, ACTION_VERSION },
	{ "--version", take_action, ANY, FLAG, 0, ACTION_VERSION },

	{ "-v", take_flag, ANY, FLAG, AT(verbose) },
	{ "--sysfs", take_root, ANY, SINGLE, 0, FS_SYS },
	{ "--procfs", take_root, ANY, SINGLE, 0, FS_PROC },
};

struct getopt_tables {
	char letters[2 * ARRAY_SIZE(specs) + 3];
	struct option words[ARRAY_SIZE(specs) + 1];
};

static void make_getopt_tables(struct getopt_tables *tables)
{
	/* The dash hands over other words in their place, so that only `--` starts a command. */
	char *letter = stpcpy(tables->letters, "-:");
	struct option *word = tables->words;

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		bool valued = specs[i].form != FLAG;

		if (specs[i].name[1] == '-') {
			*word++ = (struct option){ specs[i].name + 2, valued, NULL,
						   FIRST_LONG_CODE + (int)i };
			continue;
		}
		*letter++ = specs[i].name[1];
		if (valued)
			*letter++ = ':';
	}
}

static size_t index_of_code(int code)
{
	size_t index = code >= FIRST_LONG_CODE ? code - FIRST_LONG_CODE : 0;

	while (code < FIRST_LONG_CODE && specs[index].name[1] != code)
		index++;
	return index;
}

static int refuse(int code, const char *word, struct error *err)
{
	struct nearest nearest = { .typo = word };

	if (code == ':')
		return error_set(err, EINVAL, "%s needs an argument", word);
	if (optopt && optopt < FIRST_LONG_CODE && !text_starts_with(word, "--"))
		return error_set(err, EINVAL, "unknown option -%c; see --help", optopt);
	if (optopt)
		return error_set(err, EINVAL, "%s: that option takes no argument", word);
	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		if (specs[i].name[1] == '-')
			nearest_offer(&nearest, specs[i].name);
	return error_set(err, EINVAL, "unknown option %s%s", word,
			 nearest.count ? nearest_hint(&nearest) : "; see --help");
}

static int take_word(struct options *options, const char *word, struct error *err)
{
	const char **place = options->action == ACTION_LIST   ? &options->search
			     : options->action == ACTION_DIFF ? &options->diff[1]
							      : NULL;

	if (!place || *place)
		return error_set(err, EINVAL, "unexpected '%s'; a command goes after --", word);
	*place = word;
	return 0;
}

static void warn(struct options *options, const char *text)
{
	*ARRAY_PUSH(options->warnings.items, options->warnings.count) = text;
}

/* `given` has each option's last argument, or "" for a flag. */
static int take(struct options *options, size_t index, const char **given, struct error *err)
{
	const struct option_spec *spec = &specs[index];
	const char *argument = spec->form == FLAG ? NULL : optarg;

	for (size_t i = 0; spec->form >= SINGLE && i < ARRAY_SIZE(specs); i++) {
		bool same = i == index ||
			    (spec->take == take_interval && specs[i].take == take_interval);

		if (!same || !given[i] || (i == index && strcmp(given[i], argument) == 0))
			continue;
		if (spec->form == SINGLE)
			return error_set(err, EINVAL, "%s takes one value, but got '%s' and '%s'",
					 spec->name, given[i], argument);
		warn(options, text_internf("%s %s replaces %s %s", spec->name, argument,
					   specs[i].name, given[i]));
	}
	given[index] = argument ? argument : "";
	return spec->take(&(struct parser){ options, spec, argument, err });
}

int options_parse(int argc, char **argv, struct options *options, struct error *err)
{
	const char *given[ARRAY_SIZE(specs)] = { 0 };
	struct getopt_tables tables = { 0 };
	int code, result = 0;

	*options = (struct options){ .interval_ns = NS_PER_S };
	make_getopt_tables(&tables);
	while (!result &&
	       (code = getopt_long(argc, argv, tables.letters, tables.words, NULL)) != -1) {
		const struct option_spec *spec;

		if (code == '?' || code == ':')
			return refuse(code, argv[optind - 1], err);
		if (code == 1) {
			result = take_word(options, optarg, err);
			continue;
		}
		spec = &specs[index_of_code(code)];
		if (spec->take == take_action &&
		    (spec->value == ACTION_HELP || spec->value == ACTION_VERSION)) {
			options->action = (enum action)spec->value;
			return 0;
		}
		result = take(options, (size_t)(spec - specs), given, err);
	}
	if (!result && optind < argc)
		options->command = &argv[optind];
	else if (!result && argc > 1 && strcmp(argv[argc - 1], "--") == 0)
		return error_set(err, EINVAL, "no command follows --");
	result = result ? result : options_apply_rules(options, err);
	if (options->action == ACTION_REPEAT && !options->view && !options->column_count)
		*ARRAY_PUSH(options->columns, options->column_count) = (struct column_option){
			false,
			"duration_time,task-clock,page-faults,context-switches,cycles,instructions"
		};
	for (size_t i = 0; !result && i < ARRAY_SIZE(specs); i++)
		if (given[i] && (!(specs[i].actions & 1U << options->action) ||
				 options_ignore(options, specs[i].name)))
			warn(options, text_internf("%s has no effect here", specs[i].name));
	return result;
}

void options_free(struct options *options)
{
	for (size_t i = 0; i < options->scope.name_count; i++)
		free(options->scope.names[i]);
	free(options->scope.names);
	free(options->scope.pids);
	free(options->scope.tids);
	free(options->columns);
	free(options->benches.items);
	free(options->gates.items);
	free(options->warnings.items);
}
