#include "app/recorder.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"

int recorder_open(struct recorder *recorder, const struct options *options, struct error *err)
{
	const char *path = options->record;
	struct record_keep keep = { 0 };
	struct stat status;
	int result = options->keep ? record_keep_parse(options->keep, &keep, err) : 0;

	recorder->to_folder = options->keep || text_ends_with(path, "/") ||
			      (!stat(path, &status) && S_ISDIR(status.st_mode));
	if (!result)
		result = recorder->to_folder
				 ? record_writer_open_folder(path, &keep, &recorder->writer, err)
				 : record_writer_open(path, &recorder->writer, err);
	if (!result && !options->output.cmdline)
		record_writer_hide_cmdlines(recorder->writer);
	return result;
}

void recorder_add(struct recorder *recorder, struct feed *feed, const struct setup *setup,
		  const struct record_run *run, const struct snapshot *snapshot)
{
	struct error err;
	int result = 0;

	if (!recorder->writer)
		return;
	if (recorder->setup != setup) {
		record_writer_set_run(recorder->writer, run);
		result = record_write_setup(recorder->writer, recorder->setup = setup, &err);
	}
	result = result ? result : record_write_snapshot(recorder->writer, snapshot, &err);
	if (recorder->to_folder) {
		if (recorder->skipping != (result != 0))
			error_format(&feed->warning, "%s%s", result ? err.text : "recording again",
				     result ? "; trying again at each interval" : "");
		recorder->skipping = result != 0;
	} else if (result) {
		if ((recorder->failed = result != -EPIPE))
			feed->warning = err;
		record_writer_close(recorder->writer, NULL);
		recorder->writer = NULL;
		feed->recording = false;
	}
}

int recorder_close(struct recorder *recorder, struct error *err)
{
	int result = record_writer_close(recorder->writer, err);

	return result ? result : recorder->failed || recorder->skipping ? -ECANCELED : 0;
}
