#include "collect/gpu/clients.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/gpu/discover.h"
#include "collect/gpu/power.h"
#include "collect/task/table.h"
#include "sys/fs.h"

#define FDINFO_MAX_BYTES 16384

static bool read_fdinfo(int pid, int fd, struct fdinfo *info)
{
	char text[FDINFO_MAX_BYTES];

	return fs_read(FS_PROC, text, sizeof(text), "%d/fdinfo/%d", pid, fd) > 0 &&
	       fdinfo_parse(text, info);
}

static struct gpu *gpu_of_client(struct gpu_list *list, const struct fdinfo *info,
				 struct gpu *of_node)
{
	const char *address = info->pdev[0] ? info->pdev : NULL;
	struct gpu *gpu = address ? NULL : of_node;

	if (!gpu)
		gpu = gpu_list_find(list, address, info->driver);
	/* A driver's name on its bus can differ from its name in DRM. */
	if (!gpu && address)
		gpu = gpu_list_find(list, address, NULL);
	return gpu ? gpu : gpu_list_get(list, info->pdev, info->driver);
}

static struct gpu_holder *find_holder(const struct gpu_client *client, int pid, int fd)
{
	for (size_t i = 0; i < client->holder_count; i++)
		if (client->holders[i].pid == pid && client->holders[i].fd == fd)
			return &client->holders[i];
	return NULL;
}

static bool same_id(const struct fdinfo *a, const struct fdinfo *b)
{
	return a->has_client_id == b->has_client_id && a->client_id == b->client_id &&
	       text_equal(a->pdev, b->pdev) && text_equal(a->driver, b->driver);
}

static struct gpu_client *get_client(struct gpu_clients *clients, struct gpu *gpu,
				     const struct fdinfo *info, int pid, int fd)
{
	struct gpu_client *client;

	for (size_t i = 0; i < clients->count; i++) {
		client = clients->clients[i];
		if (client->gpu == gpu && same_id(&client->highest, info) &&
		    (info->has_client_id || find_holder(client, pid, fd)))
			return client;
	}
	if (clients->count == GPU_MAX_CLIENTS) {
		clients->overflowed = true;
		return NULL;
	}
	client = xcalloc(1, sizeof(*client));
	client->gpu = gpu;
	client->highest = *info;
	client->read_ns = clients->look_ns;
	*ARRAY_PUSH(clients->clients, clients->count) = client;
	return client;
}

static int compare_holders(const void *left, const void *right)
{
	const struct gpu_holder *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank - b->rank;
	if (a->born != b->born)
		return a->born < b->born ? -1 : 1;
	return a->pid != b->pid ? a->pid - b->pid : a->fd - b->fd;
}

static void add_holder(struct gpu_client *client, const struct gpu_scan *scan, int pid, int fd)
{
	struct gpu_holder *holder = find_holder(client, pid, fd);
	struct task *process = task_table_get_process(scan->scope->tasks, pid);
	/* These open the device for a compositor, and keep a copy that they never use. */
	bool keeper = text_equal(process->comm, "systemd") || text_equal(process->comm, "seatd") ||
		      text_ends_with(process->comm, "logind");

	if (!holder)
		holder = ARRAY_PUSH(client->holders, client->holder_count);
	*holder = (struct gpu_holder){
		.pid = pid,
		.fd = fd,
		.rank = keeper ? 2 : !task_process_in_scope(scan->scope->tasks, process),
		.born = process->born,
		.pass = scan->passes,
	};
	qsort(client->holders, client->holder_count, sizeof(*holder), compare_holders);
}

static void on_descriptor(void *context, int pid, int fd, const char *node)
{
	struct gpu_clients *clients = context;
	struct gpu *gpu = gpu_of_node(clients->list, node);
	struct gpu_client *client;
	struct fdinfo info;

	if (gpu && gpu->backend->clients_wake && gpu_power_is_suspended(gpu))
		return;
	if (!read_fdinfo(pid, fd, &info)) {
		/* Unless it has just been closed. */
		if (fs_exists(FS_PROC, "%d/fdinfo/%d", pid, fd))
			clients->has_mute |= !gpu || !gpu->backend->lists_tasks;
		return;
	}
	client = get_client(clients, gpu_of_client(clients->list, &info, gpu), &info, pid, fd);
	if (client)
		add_holder(client, &clients->scan, pid, fd);
}

/* Drops the holders that the pass just finished did not see, and clients without any. */
static void forget_closed(struct gpu_clients *clients)
{
	size_t kept_clients = 0;

	for (size_t i = 0; i < clients->count; i++) {
		struct gpu_client *client = clients->clients[i];
		bool skipped = client->gpu->backend->clients_wake && client->gpu->asleep;
		size_t kept = 0;

		for (size_t h = 0; h < client->holder_count; h++)
			if (client->holders[h].pass + 1 == clients->scan.passes ||
			    (skipped && fs_exists(FS_PROC, "%d/fdinfo/%d", client->holders[h].pid,
						  client->holders[h].fd)))
				client->holders[kept++] = client->holders[h];
		client->holder_count = kept;
		if (kept) {
			clients->clients[kept_clients++] = client;
		} else {
			free(client->holders);
			free(client);
		}
	}
	clients->count = kept_clients;
	clients->overflowed &= kept_clients == GPU_MAX_CLIENTS;
}

void gpu_clients_init(struct gpu_clients *clients, struct gpu_list *list, const struct scope *scope)
{
	*clients = (struct gpu_clients){
		.list = list,
		.scan = { .scope = scope, .found = on_descriptor, .context = clients },
	};
}

void gpu_clients_look(struct gpu_clients *clients, uint64_t now_ns)
{
	clients->look_ns = now_ns;
	if (gpu_scan_step(&clients->scan, now_ns))
		forget_closed(clients);
}

bool gpu_client_read(struct gpu_client *client, struct fdinfo *info)
{
	while (client->holder_count) {
		/* The descriptor's number may have been used again. */
		if (read_fdinfo(client->holders->pid, client->holders->fd, info) &&
		    same_id(&client->highest, info))
			return true;
		memmove(client->holders, client->holders + 1,
			--client->holder_count * sizeof(*client->holders));
	}
	return false;
}

void gpu_clients_free(struct gpu_clients *clients)
{
	for (size_t i = 0; i < clients->count; i++) {
		free(clients->clients[i]->holders);
		free(clients->clients[i]);
	}
	free(clients->clients);
	gpu_scan_free(&clients->scan);
}
