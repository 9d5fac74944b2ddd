#include "symbols/object.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/elf_file.h"
#include "symbols/files.h"
#include "symbols/jit.h"
#include "symbols/loader.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/kernel_symbol.h"

/* Beyond what the latest interval used. */
#define CACHE_MAX_BYTES ((size_t)64 << 20)
#define CACHE_MAX_OBJECTS 512
/* Debug information that stays open between intervals. Of the rest only the answers are kept. */
#define DEBUG_MAX_BYTES ((size_t)256 << 20)
#define MAX_ADDRESS_NAMES 200000
/* A JIT's object holds a descriptor, so it goes sooner. */
#define JIT_MAX_IDLE_ROUNDS 8

#define DELETED " (deleted)"

bool region_parse(const char *line, struct region *region)
{
	char access[5] = "";
	int path = 0;

	*region = (struct region){ 0 };
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
		   &region->start, &region->end, access, &region->offset, &region->inode,
		   &path) != 5)
		return false;
	region->executable = access[2] == 'x';
	region->path = line + path;
	return true;
}

struct object *objects_find(struct objects *objects, const struct object_key *key)
{
	struct object *object;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no gaps */
	HASH_FIND(hh, objects->by_key, key, sizeof(*key), object);
	if (object)
		object->used_round = objects->round;
	return object;
}

static struct object *add(struct objects *objects, const struct object_key *key, const char *name)
{
	struct object *object = xcalloc(1, sizeof(*object));

	object->key = *key;
	object->name = xstrdup(name);
	object->fd = object->root_fd = -1;
	object->used_round = objects->round;
	HASH_ADD(hh, objects->by_key, key, sizeof(object->key), object);
	return object;
}

static void drop(struct objects *objects, struct object *object)
{
	HASH_DEL(objects->by_key, object); /* NOLINT(clang-analyzer-unix.Malloc) */
	load_abandon(object->load);
	jit_map_free(object->jit);
	symtab_clear(&object->table);
	address_names_clear(&object->names);
	cfi_free(object->cfi);
	free(object->python);
	file_close(object->fd);
	file_close(object->root_fd);
	free(object->name);
	free(object);
}

static void start_load(struct object *object, symbol_reader *read, int fd, int root_fd)
{
	struct symbol_source source = { fd, root_fd, xstrdup(object->name) };

	object->load = load_start(read, source);
}

static void finish_load(struct object *object)
{
	if (object->load && load_finish(object->load, &object->table))
		object->load = NULL;
}

struct object *objects_get_bare(struct objects *objects, const char *name)
{
	struct object_key key = { .size = strlen(name), .name_hash = hash_text(0, name) };
	struct object *object = objects_find(objects, &key);

	return object ? object : add(objects, &key, name);
}

static int open_kallsyms(void)
{
	char *path = fs_path(FS_PROC, "kallsyms");
	struct stat status;
	int fd = file_open_regular(AT_FDCWD, path, 0, &status);

	free(path);
	return fd;
}

void objects_open_kernel_probe(struct objects *objects)
{
	struct kernel_symbol_probe *probe =
		fs_root_is_default(FS_PROC) ? kernel_symbol_probe_open() : NULL;
	int fd = probe ? open_kallsyms() : -1;

	if (fd >= 0 && kernel_symbols_are_shown(fd))
		objects->probe = probe;
	else
		kernel_symbol_probe_close(probe);
	file_close(fd);
}

static void load_kernel(const struct objects *objects, struct object *object)
{
	object->probe = objects->probe;
	if (object->probe)
		symtab_clear(&object->table);
	else
		start_load(object, symbols_read_kallsyms, open_kallsyms(), -1);
}

struct object *objects_get_kernel(struct objects *objects)
{
	static const struct object_key key = { .modified_ns = 1 };
	struct object *object = objects_find(objects, &key);

	if (!object) {
		object = add(objects, &key, SYMBOL_KERNEL);
		object->kind = CODE_KERNEL;
		load_kernel(objects, object);
	}
	return object;
}

void objects_reload_kernel(struct objects *objects)
{
	struct object *object = objects_get_kernel(objects);

	load_abandon(object->load);
	object->load = NULL;
	load_kernel(objects, object);
}

