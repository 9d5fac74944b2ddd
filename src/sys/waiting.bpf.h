#ifndef PMTOP_SYS_WAITING_BPF_H
#define PMTOP_SYS_WAITING_BPF_H

/* What a thread that leaves a CPU waits for, from its state and its system call. */

#include "sys/kernel.bpf.h"
#include "sys/switch.bpf.h"

#define FUTEX_COMMAND 0x7f
#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define FUTEX_LOCK_PI2 13
#define FUTEX_WAITERS 0x80000000
#define FUTEX_OWNER_FLAGS 0xffc00000 /* what lies above an owner's id */
#define MUTEX_CONTENDED 2
#define RWLOCK_CONTENDED 3
#define F_SETLKW 7
#define F_OFD_SETLKW 38

/* A system call's number, and its second and third arguments. */
struct call {
	__u32 number, command, value;
};

static __always_inline struct call call_in(const void *registers)
{
	const struct pt_regs___x86 *x86 = registers;
	const struct pt_regs___arm64 *arm64 = registers;
	const struct pt_regs___ppc *ppc = registers;

	if (bpf_core_field_exists(x86->orig_ax))
		return (struct call){ x86->orig_ax, x86->si, x86->dx };
	if (bpf_core_field_exists(arm64->syscallno))
		return (struct call){ arm64->syscallno, arm64->regs[1], arm64->regs[2] };
	if (bpf_core_field_exists(ppc->gpr))
		return (struct call){ ppc->gpr[0], ppc->gpr[4], ppc->gpr[5] };
	return (struct call){ -1 };
}

static __always_inline bool can_wait_for_lock(struct call call)
{
	return call.number == settings.futex_call || call.number == settings.fcntl_call ||
	       call.number == settings.flock_call;
}

/*
 * A mutex waits on the value that means "contended"; idle pools mostly wait on others. Read-write
 * locks and timed mutexes use the call that conditions do, with values that those can have too.
 */
static __always_inline __u8 waiting_of_call(struct call call)
{
	__u32 command = call.command, value = call.value;

	if (call.number == settings.fcntl_call)
		return (command == F_SETLKW || command == F_OFD_SETLKW) << SLICE_WAIT_LOCK;
	if (call.number != settings.futex_call)
		return (call.number == settings.flock_call) << SLICE_WAIT_LOCK;
	command &= FUTEX_COMMAND;
	if (command == FUTEX_WAIT_BITSET)
		return (value == MUTEX_CONTENDED || value == RWLOCK_CONTENDED ||
			(value & FUTEX_OWNER_FLAGS) == FUTEX_WAITERS)
		       << SLICE_WAIT_MAYBE_LOCK;
	return (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ||
		(command == FUTEX_WAIT &&
		 (value == MUTEX_CONTENDED || (value & FUTEX_OWNER_FLAGS) == FUTEX_WAITERS)))
	       << SLICE_WAIT_LOCK;
}

/* BPF_CORE_READ_BITFIELD() would leave a jump for each size that the field does not have. */
static __always_inline bool in_iowait(const struct task_struct *task)
{
	__u64 word = *(const __u32 *)((const char *)task + bpf_core_field_offset(task->in_iowait));

	return word << __builtin_preserve_field_info(task->in_iowait, BPF_FIELD_LSHIFT_U64) >> 63;
}

static __always_inline __u8 waiting_of(const struct task_struct *task, const void *registers,
				       unsigned state)
{
	__u8 waiting;

	if (!state)
		return 1 << SLICE_WAIT_RUNQ;
	waiting = in_iowait(task) << SLICE_WAIT_DISK;
	if (state_is_blocked(state))
		return waiting | 1 << SLICE_WAIT_BLOCKED;
	if (state & TASK_INTERRUPTIBLE && !(task->flags & PF_KTHREAD))
		waiting |= waiting_of_call(call_in(registers));
	return waiting;
}

/* Of the task that leaves. One that is preempted stays runnable, whatever it was about to do. */
static __always_inline unsigned state_at_switch(const __u64 *arguments)
{
	return ((const struct task_struct *)arguments[1])->__state & ((__u8)arguments[0] - 1);
}

static __always_inline char letter_of(unsigned state)
{
	if (state & TASK_INTERRUPTIBLE)
		return 'S';
	if (state & TASK_UNINTERRUPTIBLE)
		return state & TASK_NOLOAD ? 'I' : 'D';
	if (state & (TASK_STOPPED | TASK_TRACED))
		return state & TASK_TRACED ? 't' : 'T';
	return state & TASK_DEAD ? 'X' : state ? 'S' : 'R';
}

#endif
