#include "collect/sample/sideband.h"

#include <string.h>

#include "sys/clock.h"

struct mmap_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
	char path[];
};

struct ksymbol_record {
	struct perf_event_header header;
	uint64_t start;
	uint32_t size;
	uint16_t type, flags;
	char name[];
};

static void take_task(struct records *records, const struct task_record *task, uint64_t time_ns)
{
	struct thread_name *thread;

	if (task->pid <= 0)
		return;
	if (task->header.type == PERF_RECORD_FORK) {
		thread = thread_names_forked(&records->threads, task->parent_tid, task->tid,
					     time_ns);
		if (task->pid != task->parent_pid)
			symbols_forked(records->symbols, task->parent_pid, task->pid);
		if (task->pid != task->parent_pid && records->scope)
			task_table_forked(records->tasks, task->parent_pid, task->pid);
	} else {
		thread = thread_names_get(&records->threads, task->tid);
		thread->exited = true;
		thread->exited_ns = time_ns;
		if (task->pid == task->tid)
			symbols_exited(records->symbols, task->pid);
	}
	if (records->on_task)
		records->on_task(records->context, task->pid, thread);
}

static void take_comm(struct records *records, const struct comm_record *record)
{
	struct thread_name *thread = thread_names_get(&records->threads, record->tid);

	memset(thread->comm, 0, sizeof(thread->comm));
	memcpy(thread->comm, record->comm, strnlen(record->comm, sizeof(thread->comm) - 1));
	thread->renamed = true;
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		/* A thread that execs takes over the id of the first, which has exited. */
		thread->exited = false;
		thread->has_execed = thread->awaits_mapping = true;
		symbols_executed(records->symbols, record->pid);
	}
}

static void take_mmap(struct records *records, const struct mmap_record *record, uint64_t time_ns)
{
	struct thread_name *thread = thread_names_find(records->threads, record->tid);
	struct region region = {
		.start = record->start,
		.end = record->start + record->length,
		.offset = record->offset,
		.inode = record->inode,
		.mapped_ns = clock_unix_ns() - (int64_t)(clock_now_ns() - time_ns),
		.path = record->path,
		.executable = !(record->header.misc & PERF_RECORD_MISC_MMAP_DATA),
	};

	if (thread)
		thread->awaits_mapping = false;
	if (record->pid > 0)
		symbols_mapped(records->symbols, record->pid, &region);
}

void sideband_take_record(struct records *records, const struct perf_event_header *record,
			  uint64_t time_ns)
{
	const struct ksymbol_record *code = (const void *)record;

	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_task(records, (const void *)record, time_ns);
		break;
	case PERF_RECORD_COMM:
		take_comm(records, (const void *)record);
		break;
	case PERF_RECORD_MMAP2:
		take_mmap(records, (const void *)record, time_ns);
		break;
	case PERF_RECORD_KSYMBOL:
		if (!(code->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
			symbols_kernel_code_added(records->symbols, code->start, code->size,
						  code->name);
		break;
	default:
		break;
	}
}
