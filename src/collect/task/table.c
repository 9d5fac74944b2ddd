#include "collect/task/table.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/task/members.h"
#include "sys/clock.h"
#include "sys/fs.h"

/* Ids are dense and spread by themselves, and each link of a chain is a cache miss. */
#undef HASH_FUNCTION
#define HASH_FUNCTION(id, size, hash) ((hash) = (unsigned)*(id))
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 3U

#define KEPT_INTERVALS 64
/* A task that was busy keeps its row for this long after it stops. */
#define STOPPED_ROW_NS (60 * NS_PER_S)

struct user {
	uint32_t uid;
	const char *name;
	UT_hash_handle hh;
};

struct task_table {
	const struct scope *scope;
	struct members *members;
	struct task *tasks;
	struct task **replaced; /* their ids are others' now, but they may still be pointed to */
	size_t replaced_count;
	struct user *users;
	uint64_t interval, began_ns;
};

struct task_table *task_table_new(const struct scope *scope)
{
	struct task_table *table = xcalloc(1, sizeof(*table));

	table->scope = scope;
	table->members = members_new(scope);
	table->began_ns = clock_now_ns();
	return table;
}

static void free_task(struct task *task)
{
	if (task->leader != task)
		task->leader->member_count--;
	free(task->cmdline);
	free(task->cgroup);
	free(task->usage);
	free(task);
}

static bool has_expired(const struct task_table *table, const struct task *task)
{
	/* An exited task stays for one more interval, in which its last counts may fall. */
	return !task->member_count &&
	       table->interval - task->used_interval >= (task->exited ? 1 : KEPT_INTERVALS);
}

static void expire(struct task_table *table)
{
	struct task *task = NULL, *next;
	size_t kept = 0;

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
	HASH_ITER(hh, table->tasks, task, next) {
		task->known = 0;
		if (!has_expired(table, task))
			continue;
		HASH_DEL(table->tasks, task); /* NOLINT(clang-analyzer-unix.Malloc) */
		free_task(task);
	}
	for (size_t i = 0; i < table->replaced_count; i++) {
		if (table->replaced[i]->member_count)
			table->replaced[kept++] = table->replaced[i];
		else
			free_task(table->replaced[i]);
	}
	table->replaced_count = kept;
}

void task_table_end_interval(struct task_table *table)
{
	expire(table);
	members_sweep(table->members);
	table->interval++;
	table->began_ns = clock_now_ns();
}

void task_table_free(struct task_table *table)
{
	struct user *user = table->users, *next;

	table->interval += KEPT_INTERVALS;
	while (table->tasks || table->replaced_count)
		expire(table);
	HASH_CLEAR(hh, table->users);
	for (; user; user = next) {
		next = user->hh.next;
		free(user);
	}
	members_free(table->members);
	free(table->replaced);
	free(table);
}

void task_table_forget_source(struct task_table *table)
{
	for (struct task *task = table->tasks; task; task = task->hh.next) {
		task->stamp = task->row_interval = 0;
		task->waits = (struct task_waits){ 0 };
		task_forget_usage(task);
	}
}

struct task *task_table_find(struct task_table *table, int tid)
{
	struct task *task;

	HASH_FIND_INT(table->tasks, &tid, task);
	if (task)
		task->used_interval = table->interval;
	return task;
}

/* `leader` is NULL for a leader. */
static struct task *put(struct task_table *table, int tid, uint64_t start, bool from_bpf,
			struct task *leader)
{
	struct task *task = task_table_find(table, tid);
	uint64_t born;

	if (task && task_was_born_at(task, start, from_bpf) &&
	    task->leader == (leader ? leader : task)) {
		task->stamp = from_bpf ? start : task->stamp;
		return task;
	}
	born = task_born_at(start);
	if (task) {
		HASH_DEL(table->tasks, task);
		task->exited = true;
		*ARRAY_PUSH(table->replaced, table->replaced_count) = task;
		if (task_born_at(task->born) == born)
			born = task->born + 1;
	}
	task = xcalloc(1, sizeof(*task));
	*task = (struct task){ .pid = leader ? leader->pid : tid,
			       .tid = tid,
			       .born = born,
			       .stamp = from_bpf ? start : 0,
			       .leader = leader ? leader : task,
			       .ppid = -1,
			       .uid = ROW_NO_UID,
			       .used_interval = table->interval };
	if (leader)
		leader->member_count++;
	HASH_ADD_INT(table->tasks, tid, task);
	return task;
}

static struct task *put_traced(struct task_table *table, int tid, uint64_t stamp,
			       struct task *leader)
{
	int pid = leader ? leader->pid : tid;
	struct task *task = stamp ? NULL : task_table_find(table, tid);
	struct task_stat stat;

