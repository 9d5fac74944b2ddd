/*
 * zombies COUNT PAGES: leaves that many children unreaped, and then starts one more that takes that
 * many page faults. With SIGCHLD ignored, it is the quickest way to run many tasks.
 */
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "pages.h"

static int leave(void *unused)
{
	(void)unused;
	return 0;
}

int main(int argc, char **argv)
{
	static _Alignas(16) char stack[1 << 16];
	pid_t last;

	if (argc != 3)
		return 2;
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		if (clone(leave, stack + sizeof(stack),
			  CLONE_VM | CLONE_VFORK | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | SIGCHLD,
			  NULL) < 0)
			return 1;
	last = fork();
	if (!last)
		pages_touch(strtol(argv[2], NULL, 10));
	else
		waitpid(last, NULL, 0);
	return last < 0;
}
