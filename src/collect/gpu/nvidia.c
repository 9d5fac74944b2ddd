#include "collect/gpu/nvidia.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/gpu/nvml_tasks.h"
#include "collect/gpu/power.h"
#include "sys/clock.h"

static void set_engine(struct gpu *gpu, const char *name, unsigned pct)
{
	gpu_row_set(gpu_engine(gpu, name), BUILTIN_GPU_BUSY_NS, pct / 100.0 * gpu->span_ns,
		    text_intern("the driver's figure for its latest sampling period"));
}

static void read_engines(struct gpu *gpu, const struct nvml *nvml, void *handle)
{
	struct nvml_rates rates = { 0 };
	int status = NVML_CALL(nvml->rates, handle, &rates);
	unsigned pct, period_us;

	if (nvidia_check(gpu, gpu_engine(gpu, "sm"), BUILTIN_GPU_BUSY_NS, status))
		set_engine(gpu, "sm", rates.gpu_pct);
	/* Compute cards lack these, and get no row for them. */
	if (NVML_CALL(nvml->encoder, handle, &pct, &period_us) == NVML_SUCCESS)
		set_engine(gpu, "enc", pct);
	if (NVML_CALL(nvml->decoder, handle, &pct, &period_us) == NVML_SUCCESS)
		set_engine(gpu, "dec", pct);
}

static void read_memory(struct gpu *gpu, const struct nvml *nvml, void *handle)
{
	struct nvml_memory_v2 memory = { .version = NVML_MEMORY_V2 };
	int status = NVML_CALL(nvml->memory_v2, handle, &memory);

	/* The older call counts what the driver has reserved as used. */
	if (status != NVML_SUCCESS && status != NVML_GPU_IS_LOST && nvml->memory) {
		struct nvml_memory old = { 0 };

		status = nvml->memory(handle, &old);
		memory.total = old.total;
		memory.used = old.used;
	}
	if (nvidia_check(gpu, &gpu->row, BUILTIN_GPU_MEM_BYTES, status))
		gpu_row_set(&gpu->row, BUILTIN_GPU_MEM_BYTES, (double)memory.used, NULL);
	if (nvidia_check(gpu, &gpu->row, BUILTIN_GPU_MEM_TOTAL_BYTES, status))
		gpu_row_set(&gpu->row, BUILTIN_GPU_MEM_TOTAL_BYTES, (double)memory.total, NULL);
}

static void read_power(struct gpu *gpu, const struct nvml *nvml, void *handle)
{
	const char *estimate;
	uint64_t millijoules;
	unsigned milliwatts = 0;
	double rate;
	int status;

	if ((gpu_needs(gpu, BUILTIN_GPU_WATTS) || gpu_needs(gpu, BUILTIN_GPU_JOULES)) &&
	    NVML_CALL(nvml->millijoules, handle, &millijoules) == NVML_SUCCESS &&
	    gpu_counter_rate(&gpu->nvidia->energy_mj, gpu, millijoules, &rate, &estimate))
		gpu_set_watts(gpu, rate / 1000, estimate);
	if (!gpu_needs(gpu, BUILTIN_GPU_WATTS) && !gpu_needs(gpu, BUILTIN_GPU_JOULES))
		return;
	status = NVML_CALL(nvml->milliwatts, handle, &milliwatts);
	nvidia_check(gpu, &gpu->row, BUILTIN_GPU_JOULES, status);
	if (nvidia_check(gpu, &gpu->row, BUILTIN_GPU_WATTS, status))
		gpu_set_watts(gpu, milliwatts / 1000.0,
			      text_intern("from the power at the interval's end"));
}

static void read_level(struct gpu *gpu, enum builtin_id id,
		       int (*function)(void *, unsigned, unsigned *), unsigned which)
{
	unsigned value = 0;

	if (gpu_needs(gpu, id) &&
	    nvidia_check(gpu, &gpu->row, id,
			 NVML_CALL(function, gpu->nvidia->handle, which, &value)))
		gpu_row_set(&gpu->row, id, value, gpu_reason_instant(id));
}

/* From driver 565 the older call is deprecated, and may be missing. */
static void read_temperature(struct gpu *gpu, const struct nvml *nvml, void *handle)
{
	struct nvml_temperature temperature = { NVML_TEMPERATURE_V1, NVML_TEMPERATURE_GPU };

	if (gpu_needs(gpu, BUILTIN_GPU_CELSIUS) &&
	    NVML_CALL(nvml->temperature, handle, &temperature) == NVML_SUCCESS)
		gpu_row_set(&gpu->row, BUILTIN_GPU_CELSIUS, temperature.celsius, NULL);
	read_level(gpu, BUILTIN_GPU_CELSIUS, nvml->celsius, NVML_TEMPERATURE_GPU);
}

