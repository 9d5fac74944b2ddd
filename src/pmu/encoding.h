#ifndef PMTOP_PMU_ENCODING_H
#define PMTOP_PMU_ENCODING_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "model/plan.h"

/* The type of a refused counter whose PMU is not on this machine. */
#define ENCODING_NO_TYPE UINT32_MAX

#define ENCODING_MODES (ENCODING_EXCLUDE_USER | ENCODING_EXCLUDE_KERNEL | ENCODING_EXCLUDE_HV)
#define ENCODING_USER_ONLY (ENCODING_EXCLUDE_KERNEL | ENCODING_EXCLUDE_HV)
#define ENCODING_LEADER_ONLY (ENCODING_PINNED | ENCODING_EXCLUSIVE)

/* An event that counts nothing and needs no privilege. */
extern const struct encoding encoding_dummy;

bool encoding_equal(const struct encoding *a, const struct encoding *b);

/* cpu-clock and task-clock, which count time in every mode whatever they exclude. */
bool encoding_is_clock(const struct encoding *encoding);

/* An attr that counts this encoding, enabled and in PERF_GROUP_READ_FORMAT. */
struct perf_event_attr encoding_to_attr(const struct encoding *encoding);

/* Makes that attr take samples: every `period` events, or with 0 at `frequency_hz`. */
void encoding_set_sampling(const struct encoding *encoding, struct perf_event_attr *attr,
			   uint64_t period, uint64_t frequency_hz);

/*
 * Opens an attr made from the encoding, and sets its filter. Returns the descriptor or -errno:
 * -EBADMSG if the kernel refuses the filter, -EXDEV for an inherited uprobe or kprobe.
 */
int encoding_open(const struct encoding *encoding, const struct perf_event_attr *attr, pid_t tid,
		  int cpu, int leader_fd);

#endif
