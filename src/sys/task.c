#include "sys/task.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <linux/capability.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/pid_namespace.h"

#define CMDLINE_MAX_BYTES 131072
#define SCHEDSTAT_BYTES 96
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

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
	STAT_STACK_START = 28,
	STAT_LAST_CPU = 39,
	STAT_DISK_WAIT_TICKS = 42,
};

static struct task_usage make_usage(uint64_t user_ns, uint64_t system_ns, uint64_t minor,
				    uint64_t major)
{
	return (struct task_usage){ {
		[TASK_CPU_NS] = user_ns + system_ns,
		[TASK_USER_NS] = user_ns,
		[TASK_SYSTEM_NS] = system_ns,
		[TASK_FAULTS] = minor + major,
		[TASK_MINOR_FAULTS] = minor,
		[TASK_MAJOR_FAULTS] = major,
	} };
}

int task_read_stat(int pid, int tid, struct task_stat *stat)
{
	uint64_t fields[STAT_DISK_WAIT_TICKS + 1] = { 0 },
					       tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	char text[1024], *open, *close;
	ssize_t length = tid ? fs_read(FS_PROC, text, sizeof(text), "%d/task/%d/stat", pid, tid)
			     : fs_read(FS_PROC, text, sizeof(text), "%d/stat", pid);

	/* A saved copy of /proc seldom has the folders of threads. */
	if (length == -ENOENT && tid == pid)
		length = fs_read(FS_PROC, text, sizeof(text), "%d/stat", pid);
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
	for (int field = STAT_FIRST_NUMBER; field <= STAT_DISK_WAIT_TICKS; field++)
		fields[field] = strtoull(close, &close, 10);
	stat->parent = (int)fields[STAT_PARENT];
	stat->before_exec = fields[STAT_FLAGS] & PF_FORKNOEXEC;
	stat->exiting = stat->dead || fields[STAT_FLAGS] & PF_EXITING;
	stat->kernel_thread = fields[STAT_FLAGS] & PF_KTHREAD;
	stat->start_ticks = fields[STAT_START_TICKS];
	stat->stack_start = fields[STAT_STACK_START];
	stat->thread_count = (int)fields[STAT_THREADS];
	stat->last_cpu = (int)fields[STAT_LAST_CPU];
	stat->rss_bytes = fields[STAT_RSS_PAGES] * (uint64_t)sysconf(_SC_PAGESIZE);
	stat->own =
		make_usage(fields[STAT_USER_TICKS] * tick_ns, fields[STAT_SYSTEM_TICKS] * tick_ns,
			   fields[STAT_MINOR_FAULTS], fields[STAT_MAJOR_FAULTS]);
	stat->own.figures[TASK_DISK_WAIT_NS] = fields[STAT_DISK_WAIT_TICKS] * tick_ns;
	stat->children = make_usage(fields[STAT_CHILD_USER_TICKS] * tick_ns,
				    fields[STAT_CHILD_SYSTEM_TICKS] * tick_ns,
				    fields[STAT_MINOR_FAULTS + 1], fields[STAT_MAJOR_FAULTS + 1]);
	return 0;
}

int task_read_status(int tid, struct task_status *status)
{
	char *text = fs_read_all(FS_PROC, "%d/status", tid);
	const char *ids;

	if (!text)
		return -errno;
	status->pid = (int)text_number_after(text, "\nTgid:");
	status->uid = (uid_t)text_number_after(text, "\nUid:");
	status->preemptions = text_number_after(text, "\nnonvoluntary_ctxt_switches:");
	status->switches =
		text_number_after(text, "\nvoluntary_ctxt_switches:") + status->preemptions;
	status->rss_bytes = text_number_after(text, "\nVmRSS:") * 1024;
	status->peak_rss_bytes = text_number_after(text, "\nVmHWM:") * 1024;
	ids = strstr(text, "\nNSpid:\t");
	if (ids)
		ids += strlen("\nNSpid:\t");
	status->nested = ids && ids[strcspn(ids, "\t\n")] == '\t';
	status->innermost_tid = tid;
	for (char *end; ids && isdigit((unsigned char)*ids); ids = end + (*end == '\t'))
		status->innermost_tid = (int)strtol(ids, &end, 10);
	free(text);
	return 0;
}

int task_read_io(int pid, int tid, struct task_usage *usage)
{
	char text[512];
	ssize_t length = tid ? fs_read(FS_PROC, text, sizeof(text), "%d/task/%d/io", pid, tid)
			     : fs_read(FS_PROC, text, sizeof(text), "%d/io", pid);

	usage->figures[TASK_READ_BYTES] = text_number_after(text, "\nread_bytes:");
	usage->figures[TASK_WRITE_BYTES] = text_number_after(text, "\nwrite_bytes:");
	return length < 0 ? (int)length : 0;
}

