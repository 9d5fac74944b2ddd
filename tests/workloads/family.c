/*
 * family SEED [CGROUP_FOLDER...]: a random tree of processes that take page faults, fork, exec,
 * start threads, move between the cgroups and exit. It waits for a line on standard input, and ends
 * by printing the page faults that the kernel has accounted to all of them.
 */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pages.h"

static unsigned seed;

static void *touch(void *unused)
{
	pages_touch(4000 + rand_r(&seed) % 4000);
	return unused;
}

static void join(const char *folder)
{
	char path[4096];
	FILE *procs;

	snprintf(path, sizeof(path), "%s/cgroup.procs", folder);
	procs = fopen(path, "w");
	if (!procs || fputs("0", procs) < 0 || fclose(procs))
		exit(EXIT_FAILURE);
}

static void become(char **argv, long depth)
{
	char word[32];

	snprintf(word, sizeof(word), "%d:%ld", rand_r(&seed), depth);
	argv[1] = word;
	execv("/proc/self/exe", argv);
	exit(EXIT_FAILURE);
}

static long own_faults(int whose)
{
	struct rusage usage;

	getrusage(whose, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

int main(int argc, char **argv)
{
	char *rest;
	long depth, before;
	pthread_t thread;

	seed = (unsigned)strtoul(argv[1], &rest, 10);
	depth = *rest ? strtol(rest + 1, NULL, 10) : 0;
	if (!*rest && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
		return 1;
	before = own_faults(RUSAGE_SELF);
	touch(NULL);
	for (int step = 0; step < 8 - 2 * depth; step++) {
		int choice = rand_r(&seed) % 6;

		if (choice == 0) {
			usleep(rand_r(&seed) % 30000);
		} else if (choice == 1 && argc > 2) {
			join(argv[2 + rand_r(&seed) % (argc - 2)]);
		} else if (choice == 2) {
			pthread_create(&thread, NULL, touch, NULL);
			pthread_join(thread, NULL);
		} else if (choice > 2 && fork() == 0) {
			if (choice > 3)
				become(argv, depth + 2);
			touch(NULL);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		;
	if (!*rest &&
	    printf("%ld\n", own_faults(RUSAGE_SELF) - before + own_faults(RUSAGE_CHILDREN)) > 0 &&
	    !fflush(stdout))
		getchar();
	return 0;
}
