#include "sys/time_namespace.h"

#include <inttypes.h>
#include <stdio.h>

#include "sys/clock.h"
#include "sys/fs.h"

struct time_offsets time_namespace_offsets(void)
{
	int64_t seconds[2] = { 0 }, ns[2] = { 0 };
	char text[128];

	if (fs_read(FS_PROC, text, sizeof(text), "self/timens_offsets") < 0 ||
	    sscanf(text, "monotonic %" SCNd64 " %" SCNd64 " boottime %" SCNd64 " %" SCNd64,
		   &seconds[0], &ns[0], &seconds[1], &ns[1]) != 4)
		return (struct time_offsets){ 0 };
	return (struct time_offsets){ seconds[0] * (int64_t)NS_PER_S + ns[0],
				      seconds[1] * (int64_t)NS_PER_S + ns[1] };
}
