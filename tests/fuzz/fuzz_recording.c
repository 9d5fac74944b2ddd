/*
 * An input that begins like a recording is read as one. Checksums stop nearly every mutation of
 * that, so any other input is taken for bare contents: a setup's length in two bytes, the setup,
 * and a snapshot. Whatever decodes goes on through every output.
 */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "model/total.h"
#include "output/output.h"
#include "record/codec.h"
#include "record/layout.h"
#include "record/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_everywhere(const struct frame *frame)
{
	static const char *const formats[] = { "text", "csv", "json", "prometheus" };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct output_options options = { formats[i], .path = "/dev/null", .raw = true,
						  .task_series = true };
		struct output *output;

		if (output_open(&options, &output, NULL) || output_write(output, frame, NULL) ||
		    output_close(output, NULL))
			abort();
	}
}

static void show(struct setup setup, const struct snapshot *snapshot, bool threads)
{
	struct pane_request requests[PANE_KIND_COUNT];
	struct frame *frame, *sum;
	struct total *total;
	size_t count;

	if (query_build(setup.profile, setup.view, NULL, &setup.query, NULL))
		return;
	count = frame_requests_of_view(&setup, &(struct focus){ .threads = threads }, requests);
	if (count && count < PANE_KIND_COUNT)
		requests[count++] = (struct pane_request){ requests[0].columns, PANE_SAMPLE };
	frame = frame_derive(&setup, snapshot, requests, count);
	write_everywhere(frame);
	total = total_new(&setup, requests, count);
	total_add(total, snapshot);
	sum = total_frame(total);
	write_everywhere(sum);
	frame_free(sum);
	total_free(total);
	frame_free(frame);
	query_free(setup.query);
}

static void read_to_end(struct record_reader *reader)
{
	struct snapshot *snapshot;
	int event;

	while ((event = record_reader_next(reader, &snapshot, NULL)) >= 0 && event != RECORD_END) {
		if (event != RECORD_SNAPSHOT)
			continue;
		show(*record_reader_setup(reader), snapshot, record_reader_run(reader)->threads);
		snapshot_free(snapshot);
	}
}

static void read_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("recording", 0);
	struct record_reader *reader;

	if (fd < 0 || file_write_all(fd, data, size) || lseek(fd, 0, SEEK_SET))
		abort();
	reader = record_reader_new(fd);
	read_to_end(reader);
	record_reader_seek(reader, size % 4);
	read_to_end(reader);
	record_reader_free(reader);
	close(fd);
}

static void read_contents(const uint8_t *data, size_t size)
{
	size_t split = 2 + (data[0] | (size_t)data[1] << 8);
	struct snapshot *snapshot;
	struct record_run run;
	struct setup *setup;

	if (split > size ||
	    codec_get_setup((struct wire_span){ data + 2, split - 2 }, &setup, &run, NULL))
		return;
	if (!codec_get_snapshot((struct wire_span){ data + split, size - split },
				setup->plan->counter_count, &snapshot, NULL)) {
		show(*setup, snapshot, run.threads);
		snapshot_free(snapshot);
	}
	setup_free(setup);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2 || memcmp(data, RECORD_MAGIC, 2) == 0)
		read_file(data, size);
	else
		read_contents(data, size);
	return 0;
}
