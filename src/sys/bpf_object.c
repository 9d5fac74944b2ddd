#include "sys/bpf_object.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/embedded.h"
#include "sys/bpf_log.h"
#include "sys/task.h"

static int print_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

void bpf_set_open(struct bpf_program_set *set, const char *name, const void *settings, size_t size)
{
	char *path = xasprintf("bpf/%s.bpf.o", name);
	const struct embedded_file *file = embedded_find(path);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pmtop");

	free(path);
	libbpf_set_print(bpf_log_is_enabled() ? print_log : NULL);
	*set = (struct bpf_program_set){ bpf_object__open_mem(file->data, file->size, &options) };
	set->result = set->object ? bpf_map__set_initial_value(
					    bpf_object__find_map_by_name(set->object, ".rodata"),
					    settings, size)
				  : -errno;
}

void bpf_set_size_map(struct bpf_program_set *set, const char *name, size_t entries,
		      size_t value_bytes, unsigned flags)
{
	struct bpf_map *map = set->result ? NULL : bpf_object__find_map_by_name(set->object, name);

	if (!map)
		return;
	bpf_map__set_max_entries(map, (__u32)entries);
	bpf_map__set_map_flags(map, flags);
	if (value_bytes)
		bpf_map__set_value_size(map, (__u32)value_bytes);
}

static struct bpf_program *find(const struct bpf_program_set *set, const char *name)
{
	return set->result ? NULL : bpf_object__find_program_by_name(set->object, name);
}

void bpf_set_skip(struct bpf_program_set *set, const char *name)
{
	if (find(set, name))
		bpf_program__set_autoload(find(set, name), false);
}

void bpf_set_load(struct bpf_program_set *set)
{
	if (!set->result)
		set->result = bpf_object__load(set->object);
}

int bpf_set_attach(struct bpf_program_set *set, const char *name)
{
	const struct bpf_program *program = find(set, name);
	struct bpf_link *link;

	if (!program || !bpf_program__autoload(program))
		return -1;
	link = bpf_program__attach(program);
	if (!link) {
		set->result = -errno;
		return -1;
	}
	*ARRAY_PUSH(set->links, set->link_count) = link;
	return bpf_link__fd(link);
}

bool bpf_set_attach_kprobe(struct bpf_program_set *set, const char *name, const char *function)
{
	struct bpf_link *link =
		find(set, name) ? bpf_program__attach_kprobe(find(set, name), false, function)
				: NULL;

	if (link)
		*ARRAY_PUSH(set->links, set->link_count) = link;
	return link;
}

bool bpf_has_btf(void)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) == 0 && kernel_is_at_least(5, 15);
}

int bpf_set_map_fd(const struct bpf_program_set *set, const char *map)
{
	return set->result ? -1 : bpf_object__find_map_fd_by_name(set->object, map);
}

int bpf_set_program_fd(const struct bpf_program_set *set, const char *name)
{
	return find(set, name) ? bpf_program__fd(find(set, name)) : -1;
}

/* libbpf turns a lack of descriptors into other errors, so look for it directly. */
static bool is_short_of_descriptors(void)
{
	int fds[24];
	size_t count = 0;
	bool is_short;

	while (count < ARRAY_SIZE(fds) && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		count++;
	is_short = count < ARRAY_SIZE(fds);
	while (count)
		close(fds[--count]);
	return is_short;
}

int bpf_set_explain(const struct bpf_program_set *set, struct error *err)
{
	int code = -set->result;

	if (code == ENOSYS)
		return error_set(err, code, "this kernel, or a seccomp filter, has no bpf() call");
	if (!task_may_use_bpf())
		return error_set(err, EPERM, "BPF needs root, or CAP_BPF and CAP_PERFMON");
	if (code == EMFILE || is_short_of_descriptors())
		return error_set(err, EMFILE, "BPF ran out of file descriptors: raise ulimit -n");
	if (code == EPERM)
		return error_set(
			err, code,
			"BPF is forbidden here in spite of pmtop's capabilities: by a user "
			"namespace, a seccomp profile, lockdown or a security module");
	if (!kernel_is_at_least(5, 10))
		return error_set(err, code, "BPF needs Linux 5.10");
	return error_set(err, code, "BPF failed (%s): -v shows libbpf's log", strerror(code));
}

void bpf_set_close(struct bpf_program_set *set)
{
	while (set->link_count)
		bpf_link__destroy(set->links[--set->link_count]);
	bpf_object__close(set->object);
	free(set->links);
	*set = (struct bpf_program_set){ 0 };
}
