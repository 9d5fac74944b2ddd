#ifndef PMTOP_SYS_PERF_H
#define PMTOP_SYS_PERF_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* More than any PMU has counters; software groups are split to fit. */
#define PERF_GROUP_MAX 64

/* In place of a thread's id: the tasks of the cgroup whose folder is open as `fd`. */
#define PERF_CGROUP(fd) (-2 - (fd))

/* The calls of the perf interface, one to one. Each returns -errno on failure. */

/* `config3` goes after the attr as these headers know it. The descriptor closes on exec. */
int perf_open(const struct perf_event_attr *attr, uint64_t config3, pid_t tid, int cpu,
	      int leader_fd);
void perf_close(int fd);

/* Starts or stops a leader, and so its group. */
int perf_enable(int leader_fd, bool enable);

int perf_set_filter(int fd, const char *filter);

/* Maps an event's control page and ring. */
int perf_map(int fd, size_t bytes, void **memory);
void perf_unmap(void *memory, size_t bytes);

/* Sends an event's records to the ring of another, of the same CPU or else the same thread. */
int perf_redirect(int fd, int ring_fd);

/* The id that an event's records carry. */
int perf_event_id(int fd, uint64_t *id);

/* For an event that has a ring: its thread, and all that inherited the event, have exited. */
bool perf_event_ended(int fd);

#define PERF_GROUP_READ_FORMAT                                                                     \
	(PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* The kernel's layout for that format. */
struct perf_group_values {
	uint64_t count;
	uint64_t enabled_ns, running_ns;
	uint64_t values[PERF_GROUP_MAX];
};

/* -ENODATA: a pinned group that lost its counter. */
int perf_read_group(int leader_fd, struct perf_group_values *values);

#endif