int task_signal(int pid, uint64_t born_ns, int number)
{
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	char *path = fs_path(FS_PROC, "%d", pid);
	/* A folder of /proc is a pidfd too, and means the process whatever pid namespace it is of.
	 */
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = -ESRCH;
	struct task_stat stat;

	free(path);
	if (fd < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	/* Without BTF, a start time can be from the next tick. */
	if (!task_read_stat(pid, pid, &stat) && born_ns / tick_ns - stat.start_ticks <= 1)
		result = syscall(SYS_pidfd_send_signal, fd, number, NULL, 0) ? -errno : 0;
	close(fd);
	return result;
}

int task_read_rss(int pid, uint64_t *bytes)
{
	char text[128];
	ssize_t length = fs_read(FS_PROC, text, sizeof(text), "%d/statm", pid);

	*bytes = text_number_after(text, " ") * (uint64_t)sysconf(_SC_PAGESIZE);
	return length < 0 ? (int)length : 0;
}

static int parse_schedstat(char *text, struct task_schedstat *schedstat)
{
	char *cursor = text;

	schedstat->cpu_ns = strtoull(cursor, &cursor, 10);
	schedstat->runq_ns = strtoull(cursor, &cursor, 10);
	schedstat->arrivals = strtoull(cursor, NULL, 10);
	/* Some kernels have the file and keep nothing in it. */
	return strcmp(text, "0 0 0") == 0 ? -ENOTSUP : 0;
}

int task_read_schedstat(int pid, int tid, struct task_schedstat *schedstat)
{
	char text[SCHEDSTAT_BYTES];
	ssize_t length = fs_read(FS_PROC, text, sizeof(text), "%d/task/%d/schedstat", pid, tid);

	return length < 0 ? (int)length : parse_schedstat(text, schedstat);
}

int task_read_schedstat_at(int threads_directory, int tid, struct task_schedstat *schedstat)
{
	char text[SCHEDSTAT_BYTES], name[32];
	ssize_t length;

	snprintf(name, sizeof(name), "%d/schedstat", tid);
	length = fs_read_at(threads_directory, name, text, sizeof(text));
	return length < 0 ? (int)length : parse_schedstat(text, schedstat);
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
	*usage = make_usage(timeval_ns(used.ru_utime), timeval_ns(used.ru_stime),
			    (uint64_t)used.ru_minflt, (uint64_t)used.ru_majflt);
	usage->figures[TASK_SWITCHES] = (uint64_t)(used.ru_nvcsw + used.ru_nivcsw);
	usage->figures[TASK_PREEMPTIONS] = (uint64_t)used.ru_nivcsw;
	usage->peak_rss_bytes = (uint64_t)used.ru_maxrss * 1024;
	usage->figures[TASK_READ_BYTES] = (uint64_t)used.ru_inblock * 512;
	usage->figures[TASK_WRITE_BYTES] = (uint64_t)used.ru_oublock * 512;
	return true;
}

char *task_join_arguments(char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!text[i])
			text[i] = ' ';
	return text_trim(text);
}

char *task_read_cmdline(int pid)
{
	char *text = xreallocarray(NULL, CMDLINE_MAX_BYTES, 1), *line;
	ssize_t length = fs_read(FS_PROC, text, CMDLINE_MAX_BYTES, "%d/cmdline", pid);

	line = length > 0 ? xstrdup(task_join_arguments(text, (size_t)length)) : NULL;
	free(text);
	return line;
}

/* Lines are `id:controller,controller:path`, with no controllers for v2. */
static char *find_cgroup(const char *text, const char *controller)
{
	char *lines = xstrdup(text), *rest = lines, *path = NULL;

	for (char *line; !path && (line = strsep(&rest, "\n"));) {
		char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		for (char *name; line && !path && (name = strsep(&controllers, ","));)
			if (strcmp(name, controller ? controller : "") == 0)
				path = xstrdup(line);
	}
	free(lines);
	return path;
}

char *task_read_cgroup_in(int tid, const char *controller)
{
	char *text = fs_read_all(FS_PROC, "%d/cgroup", tid), *path = find_cgroup(text, controller);

	free(text);
	return path;
}

char *task_read_cgroup(int tid)
{
	static const char *const controllers[] = { NULL, "cpu", "memory" };
	char *text = fs_read_all(FS_PROC, "%d/cgroup", tid), *path = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(controllers) && (!path || !path[1]); i++) {
		char *other = find_cgroup(text, controllers[i]);

		if (other) {
			free(path);
			path = other;
		}
	}
	free(text);
	return path;
}

size_t task_read_memory(int tid, uint64_t address, void *out, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec there = { (void *)address, size }, here = { out, size };
	ssize_t got = process_vm_readv(pid_from_proc(tid), &here, 1, &there, 1, 0);

	return got < 0 ? 0 : (size_t)got;
}

static bool is_capable(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool task_is_admin(void)
{
	return is_capable(CAP_SYS_ADMIN);
}

bool task_may_use_bpf(void)
{
	return task_is_admin() || (is_capable(CAP_BPF) && is_capable(CAP_PERFMON));
}

bool kernel_is_at_least(int major, int minor)
{
	struct utsname system;
	char wanted[32];

	snprintf(wanted, sizeof(wanted), "%d.%d", major, minor);
	return !uname(&system) && strverscmp(system.release, wanted) >= 0;
}

size_t task_count_threads(void)
{
	char text[128];

	fs_read(FS_PROC, text, sizeof(text), "loadavg");
	return (size_t)text_number_after(text, "/");
}
