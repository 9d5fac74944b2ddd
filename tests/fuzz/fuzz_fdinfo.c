#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "collect/gpu/fdinfo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size);
	struct fdinfo info;

	if (fdinfo_parse(text, &info))
		assert(info.driver[0] && strlen(info.driver) < FDINFO_NAME_SIZE);
	assert(info.engine_count <= FDINFO_MAX_ENGINES);
	for (size_t i = 0; i < info.engine_count; i++) {
		assert(info.engines[i].capacity > 0 && info.engines[i].name[0]);
		for (size_t j = 0; j < i; j++)
			assert(strcmp(info.engines[i].name, info.engines[j].name) != 0);
	}
	free(text);
	return 0;
}
