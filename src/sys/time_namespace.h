#ifndef PMTOP_SYS_TIME_NAMESPACE_H
#define PMTOP_SYS_TIME_NAMESPACE_H

#include <stdint.h>

/* What pmtop's clocks and /proc's start times have, and the times from perf and BPF lack. */
struct time_offsets {
	int64_t monotonic_ns, boot_ns;
};

struct time_offsets time_namespace_offsets(void);

#endif
