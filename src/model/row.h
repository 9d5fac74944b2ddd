#ifndef PMTOP_MODEL_ROW_H
#define PMTOP_MODEL_ROW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "model/view.h"

#define ROW_PID_IDLE 0		  /* its tid is 0, even as ROW_PID_OUTSIDE */
#define ROW_PID_UNATTRIBUTED (-1) /* counts that belong to no known task */
#define ROW_PID_FOLDED (-2)	  /* exited tasks of one name, in a total */
#define ROW_PID_OUTSIDE (-3)	  /* snapshots only: a task beyond the scope, kept for CPU rows */

#define ROW_IDLE "[idle]"
#define ROW_UNATTRIBUTED "[unattributed]"

enum row_includes {
	INCLUDES_NOTHING,
	INCLUDES_THREADS,  /* also the threads that it has started since pmtop attached */
	INCLUDES_CHILDREN, /* also its descendants */
};

/*
 * Whom a row is about. Names are the kernel's bytes: pass them through base/text.h before
 * showing them. What does not apply is NULL, or as row_key_blank() leaves it.
 */
struct row_key {
	int cpu;	   /* -1: none or several */
	const char *place; /* CPUs rolled up: "core 4", "package 0", "node 1", "cpu_atom" */

	int pid;
	int tid;	       /* -1 in a process's row */
	uint64_t process_born; /* tell apart the users of one id; no other meaning */
	uint64_t thread_born;
	const char *comm;	  /* the thread's name; the process's in a process's row */
	const char *process_comm; /* snapshots only */
	const char *cmdline;	  /* when asked for */
	bool exited;		  /* the thread; the whole process in a process's row */
	bool process_exited;	  /* snapshots only */
	enum row_includes includes;
	const char *cgroup;

	const char *symbol, *object;
	uint64_t samples;
	uint64_t ip;	 /* of a single sample */
	int64_t time_ns; /* of a single sample, since the Unix epoch */

	const char *pmu; /* an uncore family */
	int package;

	int gpu; /* numbered from 0 */
	const char *driver;
	const char *device; /* for people: a product name or a bus address */
	const char *engine;
};

struct row_key row_key_blank(void);

/* Makes the key's strings live in `arena`. */
void row_key_keep(struct row_key *key, struct arena *arena);

/* Equal for the same CPU, task, function or device in any interval, whatever its name is by then.
 */
bool row_key_same(enum pane_kind kind, const struct row_key *a, const struct row_key *b);
uint64_t row_key_hash(enum pane_kind kind, const struct row_key *key);

/* The order of ids, for panes that are not sorted by a column and for ties. */
int row_key_compare(enum pane_kind kind, const struct row_key *a, const struct row_key *b);

#define ROW_ID_SIZE 48

/* CSV's `id` and `name`: "4711" and "postgres", "0" and "rcs0". The name is never NULL. */
char *row_key_id(enum pane_kind kind, const struct row_key *key, char out[ROW_ID_SIZE]);
const char *row_key_name(enum pane_kind kind, const struct row_key *key);

#endif
