/* Whatever is pasted as perf stat's output is read, or refused with a message. */

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "fuzz/fuzz.h"
#include "record/perf_stat.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	struct perf_stat stat = { 0 };
	struct error err;

	if (!perf_stat_parse(text, &stat, &err))
		for (size_t i = 0; i < stat.block_count; i++)
			for (size_t j = 0; j < stat.blocks[i].count_count; j++)
				fuzz_require(stat.blocks[i].counts[j].event &&
					     stat.blocks[i].counts[j].unit);
	perf_stat_free(&stat);
	free(text);
	return 0;
}
