/*
 * two_loops here|thread|child: five times over, 60 million instructions in long_loop() and 20
 * million in short_loop(), in the main thread, in a new one or in a child.
 */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

NAMED static void long_loop(void)
{
	instructions_execute(60000000);
}

NAMED static void short_loop(void)
{
	instructions_execute(20000000);
}

static void *loop(void *unused)
{
	/* Time for a kernel that cannot inherit sampling to report the new task. */
	usleep(50000);
	for (int i = 0; i < 5; i++) {
		long_loop();
		short_loop();
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2)
		return 2;
	if (strcmp(argv[1], "thread") == 0)
		return pthread_create(&thread, NULL, loop, NULL) || pthread_join(thread, NULL);
	if (strcmp(argv[1], "child") == 0 && fork() != 0)
		return wait(NULL) < 0;
	loop(NULL);
	return 0;
}
