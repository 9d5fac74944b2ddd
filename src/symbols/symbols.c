/* Follows what each process has mapped, and so which object an address lies in. */
#include "symbols/symbols.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/loader.h"
#include "symbols/object.h"
#include "symbols/readers.h"
#include "sys/fs.h"

#define MAX_MAPPINGS 16384
#define MAX_ANCESTORS 8
#define MAX_ADDED_CODE 64
#define MAX_GIVEN_NAMES 500000

/* In calls of symbols_age(). A forgotten process that still runs is read from /proc again. */
#define EXITED_MAX_AGE 1
#define QUIET_MAX_AGE 60

struct mapping {
	struct region region; /* owns its path */
	/* NULL until it is bound. After `round` it may have been dropped, and is found by `key`. */
	struct object *object;
	uint64_t round;
	struct object_key key;
};

struct process {
	int pid, parent_pid;
	uint64_t serial;
	struct mapping *mappings; /* by address, never overlapping */
	size_t mapping_count;
	bool complete; /* else /proc may know of older mappings */
	bool exited;
	unsigned age;
	UT_hash_handle hh;
};

struct symbols {
	struct process *processes;
	struct process *latest; /* to be looked up, or NULL */
	struct objects objects;
	uint64_t serial;
	bool kernel_located, kernel_hidden, awaiting;
	uint64_t kernel_code_stamp;
	struct added_code {
		uint64_t start, size;
		char name[128];
	} * added; /* a ring of the latest */
	size_t added_count;
};

struct symbols *symbols_new(bool keep_files, bool whole_kernel)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));

	symbols->objects.keep_files = keep_files;
	if (!whole_kernel)
		objects_open_kernel_probe(&symbols->objects);
	return symbols;
}

static void clear_mappings(struct process *process)
{
	for (size_t i = 0; i < process->mapping_count; i++)
		free((char *)process->mappings[i].region.path);
	process->mapping_count = 0;
}

static void drop_process(struct symbols *symbols, struct process *process)
{
	HASH_DEL(symbols->processes, process); /* NOLINT(clang-analyzer-unix.Malloc) */
	symbols->latest = NULL;
	clear_mappings(process);
	free(process->mappings);
	free(process);
}

void symbols_free(struct symbols *symbols)
{
	struct process *process, *next;

	HASH_ITER(hh, symbols->processes, process, next)
		drop_process(symbols, process);
	objects_clear(&symbols->objects);
	free(symbols->added);
	free(symbols);
}

static struct process *find_process(const struct symbols *symbols, int pid)
{
	struct process *process;

	HASH_FIND_INT(symbols->processes, &pid, process);
	return process;
}

static struct process *get_process(struct symbols *symbols, int pid)
{
	struct process *process = symbols->latest;

	if (!process || process->pid != pid)
		process = find_process(symbols, pid);
	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		process->serial = ++symbols->serial;
		HASH_ADD_INT(symbols->processes, pid, process);
	}
	process->age = 0;
	return symbols->latest = process;
}