	if (stamp)
		return put(table, tid, stamp, true, leader);
	/* It is older than the tracing, so any task that took its id since would have a stamp. */
	if (task && task->pid == pid && !task->stamp)
		return task;
	return put(table, tid,
		   task || task_read_stat(pid, tid, &stat) ? 0 : task_born_of_stat(&stat), false,
		   leader);
}

struct task *task_table_put(struct task_table *table, int pid, int tid, uint64_t process_born,
			    uint64_t thread_born)
{
	struct task *leader = put_traced(table, pid, process_born, NULL);

	return tid == pid ? leader : put_traced(table, tid, thread_born, leader);
}

struct task *task_table_put_stat(struct task_table *table, int pid, int tid,
				 const struct task_stat *stat)
{
	uint64_t born = task_born_of_stat(stat);
	struct task *leader = tid == pid ? NULL : task_table_get(table, pid, pid), *task;

	if (tid != pid && !leader)
		leader = put(table, pid, born, false, NULL);
	task = put(table, tid, born, false, leader);
	task->exited = false;
	task_take_stat(task, stat);
	return task;
}

struct task *task_table_get(struct task_table *table, int pid, int tid)
{
	struct task *task = task_table_find(table, tid);
	struct task_stat stat;

	if (task && task->pid != pid)
		task = NULL;
	if (task && task->known & TASK_STAT)
		return task;
	if (!task_read_stat(pid, tid, &stat))
		return task_table_put_stat(table, pid, tid, &stat);
	if (task) {
		task->exited = true;
		task->known |= TASK_STAT;
	}
	return task;
}

struct task *task_table_get_process(struct task_table *table, int pid)
{
	struct task *process = task_table_get(table, pid, pid);

	if (!process) {
		process = put(table, pid, 0, false, NULL);
		process->exited = true;
		if (fs_read(FS_PROC, process->comm, sizeof(process->comm), "%d/comm", pid) <= 0)
			snprintf(process->comm, sizeof(process->comm), ROW_UNKNOWN);
	}
	return process;
}

static const char *user_name(struct task_table *table, uint32_t uid)
{
	struct passwd entry, *found = NULL;
	struct user *user;
	char text[4096];

	if (uid == ROW_NO_UID)
		return NULL;
	HASH_FIND(hh, table->users, &uid, sizeof(uid), user);
	if (user)
		return user->name;
	if (getpwuid_r(uid, &entry, text, sizeof(text), &found))
		found = NULL;
	user = xcalloc(1, sizeof(*user));
	user->uid = uid;
	user->name = found ? text_intern(found->pw_name) : text_internf("%u", uid);
	HASH_ADD(hh, table->users, uid, sizeof(uid), user);
	return user->name;
}

/* A parent's name seldom changes, so one that is known is not read again. */
static const char *parent_name(struct task_table *table, const struct task *process)
{
	struct task *parent = process->ppid > 0 ? task_table_find(table, process->ppid) : NULL;

	if (process->ppid > 0 &&
	    (!parent || !parent->comm[0] || (parent->exited && !process->exited)))
		parent = task_table_get(table, process->ppid, process->ppid);
	return parent && parent->comm[0] && task_born_at(parent->born) <= process->born
		       ? parent->comm
		       : NULL;
}

static bool is_dead(const struct task *task)
{
	return task->exited || task->state == 'Z' || task->state == 'X';
}

struct row_key task_table_key(struct task_table *table, struct task *task, unsigned facts)
{
	struct task *process = task->leader;
	struct row_key key = row_key_blank();

	task_load(task, TASK_STAT | (facts & TASK_CGROUP));
	task_load(process, TASK_STAT | TASK_UID | (facts & TASK_CMDLINE));
	key.pid = task->pid;
	key.tid = task->tid;
	key.process_born = process->born;
	key.thread_born = task->born;
	key.comm = task->comm[0] ? task->comm : ROW_UNKNOWN;
	if (process->comm[0] && strcmp(process->comm, task->comm) != 0)
		key.process_comm = process->comm;
	key.cmdline = facts & TASK_CMDLINE ? process->cmdline : NULL;
	key.cgroup = facts & TASK_CGROUP ? task->cgroup : NULL;
	key.uid = task->uid != ROW_NO_UID && task->known & TASK_UID ? task->uid : process->uid;
	key.user = user_name(table, key.uid);
	key.ppid = process->ppid;
	key.parent_comm = parent_name(table, process);
	key.threads = process->thread_count;
	key.exited = is_dead(task);
	key.process_exited = process->exited || (is_dead(process) && process->thread_count <= 1);
	key.state[0] = (char)(task->exited ? 'X' : task->state);
	if (task->ran_ns && task->ran_ns < table->began_ns && task->ran_interval != table->interval)
		key.idle_ns = clock_now_ns() - task->ran_ns;
	return key;
}

