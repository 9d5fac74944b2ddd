#include "collect/gpu/discover.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "collect/gpu/power.h"
#include "pmu/pmu.h"
#include "sys/fs.h"

/* The last part of a link's target, or else the value of a key in the device's uevent. */
static bool read_name(const char *device, const char *link, const char *key,
		      char out[GPU_NAME_SIZE])
{
	char text[PATH_MAX], *rest = text, *line;

	if (fs_read_link(FS_SYS, text, sizeof(text), "%s%s", device, link) == 0) {
		gpu_copy_name(out, basename(text));
		return true;
	}
	if (fs_read(FS_SYS, text, sizeof(text), "%s/uevent", device) < 0)
		return false;
	while ((line = strsep(&rest, "\n"))) {
		if (text_starts_with(line, key)) {
			gpu_copy_name(out, line + strlen(key));
			return true;
		}
	}
	return false;
}

static bool read_address(const char *device, char out[GPU_NAME_SIZE])
{
	return read_name(device, "", "PCI_SLOT_NAME=", out);
}

/* A server's management chip or a firmware framebuffer has a card but no render node. */
static bool only_displays(const char *device, const char *driver)
{
	struct fs_names nodes;
	bool renders;

	if (text_equal(driver, gpu_i915.driver) || text_equal(driver, gpu_xe.driver) ||
	    text_equal(driver, gpu_amdgpu.driver))
		return false;
	nodes = fs_list(FS_SYS, "%s/drm", device);
	renders = nodes.count == 0;
	for (size_t i = 0; i < nodes.count; i++)
		renders |= text_starts_with(nodes.names[i], "renderD");
	fs_names_free(&nodes);
	return !renders;
}

static void add_card(struct gpu_list *list, const char *card)
{
	char device[2 * GPU_NAME_SIZE], address[GPU_NAME_SIZE], driver[GPU_NAME_SIZE];
	struct gpu *gpu;

	snprintf(device, sizeof(device), "%s/device", card);
	if (!read_name(device, "/driver", "DRIVER=", driver)) {
		if (!fs_exists(FS_SYS, "%s/gpu_busy_percent", device))
			return;
		gpu_copy_name(driver, gpu_amdgpu.driver);
	}
	if (only_displays(device, driver))
		return;
	if (!read_address(device, address))
		gpu_copy_name(address, basename(card));
	gpu = gpu_list_get(list, address, driver);

	/* The kernel hands the number of an unplugged card to the next one. */
	for (size_t i = 0; i < list->count; i++)
		if (list->gpus[i] != gpu && text_equal(list->gpus[i]->card, card))
			gpu_copy_name(list->gpus[i]->card, "class/drm/unplugged");
	gpu_copy_name(gpu->card, card);
	memcpy(gpu->directory, device, sizeof(device));
}

static void add_cards(struct gpu_list *list, const char *class, const char *prefix)
{
	struct fs_names names = fs_list(FS_SYS, "class/%s", class);

	for (size_t i = 0; i < names.count; i++) {
		char card[GPU_NAME_SIZE];
		uint64_t number;

		if (text_starts_with(names.names[i], prefix) &&
		    text_to_u64(names.names[i] + strlen(prefix), &number)) {
			snprintf(card, sizeof(card), "class/%s/%s", class, names.names[i]);
			add_card(list, card);
		}
	}
	fs_names_free(&names);
}

/* A PMU's name has its device's address, with underscores for the colons. */
static void swap_characters(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text = to;
}

static bool has_named_pmu(const struct gpu *gpu)
{
	char address[GPU_NAME_SIZE];

	gpu_copy_name(address, gpu->address);
	swap_characters(address, ':', '_');
	return fs_exists(FS_SYS, PMU_FOLDER "/%s_%s", gpu->driver, address);
}

