/*
 * churn COUNT LEAST_US MOST_US: runs that many processes named "brief", one after another, each
 * for a time in that range. Prints the CPU time that the kernel charged them, in ns, to stderr.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

int main(int argc, char **argv)
{
	struct rusage used;

	if (argc != 4)
		return 2;
	long least_us = strtol(argv[2], NULL, 10), most_us = strtol(argv[3], NULL, 10);

	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		long us = least_us + left * 7919 % (most_us - least_us + 1);
		pid_t child = fork();

		if (child == 0) {
			prctl(PR_SET_NAME, "brief");
			while (spin_thread_ms() * 1000 < (double)us)
				;
			_exit(0);
		}
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			return 1;
	}
	getrusage(RUSAGE_CHILDREN, &used);
	fprintf(stderr, "%ld000\n",
		(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000 + used.ru_utime.tv_usec +
			used.ru_stime.tv_usec);
	return 0;
}