struct row_key task_table_rest_key(struct task_table *table, struct task *task, unsigned facts)
{
	struct row_key key = task_table_key(table, task, facts);

	key.tid = -1;
	key.thread_born = 0;
	key.exited = false;
	key.state[0] = 'S';
	return key;
}

void task_table_ran(struct task *task, uint64_t cpu_ns, uint64_t interval_ns, uint64_t when_ns)
{
	task->ran_ns = when_ns;
	task->ran_interval = task->used_interval;
	if (interval_ns && (double)cpu_ns >= TASK_BUSY_SHARE * (double)interval_ns)
		task->busy_ns = when_ns;
}

void task_table_drop(struct task_table *table, int tid)
{
	struct task *task = task_table_find(table, tid);

	if (task)
		task->used_interval = table->interval - KEPT_INTERVALS;
}

bool task_was_busy(const struct task *task, uint64_t now_ns)
{
	return task->busy_ns && task->busy_ns + STOPPED_ROW_NS > now_ns && !is_dead(task);
}

bool task_in_scope(struct task_table *table, struct task *task)
{
	return members_have(table->members, task, MEMBER_THREAD);
}

bool task_process_in_scope(struct task_table *table, struct task *task)
{
	return members_have(table->members, task, MEMBER_ANY_THREAD);
}

bool task_whole_process_in_scope(struct task_table *table, struct task *task)
{
	return members_have(table->members, task->leader, MEMBER_WHOLE_PROCESS);
}

bool task_is_listed(struct task_table *table, struct task *task)
{
	return members_have(table->members, task->leader, MEMBER_LISTED);
}

static bool test_ids(struct task_table *table, int pid, int tid, const char *comm,
		     enum member_test test)
{
	struct task tasks[2] = { { .pid = pid, .tid = pid }, { .pid = pid, .tid = tid } };
	size_t count = tid == pid ? 1 : 2;
	struct task_stat stat;
	bool in_scope;

	for (struct task *task = tasks; task < tasks + count; task++) {
		task->leader = tasks;
		task->uid = ROW_NO_UID;
		task->exited = task_read_stat(pid, task->tid, &stat) != 0;
		if (task->exited)
			continue;
		task->born = task_born_of_stat(&stat);
		task_take_stat(task, &stat);
	}
	if (comm && *comm && strncmp(tasks->comm, comm, TASK_KEPT_NAME_BYTES) != 0)
		snprintf(tasks->comm, sizeof(tasks->comm), "%s", comm);
	in_scope = members_have(table->members, &tasks[count - 1], test);
	free(tasks[0].cmdline);
	free(tasks[count - 1].cgroup);
	return in_scope;
}

bool task_ids_in_scope(struct task_table *table, int pid, int tid, const char *comm)
{
	return test_ids(table, pid, tid, comm, MEMBER_THREAD);
}

bool task_id_is_listed(struct task_table *table, int pid)
{
	return test_ids(table, pid, pid, NULL, MEMBER_LISTED);
}

void task_table_forked(struct task_table *table, int parent_pid, int child_pid)
{
	members_forked(table->members, parent_pid, child_pid);
}

static int compare_ids(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* /proc is listed only where the scope does not say which processes it can mean. */
static size_t list_candidates(const struct scope *scope, int **pids)
{
	struct task_status status;
	size_t count = 0;

	if (scope_can_grow(scope))
		return fs_list_ids(FS_PROC, pids, ".");
	*pids = xcalloc(scope->pid_count + scope->tid_count, sizeof(**pids));
	for (size_t i = 0; i < scope->pid_count; i++)
		(*pids)[count++] = scope->pids[i];
	for (size_t i = 0; i < scope->tid_count; i++)
		if (!task_read_status(scope->tids[i], &status))
			(*pids)[count++] = status.pid;
	qsort(*pids, count, sizeof(**pids), compare_ids);
	return count;
}

size_t task_table_list_scope(struct task_table *table, int **pids)
{
	const struct scope *scope = table->scope;
	size_t count = list_candidates(scope, pids), kept = 0;

	if (!scope_names_tasks(scope) && !scope->by_user && !scope->cgroup)
		return count;
	for (size_t i = 0; i < count; i++) {
		int pid = (*pids)[i];
		struct task *task =
			kept && (*pids)[kept - 1] == pid ? NULL : task_table_get(table, pid, pid);

		if (task && !task->exited && task_process_in_scope(table, task))
			(*pids)[kept++] = pid;
	}
	return kept;
}

bool task_table_scope_ended(struct task_table *table)
{
	const struct scope *scope = table->scope;

	return (scope->pid_count || scope->tid_count) && !scope->name_count &&
	       !members_alive(table->members);
}
