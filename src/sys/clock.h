#ifndef PMTOP_SYS_CLOCK_H
#define PMTOP_SYS_CLOCK_H

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define CLOCK_NEVER UINT64_MAX

/* CLOCK_MONOTONIC, which BPF reads too. */
uint64_t clock_now_ns(void);
int64_t clock_unix_ns(void);
/* CLOCK_BOOTTIME, by which tasks' start times go. */
uint64_t clock_boot_ns(void);

/* The time between the scheduler's ticks, at which the kernel also rotates groups. */
uint64_t clock_tick_ns(void);

/* The CPU time of this process. */
uint64_t clock_own_cpu_ns(void);

/* Polls until clock_now_ns() reaches the deadline. Returns how many are ready, 0, or -errno. */
int clock_wait(struct pollfd *fds, size_t count, uint64_t deadline_ns);

#endif