struct object *objects_get_vdso(struct objects *objects)
{
	static const struct object_key key = { .modified_ns = 2 };
	struct object *object = objects_find(objects, &key);

	if (!object) {
		object = add(objects, &key, OBJECT_VDSO);
		start_load(object, symbols_read_vdso, -1, -1);
	}
	return object;
}

static void reload_jit(struct object *object)
{
	int fd = object->load ? -1 : jit_map_open_changed(object->jit);

	if (fd >= 0)
		start_load(object, symbols_read_jit_map, fd, -1);
}

struct object *objects_get_jit(struct objects *objects, int pid, uint64_t serial)
{
	struct object_key key = { .inode = serial };
	struct object *object = objects_find(objects, &key);

	if (!object) {
		object = add(objects, &key, "[anon]");
		object->jit = jit_map_new(pid);
		object->kind = CODE_JIT;
		reload_jit(object);
	}
	return object;
}

/*
 * Whatever is at a path now may not be what was mapped. Devices are not compared, nor the top of
 * the inode number, since overlayfs and btrfs report others to stat() than to perf.
 */
static int keep_if_mapped(int fd, const struct stat *status, const struct region *region,
			  int64_t changed_ns)
{
	if (fd < 0)
		return -1;
	/* A time in the future is from another machine's clock. */
	if ((uint32_t)status->st_ino == (uint32_t)region->inode &&
	    (!region->mapped_ns || changed_ns <= region->mapped_ns || changed_ns > clock_unix_ns()))
		return fd;
	close(fd);
	return -1;
}

/* Takes over the path. Deleting a file changes its ctime, so here the mtime counts too. */
static int open_by_link(char *link, const struct region *region, bool writable, struct stat *status)
{
	int fd = file_open_regular(AT_FDCWD, link, 0, status);

	free(link);
	if (fd < 0 || !writable)
		return keep_if_mapped(fd, status, region, 0);
	return keep_if_mapped(fd, status, region,
			      MIN(file_time_ns(status->st_mtim), file_time_ns(status->st_ctim)));
}

/* `cp -p` overwrites a file and puts an old mtime on it, so here only the ctime counts. */
static int open_by_name(int folder_fd, const char *name, const struct region *region,
			struct stat *status)
{
	int fd = file_open_guarded(folder_fd, name, status);

	return fd < 0 ? -1 : keep_if_mapped(fd, status, region, file_time_ns(status->st_ctim));
}

static int open_mapped(const struct region *region, const char *name, int tid, int root_fd,
		       struct stat *status)
{
	/* These links reach a deleted file too, but the first needs privilege. */
	int fd = open_by_link(fs_path(FS_PROC, "%d/map_files/%" PRIx64 "-%" PRIx64, tid,
				      region->start, region->end),
			      region, true, status);

	/* The kernel lets nobody write to a running program. */
	if (fd < 0)
		fd = open_by_link(fs_path(FS_PROC, "%d/exe", tid), region, false, status);
	if (fd < 0)
		fd = open_by_name(root_fd, name + 1, region, status);
	return fd < 0 ? open_by_name(AT_FDCWD, name, region, status) : fd;
}

static bool is_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* Takes over both descriptors. */
static struct object *get_opened(struct objects *objects, const char *name, int fd, int root_fd,
				 const struct stat *status)
{
	struct object_key key = { status->st_dev, status->st_ino, status->st_size,
				  file_time_ns(status->st_mtim), hash_text(0, name) };
	struct object *object = objects_find(objects, &key);

	if (object) {
		close(fd);
		file_close(root_fd);
		return object;
	}
	object = add(objects, &key, name);
	if (objects->keep_files) {
		object->fd = file_copy(fd);
		object->root_fd = file_copy(root_fd);
	}
	start_load(object, symbols_read_elf, fd, root_fd);
	return object;
}

/* Where the process has mapped the start of the region's file, or 0. */
static uint64_t find_base(int tid, const struct region *region)
{
	char *maps = fs_read_all(FS_PROC, "%d/maps", tid);
	char *rest = maps, *line;
	uint64_t base = 0;
	struct region other;

	while ((line = strsep(&rest, "\n")))
		if (region_parse(line, &other) && other.inode == region->inode &&
		    other.offset == 0 && other.start <= region->start)
			base = other.start;
	free(maps);
	return base;
}

