/* typist KEYS COMMAND...: runs the command on a terminal, and presses a key every 0.2 s. */
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int terminal, status = 0;
	pid_t command = argc < 3 ? -1 : forkpty(&terminal, NULL, NULL, &(struct winsize){ 24, 80 });
	char shown[4096];

	if (command <= 0)
		return command < 0 ? 2 : execvp(argv[2], argv + 2);
	if (!fork()) {
		while (read(terminal, shown, sizeof(shown)) > 0)
			continue;
		return 0;
	}
	for (const char *key = argv[1]; *key; key++)
		if (usleep(200000) || write(terminal, key, 1) != 1)
			return 1;
	return waitpid(command, &status, 0) < 0 || status;
}
