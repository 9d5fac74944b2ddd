#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/app.h"
#include "app/feed.h"
#include "app/help.h"
#include "app/signals.h"

static int monitor(const struct options *options)
{
	struct app app = { .options = options };
	struct error err = { 0 }, close_err;
	int status = EXIT_FAILURE, result, closed;
	struct feed *feed;

	signals_catch();
	result = options->replay ? replay_open(&app, options, &feed, &status, &err)
				 : live_open(&app, options, &feed, &status, &err);
	if (result) {
		app_close(&app);
		return app_fail(&err, status);
	}
	result = (options->batch ? batch_run : screen_run)(&app, feed, &err);
	status = feed->exit_status;
	closed = feed->ops->close(feed, &close_err);
	app_close(&app);
	/* A reader that has seen enough is no failure. */
	if (result && result != -EPIPE)
		return app_fail(&err, status ? status : EXIT_FAILURE);
	if (closed && closed != -EPIPE)
		return app_fail(&close_err, EXIT_FAILURE);
	return status;
}

static int import_papi(const struct options *options)
{
	struct error err;

	if (config_import_papi(options->subject, options->cpu, stdout, app_warn, &err))
		return app_fail(&err, ferror(stdout) ? EXIT_FAILURE : EXIT_BAD_INPUT);
	return EXIT_SUCCESS;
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
	switch (options->action) {
	case ACTION_HELP:
		fputs(help_text, stdout);
		return EXIT_SUCCESS;
	case ACTION_VERSION:
		puts("pmtop " PMTOP_VERSION);
		return EXIT_SUCCESS;
	case ACTION_IMPORT_PAPI:
		return import_papi(options);
	case ACTION_LIST:
		return inspect(options, list_run);
	case ACTION_EXPLAIN:
		return inspect(options, explain_run);
	case ACTION_DOCTOR:
		return inspect(options, doctor_run);
	case ACTION_CHECK:
		return inspect(options, check_run);
	default:
		return monitor(options);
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
		return app_fail(&err, EXIT_FAILURE);
	}
	return status;
}
