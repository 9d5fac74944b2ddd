#include "sys/perf.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/descriptors.h"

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
	if (fd < 0)
		return -errno;
	if (!descriptor_is_reserved((int)fd))
		return (int)fd;
	close((int)fd);
	return -EMFILE;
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

int perf_map(int fd, size_t bytes, void **memory)
{
	*memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return *memory == MAP_FAILED ? -errno : 0;
}

void perf_unmap(void *memory, size_t bytes)
{
	munmap(memory, bytes);
}

int perf_redirect(int fd, int ring_fd)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) < 0 ? -errno : 0;
}

int perf_event_id(int fd, uint64_t *id)
{
	return ioctl(fd, PERF_EVENT_IOC_ID, id) < 0 ? -errno : 0;
}

bool perf_event_ended(int fd)
{
	struct pollfd event = { .fd = fd };

	return poll(&event, 1, 0) > 0 && (event.revents & POLLHUP);
}

int perf_read_group(int leader_fd, struct perf_group_values *values)
{
	ssize_t length = read(leader_fd, values, sizeof(*values));

	if (length < 0)
		return -errno;
	return length ? 0 : -ENODATA;
}
