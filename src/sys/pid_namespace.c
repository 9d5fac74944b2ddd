#include "sys/pid_namespace.h"

#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "sys/fs.h"

#define NOT_VISIBLE (-1)
#define INITIAL_NAMESPACE 0xeffffffcU

/* How many levels pmtop's namespace lies below that of /proc. */
static int own_level;

/* A line such as NSpid has one id for each level, from that of /proc down. */
static int id_at_level(const char *text, const char *label, int level)
{
	const char *cursor = text ? strstr(text, label) : NULL;
	char *end;
	long id = -1;

	if (!cursor)
		return -1;
	cursor += strlen(label);
	for (int i = 0; i <= level; i++, cursor = end) {
		if (*cursor != '\t')
			return -1;
		id = strtol(cursor, &end, 10);
	}
	return id > 0 ? (int)id : -1;
}

static void find_own_level(void)
{
	struct statfs mount;
	char *status;

	/* A saved tree has no namespace. */
	if (statfs(fs_root(FS_PROC), &mount) || mount.f_type != PROC_SUPER_MAGIC)
		return;
	status = fs_read_all(FS_PROC, "self/status");
	if (!fs_exists(FS_PROC, "self/status"))
		own_level = NOT_VISIBLE;
	while (id_at_level(status, "\nNSpid:", own_level + 1) > 0)
		own_level++;
	free(status);
}

bool pid_namespace_is_foreign(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_own_level);
	return own_level != 0;
}

static int process_to_proc(int own_pid)
{
	int fd = (int)syscall(SYS_pidfd_open, own_pid, 0), pid;
	char text[512];

	if (fd < 0)
		return -1;
	fs_read(FS_PROC, text, sizeof(text), "self/fdinfo/%d", fd);
	pid = id_at_level(text, "\nPid:", 0);
	close(fd);
	return pid;
}

int pid_from_proc(int tid)
{
	int own_tid;
	char *status;

	if (!pid_namespace_is_foreign())
		return tid;
	status = fs_read_all(FS_PROC, "%d/status", tid);
	own_tid = id_at_level(status, "\nNSpid:", own_level);
	/* A namespace beside pmtop's has ids at that level too. */
	if (process_to_proc(id_at_level(status, "\nNStgid:", own_level)) !=
	    id_at_level(status, "\nTgid:", 0))
		own_tid = -1;
	free(status);
	return own_tid;
}

int pid_to_proc(int own_pid, int own_tid)
{
	int *tids, pid, tid = -1;
	size_t count;

	if (!pid_namespace_is_foreign())
		return own_tid;
	pid = process_to_proc(own_pid);
	if (pid < 0 || own_tid == own_pid)
		return pid;
	count = fs_list_ids(FS_PROC, &tids, "%d/task", pid);
	for (size_t i = 0; tid < 0 && i < count; i++)
		if (pid_from_proc(tids[i]) == own_tid)
			tid = tids[i];
	free(tids);
	return tid;
}

/* Another user's process 1 hides its namespace; ours is the same one unless /proc is foreign. */
struct pid_namespace pid_namespace_of_proc(void)
{
	char *first = fs_path(FS_PROC, "1/ns/pid");
	struct pid_namespace own = { 0 };
	struct stat status;

	if ((stat(first, &status) == 0 ||
	     (!pid_namespace_is_foreign() && stat("/proc/self/ns/pid", &status) == 0)) &&
	    status.st_ino != INITIAL_NAMESPACE)
		/* The kernel's own form of a device number. */
		own = (struct pid_namespace){
			(uint64_t)major(status.st_dev) << 20 | minor(status.st_dev), status.st_ino
		};
	free(first);
	return own;
}
