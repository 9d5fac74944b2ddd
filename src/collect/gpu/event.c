#include "collect/gpu/event.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "collect/gpu/device.h"
#include "sys/fs.h"

static int apply_terms(const char *pmu, char *terms, struct encoding *encoding)
{
	char *value, format[64];

	while ((value = strsep(&terms, ","))) {
		const char *name = strsep(&value, "=");
		uint64_t number, word = 0, shift = 0;

		if (!value || !text_to_u64(text_trim(value), &number))
			return -EINVAL;
		if (!text_equal(name, "config") && number) {
			if (fs_read(FS_SYS, format, sizeof(format),
				    GPU_PMU_DIRECTORY "/%s/format/%s", pmu, name) < 0 ||
			    !text_starts_with(format, "config") || !strchr(format, ':'))
				return -ENOENT;
			word = strtoul(format + strlen("config"), NULL, 10);
			shift = strtoul(strchr(format, ':') + 1, NULL, 10);
		}
		if (word > 3 || shift > 63)
			return -EINVAL;
		encoding->config[word] |= number << shift;
	}
	return 0;
}

int gpu_event_resolve(const char *pmu, const char *name, const char *terms, struct gpu_event *event)
{
	char text[256];
	int64_t type;
	ssize_t length;

	*event = (struct gpu_event){ .scale = 1 };
	if (fs_read(FS_SYS, text, sizeof(text), GPU_PMU_DIRECTORY "/%s/events/%s.scale", pmu,
		    name) > 0 &&
	    !text_to_double(text, &event->scale))
		return -EINVAL;
	fs_read(FS_SYS, event->unit, sizeof(event->unit), GPU_PMU_DIRECTORY "/%s/events/%s.unit",
		pmu, name);
	length = fs_read(FS_SYS, text, sizeof(text), GPU_PMU_DIRECTORY "/%s/events/%s", pmu, name);
	if (length < 0)
		return (int)length;
	if (terms)
		snprintf(text + length, sizeof(text) - (size_t)length, ",%s", terms);
	if (fs_read_i64(FS_SYS, &type, GPU_PMU_DIRECTORY "/%s/type", pmu))
		return -EINVAL;
	event->encoding.type = (uint32_t)type;
	return apply_terms(pmu, text, &event->encoding);
}
