/*
 * places STEP...: spends CPU time in one place after another.
 *
 *   ms N            later steps last N ms; 200 at first
 *   nap N           sleeps for N ms
 *   main            in main_spin()
 *   thread, child   in thread_spin() or child_spin(), of a new task
 *   open FILE       loads a library; `close` unloads it
 *   call NAME       in that function of the library
 *   vdso            reading the clock
 *   jit NAME        in generated code; with a NAME other than -, it is listed in perf-PID.map
 *   shell COMMAND   runs it, with this process's id in $PLACES_PID
 *   wait            prints a line, and reads one
 *   exec WORD...    becomes another program
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static double step_ms = 200;
static void *library;

NAMED static void main_spin(void)
{
	spin_for_ms(step_ms);
}

NAMED static void *thread_spin(void *unused)
{
	spin_for_ms(step_ms);
	return unused;
}

NAMED static void child_spin(void)
{
	spin_for_ms(step_ms);
	_exit(0);
}

static void read_clock(void)
{
	double end = spin_thread_ms() + step_ms;
	struct timespec time;

	while (spin_thread_ms() < end)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &time);
}

/* Refers to nothing outside itself, so a copy of it runs anywhere. */
NAMED __attribute__((aligned(256))) static void template(void)
{
	instructions_execute(1000000);
}

static int run_generated(const char *name)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double end = spin_thread_ms() + step_ms;
	char path[64];
	FILE *map;

	if (code == MAP_FAILED)
		return 1;
	memcpy(code, (const void *)template, 256);
	__builtin___clear_cache(code, code + 256);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	if (strcmp(name, "-") != 0 && (map = fopen(path, "a"))) {
		fprintf(map, "%lx 100 %s\n", (unsigned long)code, name);
		fclose(map);
	}
	while (spin_thread_ms() < end)
		((void (*)(void))code)();
	return 0;
}

static int call(const char *name)
{
	void (*function)(double) = (void (*)(double))dlsym(library, name);

	if (function)
		function(step_ms);
	return !function;
}

static int step_with(const char *step, const char *argument)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", getpid());
	if (strcmp(step, "ms") == 0)
		return (step_ms = strtod(argument, NULL)) <= 0;
	if (strcmp(step, "nap") == 0)
		return usleep((useconds_t)(1000 * strtod(argument, NULL)));
	if (strcmp(step, "open") == 0)
		return !(library = dlopen(argument, RTLD_NOW));
	if (strcmp(step, "call") == 0)
		return call(argument);
	if (strcmp(step, "jit") == 0)
		return run_generated(argument);
	return strcmp(step, "shell") != 0 || setenv("PLACES_PID", pid, 1) || system(argument);
}

/* Returns how many words it took, or 0 for a failure. */
static int step(char **words)
{
	pthread_t thread;

	if (strcmp(words[0], "main") == 0)
		main_spin();
	else if (strcmp(words[0], "vdso") == 0)
		read_clock();
	else if (strcmp(words[0], "thread") == 0)
		return !pthread_create(&thread, NULL, thread_spin, NULL) &&
		       !pthread_join(thread, NULL);
	else if (strcmp(words[0], "child") == 0 && fork() == 0)
		child_spin();
	else if (strcmp(words[0], "child") == 0)
		return wait(NULL) > 0;
	else if (strcmp(words[0], "close") == 0)
		return library && dlclose(library) == 0;
	else if (strcmp(words[0], "wait") == 0)
		return write(1, "\n", 1) == 1 && getchar() != EOF;
	else if (words[1] && strcmp(words[0], "exec") == 0)
		return execvp(words[1], words + 1) == 0;
	else
		return words[1] && step_with(words[0], words[1]) == 0 ? 2 : 0;
	return 1;
}

int main(int argc, char **argv)
{
	for (int i = 1, taken; i < argc; i += taken) {
		taken = step(argv + i);
		if (!taken) {
			fprintf(stderr, "places: %s failed\n", argv[i]);
			return 1;
		}
	}
	return 0;
}
