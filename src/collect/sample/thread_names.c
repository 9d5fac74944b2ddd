#include "collect/sample/thread_names.h"

#include "base/alloc.h"
#include "sys/fs.h"

struct thread_name *thread_names_find(struct thread_name *table, int tid)
{
	struct thread_name *thread;

	HASH_FIND_INT(table, &tid, thread);
	return thread;
}

static struct thread_name *add(struct thread_name **table, int tid)
{
	struct thread_name *thread = xcalloc(1, sizeof(*thread));

	thread->tid = tid;
	HASH_ADD_INT(*table, tid, thread);
	return thread;
}

static void drop(struct thread_name **table, struct thread_name *thread)
{
	HASH_DEL(*table, thread); /* NOLINT(clang-analyzer-unix.Malloc) */
	free(thread);
}

struct thread_name *thread_names_get(struct thread_name **table, int tid)
{
	struct thread_name *thread = thread_names_find(*table, tid);

	if (!thread) {
		thread = add(table, tid);
		if (fs_read(FS_PROC, thread->comm, sizeof(thread->comm), "%d/comm", tid) < 0) {
			thread->comm[0] = '\0';
			thread->exited = tid > 0;
		}
	}
	return thread;
}

struct thread_name *thread_names_forked(struct thread_name **table, int parent_tid, int tid,
					uint64_t time_ns)
{
	struct thread_name *thread = thread_names_find(*table, tid);
	const struct thread_name *parent;

	if (thread)
		drop(table, thread);
	thread = add(table, tid);
	parent = thread_names_get(table, parent_tid);
	memmove(thread->comm, parent->comm, sizeof(thread->comm));
	thread->root_tid = parent->root_tid;
	thread->out_of_scope = parent->out_of_scope;
	thread->born_ns = time_ns;
	return thread;
}

void thread_names_age(struct thread_name **table, bool verify)
{
	struct thread_name *thread, *next;

	HASH_ITER(hh, *table, thread, next) {
		if (verify && !fs_exists(FS_PROC, "%d", thread->tid))
			thread->exited = true;
		if (thread->exited && thread->lingered)
			drop(table, thread);
		else
			thread->lingered = thread->exited;
	}
}

void thread_names_clear(struct thread_name **table)
{
	struct thread_name *thread, *next;

	HASH_ITER(hh, *table, thread, next)
		drop(table, thread);
}
