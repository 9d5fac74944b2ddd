#include "config/perf_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

char *perf_name_of(const char *spelling, char out[PERF_NAME_SIZE])
{
	const char *slash = strchr(spelling, '/'), *word = slash ? slash + 1 : spelling;
	const char *separator = "";
	int length = 0;

	*out = '\0';
	if (slash && !text_starts_with(spelling, "cpu/") &&
	    !text_starts_with(spelling, "armv8_pmuv3"))
		length = snprintf(out, PERF_NAME_SIZE, "%.*s.", (int)(slash - spelling), spelling);
	for (; *word && length < PERF_NAME_SIZE; word += strspn(word, ",=/:")) {
		int size = (int)strcspn(word, ",=/:");
		char *end;
		uint64_t number = strtoull(word, &end, 0);

		if (size && word > spelling && word[-1] == '=' && end == word + size)
			length += snprintf(out + length, (size_t)(PERF_NAME_SIZE - length),
					   ":%" PRIu64, number);
		else if (size && strncmp(word, "unscaled/", (size_t)size + 1) != 0)
			length += snprintf(out + length, (size_t)(PERF_NAME_SIZE - length),
					   "%s%.*s", separator, size, word);
		separator = ":";
		word += size;
	}
	return out;
}
