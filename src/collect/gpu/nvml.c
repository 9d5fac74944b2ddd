#include "collect/gpu/nvml.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define LIBRARY "libnvidia-ml.so.1"

_Static_assert(sizeof(struct nvml_pci) == 68 && sizeof(struct nvml_memory_v2) == 40 &&
		       sizeof(struct nvml_process) == 16 && sizeof(struct nvml_sample) == 32,
	       "NVML's layouts");

#ifdef PMTOP_STATIC

const struct nvml *nvml_load(const char **reason)
{
	*reason = text_intern("a static build of pmtop cannot load " LIBRARY);
	return NULL;
}

#else

#define SYMBOL(field, name)                                                                        \
	{                                                                                          \
		offsetof(struct nvml, field), name                                                 \
	}

#define LISTS(index, kind)                                                                         \
	SYMBOL(processes[index][NVML_LIST_V2], "nvmlDeviceGet" kind "RunningProcesses_v2"),        \
		SYMBOL(processes[index][NVML_LIST_V3],                                             \
		       "nvmlDeviceGet" kind "RunningProcesses_v3"),                                \
		SYMBOL(processes[index][NVML_LIST_V1], "nvmlDeviceGet" kind "RunningProcesses")
static const struct {
	size_t offset;
	const char *name;
} symbols[] = {
	SYMBOL(init, "nvmlInit_v2"),
	SYMBOL(shutdown, "nvmlShutdown"),
	SYMBOL(error_string, "nvmlErrorString"),
	SYMBOL(count, "nvmlDeviceGetCount_v2"),
	SYMBOL(handle, "nvmlDeviceGetHandleByIndex_v2"),
	SYMBOL(name, "nvmlDeviceGetName"),
	SYMBOL(pci, "nvmlDeviceGetPciInfo_v3"),
	SYMBOL(rates, "nvmlDeviceGetUtilizationRates"),
	SYMBOL(encoder, "nvmlDeviceGetEncoderUtilization"),
	SYMBOL(decoder, "nvmlDeviceGetDecoderUtilization"),
	SYMBOL(memory, "nvmlDeviceGetMemoryInfo"),
	SYMBOL(memory_v2, "nvmlDeviceGetMemoryInfo_v2"),
	SYMBOL(milliwatts, "nvmlDeviceGetPowerUsage"),
	SYMBOL(millijoules, "nvmlDeviceGetTotalEnergyConsumption"),
	SYMBOL(celsius, "nvmlDeviceGetTemperature"),
	SYMBOL(mhz, "nvmlDeviceGetClockInfo"),
	SYMBOL(temperature, "nvmlDeviceGetTemperatureV"),
	LISTS(0, "Compute"),
	LISTS(1, "Graphics"),
	LISTS(2, "MPSCompute"),
	SYMBOL(samples, "nvmlDeviceGetProcessUtilization"),
};

static const char *bind_library(struct nvml *nvml)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return text_intern(dlerror());
	for (size_t i = ARRAY_SIZE(symbols); i-- > 0;) {
		void *function = dlsym(library, symbols[i].name);

		if (function)
			memcpy((char *)nvml + symbols[i].offset, &function, sizeof(function));
	}
	if (!nvml->init || !nvml->shutdown || !nvml->count || !nvml->handle)
		return text_intern(LIBRARY " lacks the basic functions of NVML");
	return NULL;
}

const struct nvml *nvml_load(const char **reason)
{
	static struct nvml nvml;
	static const char *failure;
	static bool tried;

	if (!tried)
		failure = bind_library(&nvml);
	tried = true;
	*reason = failure;
	return failure ? NULL : &nvml;
}

#endif

const char *nvml_reason(const struct nvml *nvml, int status)
{
	const char *text = nvml->error_string ? nvml->error_string(status) : NULL;

	return text ? text_internf("NVML: %s", text) : text_internf("NVML: error %d", status);
}
