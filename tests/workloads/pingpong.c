/* pingpong ROUNDS: two processes pass a byte back and forth through pipes. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int ping[2], pong[2];
	char byte = 0;

	if (argc != 2 || pipe(ping) != 0 || pipe(pong) != 0)
		return 2;
	pid_t child = fork();

	if (child < 0)
		return 1;
	if (child == 0) {
		close(ping[1]);
		while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
			;
		return 0;
	}
	close(pong[1]);
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		if (write(ping[1], &byte, 1) != 1 || read(pong[0], &byte, 1) != 1)
			return 1;
	close(ping[1]);
	return wait(NULL) != child;
}