static void nvidia_read(struct gpu *gpu)
{
	const struct gpu_wants *wants = gpu->wants;
	const struct nvml *nvml;
	void *handle;

	if (!gpu->nvidia || gpu->quiet.reason) {
		gpu_engine(gpu, "sm");
		return;
	}
	nvml = gpu->nvidia->nvml;
	handle = gpu->nvidia->handle;
	if (wants->counters[BUILTIN_GPU_BUSY_NS])
		read_engines(gpu, nvml, handle);
	if (gpu_needs(gpu, BUILTIN_GPU_MEM_BYTES) || gpu_needs(gpu, BUILTIN_GPU_MEM_TOTAL_BYTES))
		read_memory(gpu, nvml, handle);
	read_power(gpu, nvml, handle);
	read_level(gpu, BUILTIN_GPU_MHZ, nvml->mhz, NVML_CLOCK_GRAPHICS);
	read_level(gpu, BUILTIN_GPU_MEM_MHZ, nvml->mhz, NVML_CLOCK_MEMORY);
	read_temperature(gpu, nvml, handle);
	if (wants->tasks)
		nvidia_read_tasks(gpu);
}

const struct gpu_backend gpu_nvidia = {
	.driver = "nvidia",
	.lists_tasks = true,
	.read = nvidia_read,
};

static bool all_asleep(const struct gpu_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->gpus[i]->backend == &gpu_nvidia && !gpu_power_is_suspended(list->gpus[i]))
			return false;
	return gpu_list_find(list, NULL, gpu_nvidia.driver) != NULL;
}

static int attach_device(const struct nvml *nvml, unsigned index, struct gpu_list *list)
{
	char address[GPU_NAME_SIZE];
	struct nvml_pci pci;
	struct gpu *gpu;
	void *handle;
	int status = nvml->handle(index, &handle);

	if (status != NVML_SUCCESS)
		return status;
	if (NVML_CALL(nvml->pci, handle, &pci) == NVML_SUCCESS)
		snprintf(address, sizeof(address), "%04x:%02x:%02x.0", pci.domain, pci.bus,
			 pci.device);
	else
		snprintf(address, sizeof(address), "nvidia%u", index);
	gpu = gpu_list_get(list, address, gpu_nvidia.driver);
	if (gpu->nvidia) {
		snprintf(address, sizeof(address), "nvidia%u", index);
		gpu = gpu_list_get(list, address, gpu_nvidia.driver);
	}
	gpu->nvidia = xcalloc(1, sizeof(*gpu->nvidia));
	*gpu->nvidia = (struct nvidia_device){ .nvml = nvml, .handle = handle };
	if (NVML_CALL(nvml->name, handle, gpu->product, GPU_NAME_SIZE - 1) != NVML_SUCCESS)
		gpu->product[0] = '\0';
	return NVML_SUCCESS;
}

static void attach_devices(struct nvidia_session *session, unsigned count, struct gpu_list *list)
{
	bool in_sysfs = gpu_list_find(list, NULL, gpu_nvidia.driver) != NULL;

	session->failure.state = VALUE_UNSUPPORTED;
	session->failure.reason = text_intern("NVML does not list this GPU");
	for (unsigned i = 0; i < count; i++) {
		int status = attach_device(session->nvml, i, list);
		char name[GPU_NAME_SIZE];

		if (status == NVML_SUCCESS)
			continue;
		session->failure = nvidia_access(session->nvml, status);
		snprintf(name, sizeof(name), "nvidia%u", i);
		if (!in_sysfs)
			gpu_list_get(list, name, gpu_nvidia.driver);
	}
}

static void start_session(struct nvidia_session *session, struct gpu_list *list)
{
	const struct nvml *nvml = nvml_load(&session->failure.reason);
	unsigned count = 0;
	int status;

	session->tried = true;
	session->failure.state = VALUE_UNSUPPORTED;
	if (!nvml)
		return;
	status = nvml->init();
	if (status == NVML_SUCCESS) {
		session->nvml = nvml;
		status = nvml->count(&count);
	}
	if (status == NVML_SUCCESS) {
		attach_devices(session, count, list);
	} else {
		session->failure = nvidia_access(nvml, status);
		session->broken = status != NVML_DRIVER_NOT_LOADED;
	}
}

void nvidia_discover(struct nvidia_session *session, struct gpu_list *list)
{
	if (!session->tried && !all_asleep(list))
		start_session(session, list);
	for (size_t i = 0; i < list->count; i++)
		if (list->gpus[i]->backend == &gpu_nvidia && !list->gpus[i]->nvidia)
			list->gpus[i]->fault = session->failure;
}

void nvidia_close(struct nvidia_session *session, struct gpu_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->gpus[i]->nvidia);
	if (session->nvml)
		session->nvml->shutdown();
}
