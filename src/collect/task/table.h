#ifndef PMTOP_COLLECT_TASK_TABLE_H
#define PMTOP_COLLECT_TASK_TABLE_H

#include "collect/scope.h"
#include "collect/task/task.h"
#include "model/row.h"

/*
 * The tasks that any source has met lately. The collector owns it, and it outlives the sources. It
 * belongs to the collector's thread, except where a function says otherwise. A task's address holds
 * until the interval ends.
 */
struct task_table;

/* Borrows the scope, and notes which tasks its ids mean now. */
struct task_table *task_table_new(const struct scope *scope);
void task_table_free(struct task_table *table);

/* Makes every fact out of date, and forgets the tasks that have exited or were not asked for. */
void task_table_end_interval(struct task_table *table);

/* Forgets what a task source has noted for its own use, before another takes over. */
void task_table_forget_source(struct task_table *table);

/* Asks nothing of /proc; NULL if the table does not have it. */
struct task *task_table_find(struct task_table *table, int tid);

/*
 * The task that has this id now, which costs one read of its stat file in each interval. If it is
 * gone, the last that had it, with `exited` set; NULL if there was none.
 */
struct task *task_table_get(struct task_table *table, int pid, int tid);

/* Never NULL: a process that /proc does not show is called "[unknown]". */
struct task *task_table_get_process(struct task_table *table, int pid);
/* The same for a caller that has read the thread's stat file already. Never NULL. */
struct task *task_table_put_stat(struct task_table *table, int pid, int tid,
				 const struct task_stat *stat);

/* The same for BPF, which will set the name. A start time is 0 where BPF does not know it. */
struct task *task_table_put(struct task_table *table, int pid, int tid, uint64_t process_born,
			    uint64_t thread_born);

/*
 * A key with the task's identity, names, owner, parent, state and `idle_ns`; also its TASK_CGROUP
 * and TASK_CMDLINE if `facts` has them. It borrows from the table.
 */
struct row_key task_table_key(struct task_table *table, struct task *task, unsigned facts);

/* The key of the row for the threads of the task's process that have no row of their own. */
struct row_key task_table_rest_key(struct task_table *table, struct task *task, unsigned facts);

/*
 * Notes that a task ran for `cpu_ns` of an interval of `interval_ns`, last at `when_ns` by
 * clock_now_ns(). Its key has `idle_ns` in the intervals in which this is not called.
 */
void task_table_ran(struct task *task, uint64_t cpu_ns, uint64_t interval_ns, uint64_t when_ns);

/* A thread has run without getting a row, so what the table knows of it is out of date. */
void task_table_drop(struct task_table *table, int tid);

/* Of an interval. */
#define TASK_BUSY_SHARE 0.05

/* Whether it was busy not long ago, and so keeps a row though it has stopped running. */
bool task_was_busy(const struct task *task, uint64_t now_ns);

/* Whether the scope takes in this thread: everything but its CPUs, which are not a task's own. */
bool task_in_scope(struct task_table *table, struct task *task);

/* Whether it takes in at least one thread of the task's process. */
bool task_process_in_scope(struct task_table *table, struct task *task);

/* Whether it takes in all threads of the task's process, later ones too. */
bool task_whole_process_in_scope(struct task_table *table, struct task *task);
/* Whether -p or the command takes in its process, whatever its user and cgroup. */
bool task_is_listed(struct task_table *table, struct task *task);
/*
 * The same as task_in_scope(), for any thread of pmtop. It reads /proc at each call, but takes
 * `comm` for the process's name unless that is NULL.
 */
bool task_ids_in_scope(struct task_table *table, int pid, int tid, const char *comm);
/* Likewise for task_is_listed(). */
bool task_id_is_listed(struct task_table *table, int pid);

/* For any thread: a source saw this fork, so the child stays a descendant if it is orphaned. */
void task_table_forked(struct task_table *table, int parent_pid, int child_pid);

/* The processes with a thread in scope now, in rising order, for the caller to free. */
size_t task_table_list_scope(struct task_table *table, int **pids);

/* Whether the scope lists tasks, all of them have exited, and no later one can join. */
bool task_table_scope_ended(struct task_table *table);

#endif
