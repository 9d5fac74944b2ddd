#include "collect/births.h"

#include <stdlib.h>
#include <uthash.h>

#include "base/alloc.h"
#include "sys/task.h"

#define SWEEP_MIN_COUNT 1024

struct birth {
	int pid, tid;
	uint64_t born;
	UT_hash_handle hh;
};

static struct birth *find(const struct births *births, int tid)
{
	struct birth *birth;

	HASH_FIND_INT(births->table, &tid, birth);
	return birth;
}

static void forget(struct births *births, struct birth *birth)
{
	HASH_DEL(births->table, birth); /* NOLINT(clang-analyzer-unix.Malloc) */
	free(birth);
}

void births_learn(struct births *births, const struct tracer_slice *slice)
{
	struct birth *birth;

	if (!slice->key->thread_born)
		return;
	birth = find(births, slice->counts->tid);
	if (slice->counts->flags & SLICE_EXITED) {
		if (birth)
			forget(births, birth);
		return;
	}
	if (!birth) {
		birth = xcalloc(1, sizeof(*birth));
		birth->tid = slice->counts->tid;
		HASH_ADD_INT(births->table, tid, birth);
	}
	birth->pid = slice->counts->pid;
	birth->born = slice->key->thread_born;
}

uint64_t births_recall(const struct births *births, int pid, int tid)
{
	const struct birth *birth = find(births, tid);

	return birth && birth->pid == pid ? birth->born : 0;
}

/* An exit on a CPU that is not traced goes unseen, so /proc is asked once the table has doubled. */
void births_end_interval(struct births *births)
{
	struct birth *birth = NULL, *next;
	struct task_stat stat;

	if (HASH_COUNT(births->table) < 2 * births->swept_count + SWEEP_MIN_COUNT)
		return;
	births->swept_count = 0;
	HASH_ITER(hh, births->table, birth, next) {
		if (task_read_stat(birth->pid, birth->tid, &stat))
			forget(births, birth);
		else
			births->swept_count++;
	}
}

void births_free(struct births *births)
{
	struct birth *birth = NULL, *next;

	HASH_ITER(hh, births->table, birth, next) {
		forget(births, birth);
	}
}
