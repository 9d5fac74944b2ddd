/* --import-papi and --import-perf. A file of -o is written only once there is a whole profile. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/app.h"
#include "base/file.h"
#include "base/text.h"

static int write_result(const char *path, const char *text, size_t size, struct error *err)
{
	struct file_place place;
	int fd, result;

	if (!path || text_equal(path, "-")) {
		result = file_write_all(STDOUT_FILENO, text, size);
		return result && result != -EPIPE
			       ? error_set(err, -result, "cannot write standard output: %s",
					   strerror(-result))
			       : 0;
	}
	config_make_folders(path);
	fd = file_place_find(path, &place, err)
		     ?: file_place_open(&place, O_CREAT | O_TRUNC, 0666, err);
	file_place_close(&place);
	if (fd < 0)
		return fd;
	result = file_write_all(fd, text, size);
	if (close(fd) && !result)
		result = -errno;
	return result ? error_set(err, -result, "cannot write %s: %s", path, strerror(-result)) : 0;
}

int import_run(struct app *app)
{
	const struct options *options = app->options;
	int status = EXIT_SUCCESS, result;
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	struct error err;

	if (!out)
		return EXIT_FAILURE;
	if (options->action == ACTION_IMPORT_PAPI)
		result = config_import_papi(options->subject, options->cpu, out, app_warn, &err);
	else
		result = config_import_perf(&app->host, options->subject, options->cpu, out,
					    app_warn, &err);
	fclose(out);
	if (result || write_result(options->output.path, text, size, &err))
		status = app_fail(&err, result ? EXIT_BAD_INPUT : EXIT_FAILURE);
	free(text);
	return status;
}
