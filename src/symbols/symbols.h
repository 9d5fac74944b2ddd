#ifndef PMTOP_SYMBOLS_SYMBOLS_H
#define PMTOP_SYMBOLS_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

#define SYMBOL_NAME_SIZE 1024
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

struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);

/* What processes did, in the order that it happened. Older ones are looked up in /proc. */
void symbols_forked(struct symbols *symbols, int parent_pid, int pid);
void symbols_executed(struct symbols *symbols, int pid);
void symbols_mapped(struct symbols *symbols, int pid, const struct region *region);
void symbols_exited(struct symbols *symbols, int pid);

/* Some of those events were missed. */
void symbols_distrust(struct symbols *symbols);

/* Forgets processes that have exited or been quiet. Call it about once a second. */
void symbols_age(struct symbols *symbols);

/* Once an object has loaded, all addresses in one of its functions give the same location. */
struct location symbols_locate(struct symbols *symbols, int pid, int tid, uint64_t address);
struct location symbols_locate_kernel(struct symbols *symbols, uint64_t address);

/* Waits until the objects located since the last trim have loaded, or the time is up. */
void symbols_wait(struct symbols *symbols, unsigned timeout_ms);

/*
 * Writes the function's name, or else "object+0xoffset", or "[loading]". Returns the object's
 * name. Both are untrusted bytes.
 */
const char *symbols_name(struct location location, char symbol[SYMBOL_NAME_SIZE]);

/* Whether kernel addresses were located but the kernel keeps their names from this user. */
bool symbols_kernel_hidden(const struct symbols *symbols);

/* Brings the cache within its bounds. Every location ends here. */
void symbols_trim(struct symbols *symbols);

#endif
