/* cpu_time COMMAND...: prints the nanoseconds of CPU time that the command took, exit included. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct rusage usage;
	struct timeval sum;
	pid_t child = argc > 1 ? fork() : -1;
	int status;

	if (child == 0)
		execvp(argv[1], &argv[1]);
	if (child <= 0 || wait4(child, &status, 0, &usage) != child || status)
		return 1;
	timeradd(&usage.ru_utime, &usage.ru_stime, &sum);
	printf("%lld\n", sum.tv_sec * 1000000000LL + sum.tv_usec * 1000LL);
	return 0;
}
