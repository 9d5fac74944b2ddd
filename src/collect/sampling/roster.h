#ifndef PMTOP_COLLECT_SAMPLING_ROSTER_H
#define PMTOP_COLLECT_SAMPLING_ROSTER_H

#include <stdbool.h>
#include <stdint.h>
#include <uthash.h>

#define THREAD_COMM_SIZE 16

/* A thread that has been heard of. A table of them starts as NULL. */
struct roster_entry {
	int tid;
	char comm[THREAD_COMM_SIZE];
	int root_tid;	  /* the watched thread whose events it has inherited, or 0 */
	uint64_t born_ns; /* 0 if before sampling began */
	bool exited, lingered;
	UT_hash_handle hh;
};

struct roster_entry *roster_find(struct roster_entry *table, int tid);

/* Asks /proc for the name of one that is new. */
struct roster_entry *roster_get(struct roster_entry **table, int tid);

struct roster_entry *roster_forked(struct roster_entry **table, int parent_tid, int tid,
				   uint64_t time_ns);

/* Forgets those that had exited by the previous call. With `verify`, /proc says which have. */
void roster_age(struct roster_entry **table, bool verify);
void roster_clear(struct roster_entry **table);

#endif
