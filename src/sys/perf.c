#include "sys/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* config3 came with the attr's eighth version, right after the seventh's end. */
#define CONFIG3_OFFSET 128

int perf_open(const struct perf_event_attr *attr, uint64_t config3, pid_t tid, int cpu,
	      int leader_fd)
{
	union {
		struct perf_event_attr attr;
		uint64_t words[CONFIG3_OFFSET / 8 + 1];
	} wide;
	long fd;

	memset(&wide, 0, sizeof(wide));
	wide.attr = *attr;
	wide.attr.size = sizeof(wide);
	wide.words[CONFIG3_OFFSET / 8] = config3;
	fd = syscall(SYS_perf_event_open, &wide, tid < -1 ? PERF_CGROUP(tid) : tid, cpu, leader_fd,
		     PERF_FLAG_FD_CLOEXEC | (tid < -1 ? PERF_FLAG_PID_CGROUP : 0));
	return fd < 0 ? -errno : (int)fd;
}

void perf_close(int fd)
{
	if (fd >= 0)
		close(fd);
}

int perf_enable(int leader_fd, bool enable)
{
	return ioctl(leader_fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) ? -errno
											    : 0;
}

int perf_set_filter(int fd, const char *filter)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) ? -errno : 0;
}

int perf_read_group(int leader_fd, struct perf_group_values *values)
{
	ssize_t length = read(leader_fd, values, sizeof(*values));

	if (length < 0)
		return -errno;
	return length ? 0 : -ENODATA;
}
