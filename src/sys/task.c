#include "sys/task.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/pid_namespace.h"

#define CMDLINE_MAX_BYTES 1024
#define PF_FORKNOEXEC 0x40

/* Numbered as in proc(5). */
enum stat_field {
	STAT_FIRST_NUMBER = 4,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_USER_TICKS = 14,
	STAT_SYSTEM_TICKS = 15,
	STAT_CHILD_USER_TICKS = 16,
	STAT_CHILD_SYSTEM_TICKS = 17,
	STAT_THREADS = 20,
	STAT_START_TICKS = 22,
	STAT_RSS_PAGES = 24,
	STAT_LAST_CPU = 39,
};

static struct task_usage make_usage(uint64_t cpu_ns, uint64_t minor, uint64_t major,
				    uint64_t switches)
{
	return (struct task_usage){ {
		[TASK_CPU_NS] = cpu_ns,
		[TASK_FAULTS] = minor + major,
		[TASK_MINOR_FAULTS] = minor,
		[TASK_MAJOR_FAULTS] = major,
		[TASK_SWITCHES] = switches,
	} };
}

int task_read_stat(int pid, int tid, struct task_stat *stat)
{
	uint64_t fields[STAT_LAST_CPU + 1] = { 0 },
					tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	char text[1024], *open, *close;
	ssize_t length = tid ? fs_read(FS_PROC, text, sizeof(text), "%d/task/%d/stat", pid, tid)
			     : fs_read(FS_PROC, text, sizeof(text), "%d/stat", pid);

	if (length < 0)
		return (int)length;
	/* The name may hold anything, parentheses included. */
	open = strchr(text, '(');
	close = strrchr(text, ')');
	if (!open || !close || close < open || strlen(close) < 3)
		return -EINVAL;
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(close - open - 1), open + 1);
	stat->state = close[2];
	stat->dead = close[2] == 'Z' || close[2] == 'X';
	stat->running = close[2] == 'R';
	close += 3;
	for (int field = STAT_FIRST_NUMBER; field <= STAT_LAST_CPU; field++)
		fields[field] = strtoull(close, &close, 10);
	stat->parent = (int)fields[STAT_PARENT];
	stat->before_exec = fields[STAT_FLAGS] & PF_FORKNOEXEC;
	stat->start_ticks = fields[STAT_START_TICKS];
	stat->thread_count = (int)fields[STAT_THREADS];
	stat->last_cpu = (int)fields[STAT_LAST_CPU];
	stat->rss_bytes = fields[STAT_RSS_PAGES] * (uint64_t)sysconf(_SC_PAGESIZE);
	stat->own = make_usage((fields[STAT_USER_TICKS] + fields[STAT_SYSTEM_TICKS]) * tick_ns,
			       fields[STAT_MINOR_FAULTS], fields[STAT_MAJOR_FAULTS], 0);
	stat->children = make_usage(
		(fields[STAT_CHILD_USER_TICKS] + fields[STAT_CHILD_SYSTEM_TICKS]) * tick_ns,
		fields[STAT_MINOR_FAULTS + 1], fields[STAT_MAJOR_FAULTS + 1], 0);
	return 0;
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

int task_read_status(int tid, struct task_status *status)
{
	char *text = fs_read_all(FS_PROC, "%d/status", tid);
	const char *ids;

	if (!text)
		return -errno;
	status->pid = (int)number_after(text, "\nTgid:");
	status->uid = (uid_t)number_after(text, "\nUid:");
	status->switches = number_after(text, "\nvoluntary_ctxt_switches:") +
			   number_after(text, "\nnonvoluntary_ctxt_switches:");
	ids = strstr(text, "\nNSpid:\t");
	if (ids)
		ids += strlen("\nNSpid:\t");
	status->nested = ids && ids[strcspn(ids, "\t\n")] == '\t';
	free(text);
	return 0;
}

int task_read_thread_ns(int pid, int tid, uint64_t *cpu_ns)
{
	char text[96];
	ssize_t length = fs_read(FS_PROC, text, sizeof(text), "%d/task/%d/schedstat", pid, tid);

	if (length < 0)
		return (int)length;
	*cpu_ns = strtoull(text, NULL, 10);
	/* Some kernels have the file and keep nothing in it. */
	return strcmp(text, "0 0 0") == 0 ? -ENOTSUP : 0;
}

int task_read_process_ns(int pid, uint64_t *cpu_ns)
{
	struct timespec time;
	clockid_t clock;

	/* Another /proc has the ids of another namespace. */
	if (!fs_root_is_default(FS_PROC) || pid_namespace_is_foreign())
		return -ENOTSUP;
	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return -ESRCH;
	*cpu_ns = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
	return 0;
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * 1000;
}

bool task_read_final_usage(int pid, struct task_usage *usage)
{
	struct rusage used = { 0 };
	siginfo_t info = { 0 };

	/* The C library's waitid() hides the last argument. */
	if (syscall(SYS_waitid, P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT, &used) ||
	    !info.si_pid)
		return false;
	*usage = make_usage(timeval_ns(used.ru_utime) + timeval_ns(used.ru_stime),
			    (uint64_t)used.ru_minflt, (uint64_t)used.ru_majflt,
			    (uint64_t)(used.ru_nvcsw + used.ru_nivcsw));
	return true;
}

char *task_read_cmdline(int pid)
{
	char text[CMDLINE_MAX_BYTES];
	ssize_t length = fs_read(FS_PROC, text, sizeof(text), "%d/cmdline", pid);

	for (ssize_t i = 0; i < length; i++)
		if (!text[i])
			text[i] = ' ';
	return length > 0 ? xstrdup(text_trim(text)) : NULL;
}

char *task_read_cgroup(int tid)
{
	char *text = fs_read_all(FS_PROC, "%d/cgroup", tid), *path = NULL;
	const char *line = text;

	while (line && !text_starts_with(line, "0::")) {
		line = strchr(line, '\n');
		line = line ? line + 1 : NULL;
	}
	if (line)
		path = xstrndup(line + 3, strcspn(line + 3, "\n"));
	free(text);
	return path;
}

size_t task_count_threads(void)
{
	char text[128];

	fs_read(FS_PROC, text, sizeof(text), "loadavg");
	return (size_t)number_after(text, "/");
}
