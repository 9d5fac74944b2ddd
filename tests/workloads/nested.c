/*
 * nested HOW MS: spins for that long in inner(), which middle() calls for outer().
 *
 *   plain     from main()
 *   thread    from a second thread
 *   signal    from a signal handler that interrupted interrupted()
 *   deep      below 300 frames of descend(), 300 kB in all
 *   smashed   with every return address above middle() overwritten
 */

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

static double duration_ms;
/* Work after each call keeps it from becoming a jump. */
static volatile int calls;

NAMED static void inner(void)
{
	spin_for_ms(duration_ms);
}

NAMED static void middle(void)
{
	inner();
	calls++;
}

NAMED static void *outer(void *unused)
{
	middle();
	calls++;
	return unused;
}

NAMED static void handler(int number)
{
	outer(NULL);
	calls += number;
}

NAMED static void interrupted(void)
{
	calls += raise(SIGUSR1);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
NAMED static void descend(int depth)
{
	volatile char room[1000];

	room[depth] = 1;
	if (depth)
		descend(depth - 1);
	else
		outer(NULL);
	calls += room[depth];
}

NAMED static void smash(void)
{
	volatile unsigned long *frame = __builtin_frame_address(0);

	/* Each saved frame pointer now points at itself, and each return address at the stack. */
	for (int i = 0; i < 32; i++)
		frame[i] = (unsigned long)&frame[i];
	middle();
	_exit(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		return 2;
	duration_ms = strtod(argv[2], NULL);
	signal(SIGUSR1, handler);
	if (strcmp(argv[1], "thread") == 0) {
		pthread_create(&thread, NULL, outer, NULL);
		pthread_join(thread, NULL);
	} else if (strcmp(argv[1], "signal") == 0) {
		interrupted();
	} else if (strcmp(argv[1], "deep") == 0) {
		descend(300);
	} else if (strcmp(argv[1], "smashed") == 0) {
		smash();
	} else {
		outer(NULL);
	}
	return calls < 0;
}
