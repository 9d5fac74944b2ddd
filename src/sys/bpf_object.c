#include "sys/bpf_object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <bpf/skel_internal.h>

#include "base/alloc.h"
#include "base/embedded.h"
#include "sys/bpf_log.h"
#include "sys/descriptors.h"
#include "sys/task.h"

#define LOAD_DESCRIPTORS 24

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
	if (!set->object)
		set->result = -errno;
	else if (settings)
		set->result = bpf_map__set_initial_value(
			bpf_object__find_map_by_name(set->object, ".rodata"), settings, size);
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

/* See kernel.bpf.h. */
static void look_up_types(struct bpf_program_set *set)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	int fd = bpf_set_program_fd(set, "pmtop_look_up");

	if (fd >= 0)
		set->result = bpf_prog_test_run_opts(fd, &run);
}

void bpf_set_load(struct bpf_program_set *set)
{
	if (!set->result)
		set->result = bpf_object__load(set->object);
	look_up_types(set);
}

/* The place of a map among the object's; with NULL, their number. */
static size_t map_index(const struct bpf_program_set *set, const struct bpf_map *wanted)
{
	size_t index = 0;

	for (const struct bpf_map *map = NULL;
	     (map = bpf_object__next_map(set->object, map)) != wanted;)
		index++;
	return index;
}

/* Likewise among the programs that are loaded. */
static size_t program_index(const struct bpf_program_set *set, const struct bpf_program *wanted)
{
	size_t index = 0;

	for (struct bpf_program *program = NULL;
	     (program = bpf_object__next_program(set->object, program)) != wanted;)
		index += bpf_program__autoload(program);
	return index;
}

static struct bpf_map_desc *loaded_maps(const struct bpf_program_set *set)
{
	return (void *)(set->loaded + 1);
}

static struct bpf_prog_desc *loaded_programs(const struct bpf_program_set *set)
{
	return (void *)(loaded_maps(set) + map_index(set, NULL));
}

void bpf_set_load_in_kernel(struct bpf_program_set *set)
{
	LIBBPF_OPTS(gen_loader_opts, loader);
	struct bpf_loader_ctx *context;
	size_t size;

	if (!set->result)
		set->result = bpf_object__gen_loader(set->object, &loader);
	if (!set->result)
		set->result = bpf_object__load(set->object);
	if (set->result)
		return;
	size = sizeof(*context) + map_index(set, NULL) * sizeof(struct bpf_map_desc) +
	       program_index(set, NULL) * sizeof(struct bpf_prog_desc);
	context = xcalloc(1, size);
	context->sz = (__u32)size;
	set->result = bpf_load_and_run(&(struct bpf_load_and_run_opts){
		context, loader.data, loader.insns, loader.data_sz, loader.insns_sz });
	if (set->result)
		free(context);
	else
		set->loaded = context;
	look_up_types(set);
}

int bpf_set_attach(struct bpf_program_set *set, const char *name)
{
	const struct bpf_program *program = find(set, name);
	int fd = bpf_set_program_fd(set, name), link;

	if (fd < 0)
		return -1;
	if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
		link = bpf_link_create(fd, 0, BPF_TRACE_ITER, NULL);
	else if (bpf_program__type(program) == BPF_PROG_TYPE_TRACING)
		link = bpf_raw_tracepoint_open(NULL, fd);
	else
		link = bpf_raw_tracepoint_open(strchr(bpf_program__section_name(program), '/') + 1,
					       fd);
	if (link < 0) {
		set->result = -errno;
		return -1;
	}
	return *ARRAY_PUSH(set->links, set->link_count) = link;
}

bool bpf_set_attach_kprobe(struct bpf_program_set *set, const char *name, const char *function)
{
	if (find(set, name))
		set->kprobe = bpf_program__attach_kprobe(find(set, name), false, function);
	return set->kprobe;
}

bool bpf_has_btf(void)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) == 0 && kernel_is_at_least(5, 15);
}

int bpf_set_map_fd(const struct bpf_program_set *set, const char *name)
{
	const struct bpf_map *map =
		set->result ? NULL : bpf_object__find_map_by_name(set->object, name);

	if (!map)
		return -1;
	return set->loaded ? loaded_maps(set)[map_index(set, map)].map_fd : bpf_map__fd(map);
}

int bpf_set_program_fd(const struct bpf_program_set *set, const char *name)
{
	const struct bpf_program *program = find(set, name);

	if (!program || !bpf_program__autoload(program))
		return -1;
	return set->loaded ? loaded_programs(set)[program_index(set, program)].prog_fd
			   : bpf_program__fd(program);
}

int bpf_set_explain(const struct bpf_program_set *set, struct error *err)
{
	int code = -set->result;

	if (code == ENOSYS)
		return error_set(err, code, "this kernel, or a seccomp filter, has no bpf() call");
	if (!task_may_use_bpf())
		return error_set(err, EPERM, "BPF needs root, or CAP_BPF and CAP_PERFMON");
	/* libbpf turns a lack of descriptors into other errors. */
	if (code == EMFILE || !descriptors_are_free(LOAD_DESCRIPTORS))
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
		close(set->links[--set->link_count]);
	bpf_link__destroy(set->kprobe);
	for (size_t i = 0; set->loaded && i < program_index(set, NULL); i++)
		close(loaded_programs(set)[i].prog_fd);
	for (size_t i = 0; set->loaded && i < map_index(set, NULL); i++)
		close(loaded_maps(set)[i].map_fd);
	bpf_object__close(set->object);
	free(set->loaded);
	free(set->links);
	*set = (struct bpf_program_set){ 0 };
}
