#ifndef PMTOP_MODEL_ROW_H
#define PMTOP_MODEL_ROW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "model/stack.h"

#define ROW_PID_IDLE 0		  /* its tid is 0, even as ROW_PID_OUTSIDE */
#define ROW_PID_UNATTRIBUTED (-1) /* counts that belong to no known task */
#define ROW_PID_FOLDED (-2)	  /* several tasks: a group, or exited ones of one name */
#define ROW_PID_OUTSIDE (-3)	  /* snapshots only: a task beyond the scope, kept for CPU rows */
#define ROW_TID_QUIET (-3)	  /* the sum of a process's threads that each did next to nothing */
#define ROW_NO_UID UINT32_MAX

#define ROW_IDLE "[idle]"
#define ROW_UNATTRIBUTED "[unattributed]"
#define ROW_UNKNOWN "[unknown]"
#define ROW_OTHER "[other]"

enum row_includes {
	INCLUDES_NOTHING,
	INCLUDES_THREADS,  /* also the threads that it has started since pmtop attached */
	INCLUDES_CHILDREN, /* also its descendants */
};

enum row_unwind {
	UNWIND_NONE,
	UNWIND_COMPLETE,
	UNWIND_INFERRED, /* part of it was read after the sample */
	UNWIND_CUT,
};

enum row_wait {
	WAIT_NONE,
	WAIT_RUNQ,
	WAIT_BLOCKED,
	WAIT_SLEEP,
};

/* Their words in every output and in recordings; "" for the first of each. */
extern const char *const row_includes_words[INCLUDES_CHILDREN + 1];
extern const char *const row_unwind_words[UNWIND_CUT + 1];
extern const char *const row_wait_words[WAIT_SLEEP + 1];

/*
 * Whom a row is about. Names are the kernel's bytes: pass them through base/text.h before
 * showing them. What does not apply, or is not known, is as row_key_blank() leaves it.
 */
struct row_key {
	int cpu;	   /* -1: none or several */
	int package;	   /* of an uncore PMU */
	const char *place; /* CPUs rolled up: "core 4", "package 0", "node 1", "cpu_atom" */

	int pid;
	int tid; /* -1 in a process's row; in a snapshot, its threads that have no row */
	/*
	 * When it started, in ns since boot, rounded down to the clock tick of /proc/PID/stat. The
	 * digits below a tick may tell apart two users of one id.
	 */
	uint64_t process_born, thread_born;
	const char *comm;	  /* the thread's name; the process's in a process's row */
	const char *process_comm; /* snapshots only */
	const char *cmdline;	  /* when asked for */
	const char *cgroup;
	const char *user, *parent_comm;
	int ppid;
	uint32_t uid;
	uint32_t threads;    /* how many the process has, asleep or not; 0 if unknown */
	uint32_t tasks;	     /* how many a group or a folded row stands for */
	uint64_t idle_ns;    /* since it last ran, if it did not run in this interval; else 0 */
	char state[2];	     /* the letter of ps, at the interval's end */
	bool exited;	     /* the thread; the whole process in a process's row */
	bool process_exited; /* snapshots only */
	/* It was outside the scope before this interval or at its end, so did not sleep there. */
	bool joined_scope, left_scope;
	enum row_includes includes;
	const char *group; /* under --group-by */

	const char *symbol, *object;
	const char *file; /* the source of the sampled instruction, when lines are wanted */
	int line;
	enum row_unwind unwind;
	const struct stack_node *stack; /* in the table of the snapshot or frame with this row */
	enum row_wait wait;		/* of an off-CPU sample */
	int gpu;			/* numbered from 0 */
	const char *waker;
	uint64_t samples;
	uint64_t ip;	 /* of a single sample */
	int64_t time_ns; /* of a single sample, since the Unix epoch */

	const char *pmu; /* an uncore family */
	const char *driver;
	const char *device; /* for people: a product name or a bus address */
	const char *engine;
};

static inline struct row_key row_key_blank(void)
{
	return (struct row_key){
		.cpu = -1, .tid = -1, .package = -1, .gpu = -1, .ppid = -1, .uid = ROW_NO_UID
	};
}

/* Makes the key's strings live in `arena`, and its stack in `stacks`; without one it loses it. */
void row_key_keep(struct row_key *key, struct arena *arena, struct stack_table *stacks);

/* One part of a key, as outputs show it. */
struct row_field {
	const char *name; /* its key in JSON, and its name as a view's column */
	const char *heading;
	enum row_field_type {
		ROW_FIELD_ID,	   /* an int */
		ROW_FIELD_COUNT,   /* 4 or 8 bytes, unsigned */
		ROW_FIELD_SECONDS, /* from ns */
		ROW_FIELD_FLAG,
		ROW_FIELD_WORD, /* short, so that a table can align it */
		ROW_FIELD_TEXT,
		ROW_FIELD_STACK,
	} type;
	size_t offset, size;
	const char *const *words; /* of an enum */
	/* It describes a row without naming it: JSON has it when known, tables when asked to. */
	bool detail;
};

struct row_field_value {
	bool known;
	double number;
	const char *text; /* never NULL for a word or a text, else NULL */
};

/* Borrows from the key. A stack has neither number nor text: take `key->stack`. */
struct row_field_value row_field_get(const struct row_field *field, const struct row_key *key);

#endif
