/* Keeps the files of the scripted /sys and /proc in step with virtual time. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "sim/sim.h"

#define TICK_NS 1e7

static FILE *create(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Makes the folders on the way, too. */
static FILE *create(const char *format, ...)
{
	char path[4096];
	va_list args;
	FILE *file;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	file = fopen(path, "we");
	if (!file)
		abort();
	return file;
}

void sim_publish_online(void)
{
	FILE *file = create("%s/devices/system/cpu/online", sim.sysfs);
	char *list = cpuset_format(&sim.online);

	fprintf(file, "%s\n", list);
	fclose(file);
	free(list);
}

static void publish_cpu_times(void)
{
	FILE *file = create("%s/stat", sim.procfs);
	double ticks = (double)sim.now_ns / TICK_NS;

	fputs("cpu  0 0 0 0 0 0 0 0 0 0\n", file);
	cpuset_for_each(cpu, &sim.online) {
		double busy = sim.cpus[cpu].share < 1 ? sim.cpus[cpu].share : 1;

		fprintf(file, "cpu%d %.0f 0 0 %.0f 0 0 0 0 0 0\n", cpu, ticks * busy,
			ticks * (1 - busy));
	}
	fclose(file);
}

/* Each listed task is a process of one thread, so its folder and its thread's are alike. */
static void publish_task(const struct sim_stint *task, const char *folder)
{
	double cpu_ns = (double)sim.now_ns * sim.threads[task->pid].share;
	FILE *file = create("%s/stat", folder);

	fprintf(file, "%d (%s) R 1 0 0 0 0 0 0 0 0 0 %.0f 0 0 0 20 0 1 0 1", task->pid, task->comm,
		cpu_ns / TICK_NS);
	for (int field = 23; field <= 52; field++)
		fprintf(file, " %d", field == 39 ? task->cpu : 0);
	fclose(file);
	file = create("%s/schedstat", folder);
	fprintf(file, "%.0f 0 1\n", cpu_ns);
	fclose(file);
	file = create("%s/status", folder);
	fprintf(file, "Name:\t%s\nTgid:\t%d\nUid:\t0\t0\t0\t0\n", task->comm, task->pid);
	fclose(file);
}

void sim_publish_proc(void)
{
	if (!sim.procfs)
		return;
	publish_cpu_times();
	for (const struct sim_stint *task = sim.stints; task < sim.stints + sim.stint_count;
	     task++) {
		char *process, *thread;

		if (!task->listed)
			continue;
		process = xasprintf("%s/%d", sim.procfs, task->pid);
		thread = xasprintf("%s/task/%d", process, task->pid);
		publish_task(task, process);
		publish_task(task, thread);
		free(process);
		free(thread);
	}
}