/* For a file that cannot be opened. What is read is not shared with other processes. */
static struct object *get_from_memory(struct objects *objects, const char *name,
				      const struct region *region, int tid)
{
	struct symbol_source source = { -1, -1, .base = find_base(tid, region) };
	struct object_key key = { tid, region->inode, source.base, region->mapped_ns,
				  hash_text(0, name) };
	struct object *object = objects_find(objects, &key);
	char *path = fs_path(FS_PROC, "%d/mem", tid);

	if (!object && source.base && (source.fd = open(path, O_RDONLY | O_CLOEXEC)) >= 0) {
		object = add(objects, &key, name);
		object->load = load_start(symbols_read_memory, source);
	}
	free(path);
	return object ? object : objects_get_bare(objects, name);
}

struct object *objects_get_file(struct objects *objects, const struct region *region, int tid,
				int relative)
{
	size_t cut = text_ends_with(region->path, DELETED) ? strlen(DELETED) : 0;
	char *name = xstrndup(region->path, strlen(region->path) - cut);
	bool in_memory = text_starts_with(name, "/memfd:");
	int root_fd = file_open_root(tid);
	struct object *object;
	struct stat status;
	int fd;

	if (root_fd < 0)
		root_fd = file_open_root(relative);
	fd = open_mapped(region, name, tid, root_fd, &status);
	if (fd >= 0 && is_elf(fd)) {
		object = get_opened(objects, name, fd, root_fd, &status);
	} else {
		file_close(fd);
		file_close(root_fd);
		object = in_memory || fd >= 0 ? NULL : get_from_memory(objects, name, region, tid);
	}
	free(name);
	return object;
}

bool objects_ready(struct objects *objects, bool first)
{
	bool ready = true;

	for (struct object *object = objects->by_key; object; object = object->hh.next) {
		if (!object->needed)
			continue;
		object->jit_is_stale |= first && object->jit;
		finish_load(object);
		if (object->jit_is_stale && !object->load) {
			reload_jit(object);
			object->jit_is_stale = false;
		}
		ready &= object_answer_questions(object) && !object->load;
	}
	return ready;
}

static int latest_first(const struct object *a, const struct object *b)
{
	return (a->used_round < b->used_round) - (a->used_round > b->used_round);
}

void objects_trim(struct objects *objects)
{
	struct object *object, *next;
	size_t bytes = 0, count = 0, debug_budget = DEBUG_MAX_BYTES;

	HASH_SORT(objects->by_key, latest_first);
	HASH_ITER(hh, objects->by_key, object, next) {
		uint64_t idle_rounds = objects->round - object->used_round;

		finish_load(object);
		object->needed = false;
		address_names_limit(&object->names, &debug_budget);
		if (object->names.count > MAX_ADDRESS_NAMES && !object->given_names)
			address_names_clear(&object->names);
		if (idle_rounds == 0)
			continue;
		bytes += symtab_bytes(&object->table) + cfi_bytes(object->cfi);
		if (++count > CACHE_MAX_OBJECTS || bytes > CACHE_MAX_BYTES ||
		    (object->jit && idle_rounds > JIT_MAX_IDLE_ROUNDS))
			drop(objects, object);
	}
	objects->round++;
}

void objects_clear(struct objects *objects)
{
	struct object *object, *next;

	HASH_ITER(hh, objects->by_key, object, next)
		drop(objects, object);
	kernel_symbol_probe_close(objects->probe);
	objects->probe = NULL;
}

struct cfi *object_cfi(struct object *object)
{
	char *image = NULL;

	if (!object->cfi && object->fd >= 0) {
		object->cfi = cfi_new(elf_file_open(object->fd), NULL);
	} else if (!object->cfi && object->key.modified_ns == 2 && !object->key.inode) {
		Elf *elf = elf_file_open_vdso(&image);

		object->cfi = cfi_new(elf, image);
	}
	return object->cfi;
}

struct location object_locate(struct object *object, uint64_t offset)
{
	const struct symbol *symbol;

	/* A JIT's list may yet catch up with its code, and so may the kernel's. */
	if (object->kind != CODE_NATIVE)
		return (struct location){ object, offset };
	finish_load(object);
	symbol = symtab_find(&object->table, offset);
	return (struct location){ object, symbol ? symbol->start : offset };
}
