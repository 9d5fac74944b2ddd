#include "collect/sampling/roster.h"

#include "base/alloc.h"
#include "sys/fs.h"

struct roster_entry *roster_find(struct roster_entry *table, int tid)
{
	struct roster_entry *thread;

	HASH_FIND_INT(table, &tid, thread);
	return thread;
}

static struct roster_entry *add(struct roster_entry **table, int tid)
{
	struct roster_entry *thread = xcalloc(1, sizeof(*thread));

	thread->tid = tid;
	HASH_ADD_INT(*table, tid, thread);
	return thread;
}

static void drop(struct roster_entry **table, struct roster_entry *thread)
{
	HASH_DEL(*table, thread); /* NOLINT(clang-analyzer-unix.Malloc) */
	free(thread);
}

struct roster_entry *roster_get(struct roster_entry **table, int tid)
{
	struct roster_entry *thread = roster_find(*table, tid);

	if (!thread) {
		thread = add(table, tid);
		if (fs_read(FS_PROC, thread->comm, sizeof(thread->comm), "%d/comm", tid) < 0) {
			thread->comm[0] = '\0';
			thread->exited = tid > 0;
		}
	}
	return thread;
}

struct roster_entry *roster_forked(struct roster_entry **table, int parent_tid, int tid,
				   uint64_t time_ns)
{
	struct roster_entry *thread = roster_find(*table, tid);
	const struct roster_entry *parent;

	if (thread)
		drop(table, thread);
	thread = add(table, tid);
	parent = roster_get(table, parent_tid);
	memmove(thread->comm, parent->comm, sizeof(thread->comm));
	thread->root_tid = parent->root_tid;
	thread->born_ns = time_ns;
	return thread;
}

void roster_age(struct roster_entry **table, bool verify)
{
	struct roster_entry *thread, *next;

	HASH_ITER(hh, *table, thread, next) {
		if (verify && !fs_exists(FS_PROC, "%d", thread->tid))
			thread->exited = true;
		if (thread->exited && thread->lingered)
			drop(table, thread);
		else
			thread->lingered = thread->exited;
	}
}

void roster_clear(struct roster_entry **table)
{
	struct roster_entry *thread, *next;

	HASH_ITER(hh, *table, thread, next)
		drop(table, thread);
}
