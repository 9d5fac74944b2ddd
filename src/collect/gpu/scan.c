#include "collect/gpu/scan.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"
#include "sys/fs.h"

/* A step is one process or one descriptor, and takes a few microseconds. */
#define FIRST_STEPS 16384
#define STEPS_PER_REFRESH 2048
#define MIN_PAUSE_NS (2 * NS_PER_S)
#define PAUSE_NS_PER_STEP (NS_PER_MS / 2)

static bool holds_kfd(struct kfd_holder holder)
{
	char target[16];

	return !fs_read_link(FS_PROC, target, sizeof(target), "%d/fd/%d", holder.pid, holder.fd) &&
	       text_equal(target, "/dev/kfd");
}

bool gpu_scan_uses_kfd(const struct gpu_scan *scan, int pid)
{
	for (size_t i = 0; i < scan->kfd_holder_count; i++)
		if (scan->kfd_holders[i].pid == pid && holds_kfd(scan->kfd_holders[i]))
			return true;
	return false;
}

static void forget_closed_kfd(struct gpu_scan *scan)
{
	size_t kept = 0;

	for (size_t i = 0; i < scan->kfd_holder_count; i++)
		if (holds_kfd(scan->kfd_holders[i]))
			scan->kfd_holders[kept++] = scan->kfd_holders[i];
	scan->kfd_holder_count = kept;
}

static void begin_pass(struct gpu_scan *scan)
{
	size_t first = scan->scope->pid_count;
	int *all = NULL;
	size_t count = fs_list_ids(FS_PROC, &all, ".");

	scan->pids = xreallocarray(scan->pids, first + count + 1, sizeof(int));
	for (size_t i = 0; i < first + count; i++)
		scan->pids[i] = i < first ? scan->scope->pids[i] : all[i - first];
	free(all);
	scan->pid_count = first + count;
	scan->next_pid = scan->next_fd = scan->fd_count = scan->steps = 0;
	scan->in_pass = true;
	forget_closed_kfd(scan);
}

static void list_descriptors(struct gpu_scan *scan, int pid)
{
	free(scan->fds);
	scan->fds = NULL;
	scan->fd_count = fs_list_ids(FS_PROC, &scan->fds, "%d/fd", pid);
	scan->next_fd = 0;
	if (scan->fd_count == 0 && !scan->some_denied) {
		char *path = fs_path(FS_PROC, "%d/fd", pid);

		scan->some_denied = eaccess(path, R_OK) != 0 && errno == EACCES;
		free(path);
	}
}

static void look_at_descriptor(struct gpu_scan *scan, int pid, int fd)
{
	char target[PATH_MAX];
	int status = fs_read_link(FS_PROC, target, sizeof(target), "%d/fd/%d", pid, fd);

	if (status == -EACCES) {
		scan->some_denied = true;
		scan->next_fd = scan->fd_count;
	} else if (status == 0 && text_equal(target, "/dev/kfd")) {
		if (!gpu_scan_uses_kfd(scan, pid))
			*ARRAY_PUSH(scan->kfd_holders, scan->kfd_holder_count) =
				(struct kfd_holder){ pid, fd };
	} else if (status == 0 && (text_starts_with(target, "/dev/dri/") ||
				   text_starts_with(target, "/dev/accel/"))) {
		scan->found(scan->context, pid, fd, basename(target));
	}
}

bool gpu_scan_step(struct gpu_scan *scan, uint64_t now_ns)
{
	size_t budget = scan->in_pass || scan->passes ? STEPS_PER_REFRESH : FIRST_STEPS;
	uint64_t pause_ns;

	if (!scan->in_pass) {
		if (now_ns < scan->next_pass_ns)
			return false;
		begin_pass(scan);
	}
	while (scan->next_fd < scan->fd_count || scan->next_pid < scan->pid_count) {
		if (budget-- == 0)
			return false;
		scan->steps++;
		if (scan->next_fd < scan->fd_count)
			look_at_descriptor(scan, scan->pids[scan->next_pid - 1],
					   scan->fds[scan->next_fd++]);
		else
			list_descriptors(scan, scan->pids[scan->next_pid++]);
	}
	pause_ns = scan->steps * PAUSE_NS_PER_STEP;
	scan->next_pass_ns = now_ns + (pause_ns > MIN_PAUSE_NS ? pause_ns : MIN_PAUSE_NS);
	scan->in_pass = false;
	scan->passes++;
	return true;
}

void gpu_scan_free(struct gpu_scan *scan)
{
	free(scan->pids);
	free(scan->fds);
	free(scan->kfd_holders);
}
