#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/app.h"
#include "app/feed.h"
#include "app/help.h"
#include "app/signals.h"
#include "base/spool.h"
#include "base/text.h"
#include "sys/bpf_log.h"

static void die_of(int number)
{
	spool_drain(spool_of_stderr());
	signals_die_of(number);
}

/* As a shell would say it, had the command been its own child. */
static void report_signal(const char *name, int number)
{
	if (number == SIGINT && signals_last() == SIGINT)
		die_of(SIGINT);
	if (number && number != SIGINT && number != SIGPIPE && number != signals_last())
		app_warn(text_internf("%s was ended by signal %d (%s)", name, number,
				      strsignal(number)));
}

static int monitor(const struct options *options)
{
	struct app app = { .options = options };
	struct error err = { 0 }, close_err;
	int status = EXIT_FAILURE, result, closed, exit_signal;
	struct feed *feed;

	result = options->replay ? replay_open(&app, options, &feed, &status, &err)
				 : live_open(&app, options, &feed, &status, &err);
	if (result) {
		app_close(&app);
		return app_fail(&err, status);
	}
	result = (options->batch ? batch_run : screen_run)(&app, feed, &err);
	status = feed->exit_status;
	exit_signal = feed->exit_signal;
	closed = feed->ops->close(feed, &close_err);
	app_close(&app);
	if (result)
		return app_fail(&err, status ? status : EXIT_FAILURE);
	if (closed && closed != -ECANCELED)
		app_warn(close_err.text);
	if (options->command)
		report_signal(options->command[0], exit_signal);
	return closed && !status ? EXIT_FAILURE : status;
}

static int run(const struct options *options)
{
	int status;

	signals_catch();
	status = options->action == ACTION_REPEAT ? repeat_run(options)
		 : options->action == ACTION_DIFF ? diff_run(options)
						  : monitor(options);
	/* The signal came before the run could begin, or between repeated runs. */
	if (signals_ending() && status == EXIT_BAD_INPUT)
		die_of(signals_ending());
	if (options->action == ACTION_REPEAT && status == 128 + SIGINT)
		die_of(SIGINT);
	return status;
}

static int inspect(const struct options *options, int (*action)(struct app *app))
{
	struct app app;
	int status;

	app_open(&app, options, NULL);
	status = action(&app);
	app_close(&app);
	return status;
}

static int act(const struct options *options)
{
	for (size_t i = 0; i < options->warnings.count; i++)
		app_warn(options->warnings.items[i]);
	if (options->verbose)
		bpf_log_enable();
	switch (options->action) {
	case ACTION_HELP:
		fputs(help_text, stdout);
		return EXIT_SUCCESS;
	case ACTION_VERSION:
		puts("pmtop " PMTOP_VERSION);
		return EXIT_SUCCESS;
	case ACTION_IMPORT_PAPI:
	case ACTION_IMPORT_PERF:
		return inspect(options, import_run);
	case ACTION_SELFTEST:
		return inspect(options, selftest_run);
	case ACTION_LIST:
		return inspect(options, list_run);
	case ACTION_EXPLAIN:
		return inspect(options, explain_run);
	case ACTION_DOCTOR:
		return inspect(options, doctor_run);
	case ACTION_CHECK:
		return inspect(options, check_run);
	default:
		return run(options);
	}
}

/* Otherwise a counter or a recording could become standard output. Using one of these fails. */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		/* cppcheck-suppress leakReturnValNotUsed */
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) != fd)
			exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct options options;
	struct error err;
	int status;

	fill_closed_streams();
	/* Only characters follow the locale: numbers read and print the same everywhere. */
	setlocale(LC_CTYPE, "");
	status = options_parse(argc, argv, &options, &err) ? app_fail(&err, EXIT_BAD_INPUT)
							   : act(&options);
	options_free(&options);
	if (!status && (fflush(stdout) || ferror(stdout)) && errno != EPIPE) {
		error_from_errno(&err, "cannot write standard output");
		status = app_fail(&err, EXIT_FAILURE);
	}
	spool_drain(spool_of_stderr());
	return status;
}