/* The PMU that is called plain "i915". In a virtual machine its GPU can be at any address. */
static struct gpu *integrated_i915(struct gpu_list *list)
{
	struct gpu *usual = gpu_list_find(list, GPU_INTEGRATED_ADDRESS, gpu_i915.driver);

	for (size_t i = 0; i < list->count && !usual; i++)
		if (list->gpus[i]->backend == &gpu_i915 && !has_named_pmu(list->gpus[i]))
			return list->gpus[i];
	return gpu_list_get(list, GPU_INTEGRATED_ADDRESS, gpu_i915.driver);
}

static struct gpu *owner_of_pmu(struct gpu_list *list, const char *pmu)
{
	char driver[GPU_NAME_SIZE], *address = driver;

	gpu_copy_name(driver, pmu);
	strsep(&address, "_");
	if (!address)
		return text_equal(driver, gpu_i915.driver) ? integrated_i915(list) : NULL;
	if (!text_equal(driver, gpu_i915.driver) && !text_equal(driver, gpu_xe.driver))
		return NULL;
	swap_characters(address, '_', ':');
	return gpu_list_get(list, address, driver);
}

static void add_pmus(struct gpu_list *list)
{
	struct fs_names names = fs_list(FS_SYS, PMU_FOLDER);

	for (size_t i = 0; i < names.count; i++) {
		struct gpu *gpu = owner_of_pmu(list, names.names[i]);

		if (gpu)
			gpu_copy_name(gpu->pmu, names.names[i]);
	}
	fs_names_free(&names);
}

/* NVIDIA's driver has cards only when its DRM module is loaded. */
static void add_nvidia_devices(struct gpu_list *list)
{
	struct fs_names names = fs_list(FS_SYS, "bus/pci/drivers/nvidia");

	for (size_t i = 0; i < names.count; i++) {
		if (strchr(names.names[i], ':')) {
			struct gpu *gpu = gpu_list_get(list, names.names[i], gpu_nvidia.driver);

			snprintf(gpu->directory, sizeof(gpu->directory),
				 "bus/pci/drivers/nvidia/%s", names.names[i]);
		}
	}
	fs_names_free(&names);
}

static void find_hwmon(struct gpu *gpu)
{
	struct fs_names names;

	if (!gpu->directory[0])
		return;
	names = fs_list(FS_SYS, "%s/hwmon", gpu->directory);
	if (names.count)
		snprintf(gpu->hwmon, sizeof(gpu->hwmon), "%s/hwmon/%s", gpu->directory,
			 names.names[0]);
	fs_names_free(&names);
}

void gpu_discover(struct gpu_list *list)
{
	add_cards(list, "drm", "card");
	add_cards(list, "accel", "accel");
	add_pmus(list);
	add_nvidia_devices(list);
	for (size_t i = 0; i < list->count; i++) {
		find_hwmon(list->gpus[i]);
		list->gpus[i]->may_rest = gpu_power_may_rest(list->gpus[i]);
	}
}

struct gpu *gpu_of_node(const struct gpu_list *list, const char *node)
{
	char device[2 * GPU_NAME_SIZE], address[GPU_NAME_SIZE];

	snprintf(device, sizeof(device), "class/%s/%s/device",
		 text_starts_with(node, "accel") ? "accel" : "drm", node);
	return read_address(device, address) ? gpu_list_find(list, address, NULL) : NULL;
}

static bool add_inode(char *path, ino_t *inodes)
{
	struct stat status;
	bool there = stat(path, &status) == 0;

	if (there)
		*inodes += status.st_ino;
	free(path);
	return there;
}

bool gpu_is_there(const struct gpu *gpu, ino_t *inodes)
{
	const char *place = gpu->card[0] ? gpu->card : gpu->directory;

	*inodes = 0;
	return (!place[0] || add_inode(fs_path(FS_SYS, "%s", place), inodes)) &&
	       (!gpu->pmu[0] || add_inode(fs_path(FS_SYS, PMU_FOLDER "/%s", gpu->pmu), inodes));
}
