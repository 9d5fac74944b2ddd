/*
 * kernel_loop MEBIBYTES: stays in the kernel, which makes that much random data for it. Prints its
 * CPU time in nanoseconds, which in a guest is the number of its instructions.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

int main(int argc, char **argv)
{
	static char buffer[1 << 16];
	struct timespec used;

	if (argc != 2)
		return 2;
	for (long left = 16 * strtol(argv[1], NULL, 10); left > 0; left--)
		if (getrandom(buffer, sizeof(buffer), GRND_INSECURE) != sizeof(buffer))
			return 1;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	printf("%lld\n", used.tv_sec * 1000000000LL + used.tv_nsec);
	return 0;
}
