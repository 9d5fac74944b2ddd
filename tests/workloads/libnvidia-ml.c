/*
 * A stand-in for NVIDIA's library, with two GPUs. The words in the file that TEST_NVML names are
 * read at each call and change its replies; calls that start or stop it are logged beside that
 * file.
 */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
	OK = 0,
	UNSUPPORTED = 3,
	FORBIDDEN = 4,
	NOTHING = 6,
	TOO_SMALL = 7,
	NO_DRIVER = 9
};
enum {
	LOST = 15,
	MISMATCH = 18,
	WRONG_VERSION = 25
};

#define MIB (1ULL << 20)
#define FIRST_PID 5000
#define CROWD 100

/* Replies are written by offset, so that they do not share a mistake with pmtop's structures. */
static void put32(void *base, size_t offset, uint32_t value)
{
	memcpy((char *)base + offset, &value, sizeof(value));
}

static void put64(void *base, size_t offset, uint64_t value)
{
	memcpy((char *)base + offset, &value, sizeof(value));
}

static bool told(const char *word)
{
	const char *path = getenv("TEST_NVML");
	FILE *file = path ? fopen(path, "r") : NULL;
	char text[256] = "";

	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return strstr(text, word);
}

static void log_call(const char *name)
{
	char path[4096];
	FILE *file;

	snprintf(path, sizeof(path), "%s.log", getenv("TEST_NVML"));
	file = fopen(path, "a");
	if (file) {
		fprintf(file, "%s\n", name);
		fclose(file);
	}
}

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static unsigned devices[] = { 0, 1 };

/* The second GPU is the one that has troubles. */
static int health(const unsigned *device, bool optional)
{
	if (*device == 1 && told("lost"))
		return LOST;
	return *device == 1 && optional && told("unsupported") ? UNSUPPORTED : OK;
}

int nvmlInit_v2(void)
{
	log_call("init");
	if (told("slow"))
		sleep(1);
	return told("no-driver") ? NO_DRIVER : told("mismatch") ? MISMATCH : OK;
}

int nvmlShutdown(void)
{
	log_call("shutdown");
	return OK;
}

const char *nvmlErrorString(int status)
{
	return status == LOST	       ? "GPU is lost"
	       : status == UNSUPPORTED ? "Not Supported"
	       : status == MISMATCH    ? "Driver/library version mismatch"
	       : status == FORBIDDEN   ? "Insufficient Permissions"
				       : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
	*count = 2;
	return OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned **device)
{
	*device = &devices[index];
	return index == 1 && told("forbidden") ? FORBIDDEN : OK;
}

int nvmlDeviceGetName(unsigned *device, char *name, unsigned size)
{
	snprintf(name, size, "Test Card %u", *device);
	return OK;
}

int nvmlDeviceGetPciInfo_v3(unsigned *device, void *pci)
{
	memset(pci, 0, 68);
	put32(pci, 20, 0xa0 + *device);
	return OK;
}

int nvmlDeviceGetUtilizationRates(unsigned *device, void *rates)
{
	put32(rates, 0, told("idle") ? 0 : 60 + *device);
	put32(rates, 4, 99);
	return health(device, true);
}

int nvmlDeviceGetDecoderUtilization(unsigned *device, unsigned *pct, unsigned *period_us)
{
	*pct = told("idle") ? 0 : 80;
	*period_us = 167000;
	return *device == 0 ? OK : UNSUPPORTED;
}

int nvmlDeviceGetMemoryInfo(unsigned *device, void *memory)
{
	put64(memory, 0, 8192 * MIB);
	put64(memory, 8, 7092 * MIB);
	put64(memory, 16, 1100 * MIB);
	return health(device, false);
}

int nvmlDeviceGetMemoryInfo_v2(unsigned *device, void *memory)
{
	if (*(unsigned *)memory != (2U << 24 | 40) || told("old-memory"))
		return WRONG_VERSION;
	put64(memory, 8, 8192 * MIB);
	put64(memory, 16, 100 * MIB);
	put64(memory, 24, 7092 * MIB);
	put64(memory, 32, 1000 * MIB);
	return health(device, false);
}

int nvmlDeviceGetPowerUsage(unsigned *device, unsigned *milliwatts)
{
	*milliwatts = 120500;
	return health(device, true);
}

/* 200 W, to tell it from the figure above. */
int nvmlDeviceGetTotalEnergyConsumption(unsigned *device, uint64_t *millijoules)
{
	*millijoules = now_us() / 5;
	return *device == 0 ? OK : UNSUPPORTED;
}

int nvmlDeviceGetTemperature(unsigned *device, unsigned sensor, unsigned *celsius)
{
	*celsius = 55 + sensor;
	return health(device, false);
}

int nvmlDeviceGetClockInfo(unsigned *device, unsigned clock, unsigned *mhz)
{
	*mhz = 1500 + 1000 * clock;
	return health(device, false);
}

static int list_processes(unsigned length, uint64_t bytes, unsigned *count, char *list)
{
	bool fits = *count >= length;

	*count = length;
	for (unsigned i = 0; fits && i < length; i++) {
		put32(list, 24 * i, FIRST_PID + i);
		put64(list, 24 * i + 8, i == 1 ? UINT64_MAX : bytes);
		put64(list, 24 * i + 16, UINT64_MAX);
	}
	return fits ? OK : TOO_SMALL;
}

/* A "growing" list is far longer by the time that the caller returns with room for it. */
/* Some drivers of the 535 series fill longer records here, which a reader must not take. */
int nvmlDeviceGetComputeRunningProcesses_v3(unsigned *device, unsigned *count, void *list)
{
	(void)device;
	memset(list, 0x7f, 24 * (size_t)*count);
	return OK;
}

int nvmlDeviceGetMPSComputeRunningProcesses_v2(unsigned *device, unsigned *count, void *list)
{
	return list_processes(*device == 0 && told("mps") ? 3 : 0, MIB, count, list);
}

int nvmlDeviceGetComputeRunningProcesses_v2(unsigned *device, unsigned *count, void *list)
{
	unsigned length = told("endless") ? *count + 1 : told("growing") && *count ? CROWD : 2;

	if (health(device, false))
		return health(device, false);
	return list_processes(*device == 0 ? length : 0, 300 * MIB, count, list);
}

/* Only the older name, as in drivers before 510. */
int nvmlDeviceGetGraphicsRunningProcesses_v2(unsigned *device, unsigned *count, void *list)
{
	if (health(device, false))
		return health(device, false);
	return list_processes(1, *device == 0 ? 300 * MIB : 7 * MIB, count, list);
}

/* The first process has two samples, at 30% and 50%; the others are idle. */
int nvmlDeviceGetProcessUtilization(unsigned *device, char *list, unsigned *count,
				    uint64_t since_us)
{
	bool fits = *count >= 2;

	if (health(device, true))
		return health(device, true);
	if (told("no-samples") || since_us > now_us())
		return NOTHING;
	*count = 2;
	for (unsigned i = 0; fits && i < 2; i++) {
		put32(list, 32 * i, FIRST_PID);
		put64(list, 32 * i + 8, now_us());
		put32(list, 32 * i + 16, told("junk") ? 50000 : 30 + 20 * i);
		put32(list, 32 * i + 20, 99);
		put32(list, 32 * i + 24, 5);
		put32(list, 32 * i + 28, 0);
	}
	return fits ? OK : TOO_SMALL;
}
