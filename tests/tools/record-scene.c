/* usage: record-scene FILE PANES CPUS GPUS WORKERS. Writes the scene as a recording. */

#include <stdio.h>
#include <stdlib.h>

#include "record/writer.h"
#include "unit/scene.h"

static int write_scene(struct record_writer *writer, const struct scene *scene, const char *kinds,
		       struct error *err)
{
	struct setup *setup = scene_setup(scene, kinds);
	int result = record_write_setup(writer, setup, err);

	for (int i = 0; !result && i < SCENE_INTERVALS; i++) {
		struct snapshot *snapshot = scene_snapshot(scene, setup, i);

		result = record_write_snapshot(writer, snapshot, err);
		snapshot_free(snapshot);
	}
	setup_free(setup);
	return result;
}

int main(int argc, char **argv)
{
	struct error err = { "usage: record-scene FILE PANES CPUS GPUS WORKERS" };
	struct record_writer *writer;

	if (argc == 6 && !record_writer_open(argv[1], &writer, &err)) {
		struct scene scene = { atoi(argv[3]), atoi(argv[4]), atoi(argv[5]) };

		if (!write_scene(writer, &scene, argv[2], &err) &&
		    !record_writer_close(writer, &err))
			return 0;
	}
	fprintf(stderr, "%s\n", err.text);
	return 1;
}
