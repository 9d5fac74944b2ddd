#ifndef PMTOP_TESTS_SCENE_H
#define PMTOP_TESTS_SCENE_H

#include "model/setup.h"
#include "model/snapshot.h"

#define SCENE_INTERVALS 12

/* An invented server, for tests of the screen. scene.c tells what happens on it. */
struct scene {
	int cpu_count; /* at least 4 */
	int gpu_count;
	int worker_count; /* further tasks that run in every interval */
};

/* Its view has a pane for each of `kinds`, a list such as "cpu,task". */
struct setup *scene_setup(const struct scene *scene, const char *kinds);

struct snapshot *scene_snapshot(const struct scene *scene, const struct setup *setup, int interval);

#endif
