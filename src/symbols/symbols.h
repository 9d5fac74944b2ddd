#ifndef PMTOP_SYMBOLS_SYMBOLS_H
#define PMTOP_SYMBOLS_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SYMBOL_NAME_SIZE 8192
#define SYMBOL_JIT "[jit]"
#define SYMBOL_KERNEL "[kernel]"

/* Turns the addresses of running processes into names. Files are read by background threads. */
struct symbols;

/* A place in a file, in the kernel or in a JIT's code. It outlives the process. */
struct location {
	struct object *object;
	uint64_t offset;
};

/* Mapped memory, as the kernel describes it. */
struct region {
	uint64_t start, end, offset;
	uint64_t inode;
	int64_t mapped_ns; /* since the Unix epoch, or 0 when unknown */
	const char *path;
	bool executable;
};

enum code_kind {
	CODE_NATIVE,
	CODE_KERNEL,
	CODE_JIT,
	CODE_PYTHON,
};

/* What debug information says of an address. */
struct source_place {
	const char **inlined; /* into its function, the outermost first */
	size_t inlined_count;
	const char *file; /* NULL if unknown */
	int line;
};

enum symbols_detail {
	DETAIL_FUNCTION,
	DETAIL_INLINES,
	DETAIL_LINE,
};

/*
 * With `keep_files`, objects stay open for unwinding and for their debug information.
 * symbols_is_scheduler() needs `whole_kernel`.
 */
struct symbols *symbols_new(bool keep_files, bool whole_kernel);
void symbols_free(struct symbols *symbols);

/* What processes did, in the order that it happened. Older ones are looked up in /proc. */
void symbols_forked(struct symbols *symbols, int parent_pid, int pid);
void symbols_executed(struct symbols *symbols, int pid);
void symbols_mapped(struct symbols *symbols, int pid, const struct region *region);
void symbols_exited(struct symbols *symbols, int pid);

/* Some of those events were missed: after this process's exec, or any. */
void symbols_executed_unseen(struct symbols *symbols, int pid);
void symbols_distrust(struct symbols *symbols);

/* Forgets processes that have exited or been quiet. Call it about once a second. */
void symbols_age(struct symbols *symbols);

/* Once an object has loaded, all addresses in one of its functions give the same location. */
struct location symbols_locate(struct symbols *symbols, int pid, int tid, uint64_t address);
struct location symbols_locate_kernel(struct symbols *symbols, uint64_t address);

/* The very address. False if nothing is mapped there; the location is then in `[unknown]`. */
bool symbols_locate_exactly(struct symbols *symbols, int pid, int tid, uint64_t address,
			    struct location *location);
/* The same for all addresses of a function, once its object is known to have no inlines. */
struct location symbols_coarsen(struct location location);
/* A location that stands for a function which is known only by its name. */
struct location symbols_locate_name(struct symbols *symbols, enum code_kind kind, const char *name);
/* The kernel has put new code, such as a BPF program, here. */
void symbols_kernel_code_added(struct symbols *symbols, uint64_t start, uint64_t size,
			       const char *name);
/* Changes whenever the pid starts another program, or is reused. */
uint64_t symbols_process_serial(struct symbols *symbols, int pid);

/* Asks for a location's names. They are there once symbols_ready(), which never waits, is true. */
void symbols_need(struct location location, enum symbols_detail detail);
bool symbols_ready(struct symbols *symbols);
/* Waits a moment for the background threads. It touches no `struct symbols`. */
void symbols_await(void);
enum code_kind symbols_kind(struct location location);
/* Whether it is in one of the kernel's functions that /proc/PID/stack leaves out. */
bool symbols_is_scheduler(struct location location);
struct source_place symbols_source(struct location location);
/*
 * Writes the function's name; else "object+0xoffset", or "[object]" while that is being read.
 * Returns the object's name. Both are untrusted bytes.
 */
const char *symbols_name(struct location location, char symbol[SYMBOL_NAME_SIZE]);

/* Whether kernel addresses were located but the kernel keeps their names from this user. */
bool symbols_kernel_hidden(const struct symbols *symbols);

/* Brings the cache within its bounds. Every location ends here. */
void symbols_trim(struct symbols *symbols);

#endif