/* The index of the first mapping that ends above the address. */
static size_t search(const struct process *process, uint64_t address)
{
	size_t low = 0, high = process->mapping_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (process->mappings[middle].region.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool starts_below(const struct process *process, size_t index, uint64_t address)
{
	return index < process->mapping_count && process->mappings[index].region.start < address;
}

static void insert_at(struct process *process, size_t index, struct mapping mapping)
{
	size_t after = process->mapping_count - index;

	mapping.region.path = xstrdup(mapping.region.path);
	(void)ARRAY_PUSH(process->mappings, process->mapping_count);
	memmove(&process->mappings[index + 1], &process->mappings[index], after * sizeof(mapping));
	process->mappings[index] = mapping;
}

/* Makes sure that no mapping straddles the address. Returns the index of the first above it. */
static size_t split_at(struct process *process, uint64_t address)
{
	size_t index = search(process, address);
	struct mapping upper;

	if (!starts_below(process, index, address))
		return index;
	upper = process->mappings[index];
	upper.region.offset += address - upper.region.start;
	upper.region.start = address;
	process->mappings[index].region.end = address;
	insert_at(process, index + 1, upper);
	return index + 1;
}

/* The kernel reports no unmapping: a new mapping replaces whatever it covers. */
static void add_mapping(struct process *process, const struct region *region)
{
	size_t first = split_at(process, region->start);
	size_t last = split_at(process, region->end);

	for (size_t i = first; i < last; i++)
		free((char *)process->mappings[i].region.path);
	if (first < last)
		memmove(&process->mappings[first], &process->mappings[last],
			(process->mapping_count - last) * sizeof(*process->mappings));
	process->mapping_count -= last - first;
	insert_at(process, first, (struct mapping){ .region = *region });
}

/* By the time that its sample is read, the thread may have left its process behind. */
static int living_thread(const struct process *process, int tid)
{
	return fs_exists(FS_PROC, "%d/root/.", tid) ? tid : process->pid;
}

/* Adds what was mapped before the process was first heard of. */
static void complete_from_proc(struct process *process, int tid)
{
	char *maps = fs_read_all(FS_PROC, "%d/maps", living_thread(process, tid));
	char *rest = maps, *line;

	process->complete = true;
	while ((line = strsep(&rest, "\n")) && process->mapping_count < MAX_MAPPINGS) {
		struct region region;
		size_t index;

		if (!region_parse(line, &region) || !region.executable)
			continue;
		index = search(process, region.start);
		if (!starts_below(process, index, region.end))
			insert_at(process, index, (struct mapping){ .region = region });
	}
	free(maps);
}

static struct process *restart(struct symbols *symbols, int pid)
{
	struct process *process = get_process(symbols, pid);

	clear_mappings(process);
	process->serial = ++symbols->serial;
	process->complete = true;
	process->exited = false;
	return process;
}

void symbols_forked(struct symbols *symbols, int parent_pid, int pid)
{
	struct process *parent = get_process(symbols, parent_pid);
	struct process *child = restart(symbols, pid);

	if (!parent->complete)
		complete_from_proc(parent, parent_pid);
	child->parent_pid = parent_pid;
	child->complete = parent->mapping_count > 0;
	for (size_t i = 0; i < parent->mapping_count; i++)
		insert_at(child, i, parent->mappings[i]);
}

void symbols_executed(struct symbols *symbols, int pid)
{
	restart(symbols, pid);
}

static void distrust(struct process *process)
{
	clear_mappings(process);
	process->complete = false;
}

void symbols_executed_unseen(struct symbols *symbols, int pid)
{
	distrust(restart(symbols, pid));
}

void symbols_mapped(struct symbols *symbols, int pid, const struct region *region)
{
	struct process *process = get_process(symbols, pid);

	/* Most of so many have been unmapped since. */
	if (process->mapping_count >= 2 * MAX_MAPPINGS)
		distrust(process);
	if (region->executable && region->start < region->end)
		add_mapping(process, region);
}

void symbols_exited(struct symbols *symbols, int pid)
{
	struct process *process = find_process(symbols, pid);

	if (process)
		process->exited = true;
}

void symbols_distrust(struct symbols *symbols)
{
	for (struct process *process = symbols->processes; process; process = process->hh.next)
		distrust(process);
}

void symbols_age(struct symbols *symbols)
{
	struct process *process, *next;

	HASH_ITER(hh, symbols->processes, process, next)
		if (++process->age > (process->exited ? EXITED_MAX_AGE : QUIET_MAX_AGE))
			drop_process(symbols, process);
}

/* The nearest ancestor that still runs; it most likely sees the same files. */
static int living_ancestor(const struct symbols *symbols, const struct process *process)
{
	int pid = process->parent_pid;

	for (int i = 0; i < MAX_ANCESTORS; i++) {
		process = find_process(symbols, pid);
		if (!process || !process->parent_pid || fs_exists(FS_PROC, "%d/root/.", pid))
			break;
		pid = process->parent_pid;
	}
	return pid;
}

static bool is_file(const char *path)
{
	static const char *const memory[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(memory); i++)
		if (text_starts_with(path, memory[i]))
			return false;
	return path[0] == '/';
}

static struct object *bind_mapping(struct symbols *symbols, const struct process *process, int tid,
				   const struct region *region)
{
	struct objects *objects = &symbols->objects;
	struct object *object = NULL;

	/* A 32-bit process has another vDSO than ours. */
	if (strcmp(region->path, OBJECT_VDSO) == 0)
		return region->start > UINT32_MAX ? objects_get_vdso(objects)
						  : objects_get_bare(objects, OBJECT_VDSO);
	if (is_file(region->path))
		object = objects_get_file(objects, region, living_thread(process, tid),
					  living_ancestor(symbols, process));
	return object ? object : objects_get_jit(objects, process->pid, process->serial);
}

static struct mapping *find_mapping(const struct process *process, uint64_t address)
{
	size_t index = search(process, address);

	return starts_below(process, index, address + 1) ? &process->mappings[index] : NULL;
}

bool symbols_locate_exactly(struct symbols *symbols, int pid, int tid, uint64_t address,
			    struct location *location)
{
	struct process *process = get_process(symbols, pid);
	struct mapping *mapping = find_mapping(process, address);
	struct object *object;

	if (!mapping && !process->complete) {
		complete_from_proc(process, tid);
		mapping = find_mapping(process, address);
	}
	if (!mapping) {
		*location = (struct location){ objects_get_bare(&symbols->objects, "[unknown]"),
					       address };
		return false;
	}
	object = mapping->object;
	if (object && mapping->round != symbols->objects.round)
		object = objects_find(&symbols->objects, &mapping->key);
	if (!object) {
		object = bind_mapping(symbols, process, tid, &mapping->region);
		mapping->key = object->key;
	}
	mapping->object = object;
	mapping->round = symbols->objects.round;
	/* The offset of a mapping that has no file means nothing. */
	if (!object->jit)
		address += (mapping->region.path[0] == '/' ? mapping->region.offset : 0) -
			   mapping->region.start;
	*location = (struct location){ object, address };
	return true;
}

struct location symbols_locate(struct symbols *symbols, int pid, int tid, uint64_t address)
{
	struct location location;

	symbols_locate_exactly(symbols, pid, tid, address, &location);
	return object_locate(location.object, location.offset);
}

uint64_t symbols_process_serial(struct symbols *symbols, int pid)
{
	return get_process(symbols, pid)->serial;
}

struct location symbols_locate_name(struct symbols *symbols, enum code_kind kind, const char *name)
{
	struct object *object = objects_get_bare(&symbols->objects,
						 kind == CODE_KERNEL ? SYMBOL_KERNEL : "[python]");
	struct address_name *known;

	if (object->names.count >= MAX_GIVEN_NAMES)
		name = object->name;
	known = address_names_get(&object->names, hash_text(0, name));
	object->kind = kind;
	object->given_names = true;
	if (!known->symbol)
		known->symbol = arena_strdup(&object->names.arena, name);
	return (struct location){ object, known->offset };
}

void symbols_kernel_code_added(struct symbols *symbols, uint64_t start, uint64_t size,
			       const char *name)
{
	struct added_code *code;

	if (!symbols->added)
		symbols->added = xcalloc(MAX_ADDED_CODE, sizeof(*symbols->added));
	code = &symbols->added[symbols->added_count++ % MAX_ADDED_CODE];
	*code = (struct added_code){ start, size };
	snprintf(code->name, sizeof(code->name), "%s", name);
}

struct location symbols_locate_kernel(struct symbols *symbols, uint64_t address)
{
	for (size_t back = 1; back <= symbols->added_count && back <= MAX_ADDED_CODE; back++) {
		const struct added_code *code =
			&symbols->added[(symbols->added_count - back) % MAX_ADDED_CODE];

		if (address - code->start < code->size)
			return symbols_locate_name(symbols, CODE_KERNEL, code->name);
	}
	if (!symbols->kernel_code_stamp)
		symbols->kernel_code_stamp = kernel_code_stamp();
	symbols->kernel_located = true;
	return object_locate(objects_get_kernel(&symbols->objects), address);
}

/* Sampling some tasks brings no record of the code that others load into the kernel. */
static void check_kernel_code(struct symbols *symbols)
{
	uint64_t stamp = kernel_code_stamp();

	if (stamp != symbols->kernel_code_stamp)
		objects_reload_kernel(&symbols->objects);
	symbols->kernel_code_stamp = stamp;
}

bool symbols_ready(struct symbols *symbols)
{
	bool first = !symbols->awaiting, ready;

	symbols->awaiting = true;
	if (first && symbols->kernel_located)
		check_kernel_code(symbols);
	ready = objects_ready(&symbols->objects, first);
	if (symbols->kernel_located) {
		const struct object *kernel = objects_get_kernel(&symbols->objects);

		symbols->kernel_hidden = !kernel->load && !kernel->probe && !kernel->table.count;
	}
	return ready;
}

void symbols_await(void)
{
	load_await_any();
}

bool symbols_kernel_hidden(const struct symbols *symbols)
{
	return symbols->kernel_hidden;
}

void symbols_trim(struct symbols *symbols)
{
	symbols->kernel_located = symbols->awaiting = false;
	objects_trim(&symbols->objects);
}
