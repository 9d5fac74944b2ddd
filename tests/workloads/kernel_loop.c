/* kernel_loop MEBIBYTES: stays in the kernel, which makes that much random data for it. */
#include <stdlib.h>
#include <sys/random.h>

int main(int argc, char **argv)
{
	static char buffer[1 << 20];

	if (argc != 2)
		return 2;
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		if (getrandom(buffer, sizeof(buffer), GRND_INSECURE) != sizeof(buffer))
			return 1;
	return 0;
}
