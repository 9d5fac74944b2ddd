#ifndef PMTOP_COLLECT_SAMPLE_THREAD_NAMES_H
#define PMTOP_COLLECT_SAMPLE_THREAD_NAMES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/hash_table.h"

#define THREAD_COMM_SIZE 16

/* A thread that has been heard of. A table of them starts as NULL. */
struct thread_name {
	int tid;
	char comm[THREAD_COMM_SIZE];
	int root_tid;	  /* the watched thread whose events it has inherited, or 0 */
	uint64_t born_ns; /* 0 if before sampling began */
	uint64_t exited_ns;
	uint64_t scope_checked_ns;
	bool renamed;	     /* since then */
	bool awaits_mapping; /* since its exec */
	bool has_execed, exited, lingered, out_of_scope;
	UT_hash_handle hh;
};

struct thread_name *thread_names_find(struct thread_name *table, int tid);

/* Asks /proc for the name of one that is new. */
struct thread_name *thread_names_get(struct thread_name **table, int tid);

struct thread_name *thread_names_forked(struct thread_name **table, int parent_tid, int tid,
					uint64_t time_ns);

/* Forgets those that had exited by the previous call. With `verify`, /proc says which have. */
void thread_names_age(struct thread_name **table, bool verify);
void thread_names_clear(struct thread_name **table);

#endif
