#include "collect/task/memory.h"

#include <errno.h>
#include <stdlib.h>

#include "sys/clock.h"
#include "sys/fs.h"

/* A rise is over when memory gives back this share of it, or sets no new peak for this long. */
#define RISE_FALL_SHARE 0.25
#define RISE_PAUSE_NS (10 * NS_PER_S)
/* One allocation, or two, is no trend. */
#define RISE_MIN_STEPS 3

static void follow_rise(struct task_memory *memory, uint64_t now_ns)
{
	uint64_t height = memory->rise_top_bytes - memory->rise_floor_bytes;

	if (!memory->rise_began_ns || now_ns - memory->rise_top_ns > RISE_PAUSE_NS ||
	    (double)memory->bytes <
		    (double)memory->rise_top_bytes - RISE_FALL_SHARE * (double)height) {
		memory->rise_began_ns = memory->rise_top_ns = now_ns;
		memory->rise_floor_bytes = memory->rise_top_bytes = memory->bytes;
		memory->rise_steps = 0;
	} else if (memory->bytes > memory->rise_top_bytes) {
		memory->rise_top_bytes = memory->bytes;
		memory->rise_top_ns = now_ns;
		memory->rise_steps++;
	}
}

void task_memory_update(struct task *task, uint64_t bytes, uint64_t peak_bytes, bool is_new)
{
	struct task_memory *memory = &task->leader->memory;
	bool seen = memory->rise_began_ns != 0;

	if (seen && memory->interval == task->used_interval)
		return;
	memory->interval = task->used_interval;
	memory->has_previous = seen || is_new;
	memory->previous_bytes = memory->bytes;
	memory->bytes = bytes;
	if (peak_bytes < bytes)
		peak_bytes = bytes;
	if (peak_bytes > memory->peak_bytes)
		memory->peak_bytes = peak_bytes;
	follow_rise(memory, clock_now_ns());
}

/* A leader that has exited before its threads has no memory of its own. */
static int id_with_memory(const struct task *leader)
{
	int *tids = NULL, id = leader->pid;
	size_t count = leader->state == 'Z' || leader->state == 'X'
			       ? fs_list_ids(FS_PROC, &tids, "%d/task", id)
			       : 0;

	for (size_t i = 0; i < count && id == leader->pid; i++)
		id = tids[i];
	free(tids);
	return id;
}

void task_memory_read(struct task *task, const struct plan *plan, bool is_new)
{
	uint64_t peak_bytes = task->leader->memory.exit_peak_bytes;
	struct task_status status = { 0 };
	const struct task *leader = task->leader;
	int result = 0;

	if (leader->memory.rise_began_ns && leader->memory.interval == task->used_interval)
		return;
	if (!leader->exited && !leader->memory.is_kernel_thread)
		result = plan_has_builtin(plan, BUILTIN_OS_RSS_MAX_BYTES)
				 ? task_read_status(id_with_memory(leader), &status)
				 : task_read_rss(id_with_memory(leader), &status.rss_bytes);
	task->leader->memory.hidden = result && result != -ENOENT && result != -ESRCH;
	task->leader->memory.peak_unseen = !status.peak_rss_bytes && !peak_bytes &&
					   (leader->exited || result || leader->state == 'Z');
	task_memory_update(task, status.rss_bytes,
			   peak_bytes > status.peak_rss_bytes ? peak_bytes : status.peak_rss_bytes,
			   is_new);
}

static struct reading change(const struct task_memory *memory, uint64_t from, uint64_t to,
			     uint64_t interval_ns)
{
	if (!memory->has_previous)
		return reading_missing(VALUE_NOT_COUNTED, "its size before was not seen");
	return reading_exact(to > from ? to - from : 0, interval_ns);
}

void task_memory_fill(const struct task *task, const struct plan *plan, uint64_t interval_ns,
		      struct reading *readings)
{
	const struct task_memory *memory = &task->leader->memory;

	for (size_t i = 0; i < plan->counter_count; i++) {
		enum builtin_id id = plan->counters[i].builtin;

		if (memory->hidden && builtins[id].owner == OWNER_PROCESS)
			readings[i] = reading_missing(VALUE_DENIED, "/proc hides this process");
		else if (id == BUILTIN_OS_RSS_MAX_BYTES && memory->peak_unseen)
			readings[i] = reading_missing(VALUE_NOT_COUNTED,
						      "it exited before its peak was read");
		else if (id == BUILTIN_OS_RSS_BYTES)
			readings[i] = reading_exact(memory->bytes, interval_ns);
		else if (id == BUILTIN_OS_RSS_MAX_BYTES)
			readings[i] = reading_exact(memory->peak_bytes, interval_ns);
		else if (id == BUILTIN_OS_RSS_GROWN_BYTES)
			readings[i] =
				change(memory, memory->previous_bytes, memory->bytes, interval_ns);
		else if (id == BUILTIN_OS_RSS_SHRUNK_BYTES)
			readings[i] =
				change(memory, memory->bytes, memory->previous_bytes, interval_ns);
		else if (id == BUILTIN_OS_RSS_GROWING_NS)
			readings[i] =
				reading_exact(memory->rise_steps < RISE_MIN_STEPS
						      ? 0
						      : memory->rise_top_ns - memory->rise_began_ns,
					      interval_ns);
	}
}
