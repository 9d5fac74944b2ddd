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

extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;

/*
 * A mutex waits on the value that means "contended"; idle pools mostly wait on others. Read-write
 * locks and timed mutexes use the call that conditions do, with values that those can have too.
 */
static __always_inline __u8 waiting_of_call(__u64 call, __u32 command, __u32 value)
{
	if (call == settings.fcntl_call)
		return (command == F_SETLKW || command == F_OFD_SETLKW) << SLICE_WAIT_LOCK;
	if (call != settings.futex_call)
		return (call == settings.flock_call) << SLICE_WAIT_LOCK;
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

/* With `thread`, which remembers their address, a cast spares the call of a helper. */
static __always_inline const void *registers_of(struct task_struct *task,
						struct thread_state *thread)
{
	/* NOLINTBEGIN(performance-no-int-to-ptr) */
	if (!thread)
		return (const void *)bpf_task_pt_regs(task);
	if (RARELY(!thread->registers))
		thread->registers = bpf_task_pt_regs(task);
	return bpf_rdonly_cast((const void *)thread->registers,
			       bpf_core_type_id_kernel(struct pt_regs___x86));
	/* NOLINTEND(performance-no-int-to-ptr) */
}

static __always_inline __u8 waiting_of_registers(const void *registers)
{
	const struct pt_regs___x86 *x86 = registers;
	const struct pt_regs___arm64 *arm64 = registers;
	const struct pt_regs___ppc *ppc = registers;

	if (bpf_core_field_exists(x86->orig_ax))
		return waiting_of_call(x86->orig_ax, x86->si, x86->dx);
	if (bpf_core_field_exists(arm64->syscallno))
		return waiting_of_call(arm64->syscallno, arm64->regs[1], arm64->regs[2]);
	if (bpf_core_field_exists(ppc->gpr))
		return waiting_of_call(ppc->gpr[0], ppc->gpr[4], ppc->gpr[5]);
	return 0;
}

static __always_inline __u8 waiting_of(struct task_struct *task, struct thread_state *thread,
				       unsigned state)
{
	__u8 waiting;

	if (!state)
		return 1 << SLICE_WAIT_RUNQ;
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign) */
	waiting = BPF_CORE_READ_BITFIELD(task, in_iowait) << SLICE_WAIT_DISK;
	if (state_is_blocked(state))
		return waiting | 1 << SLICE_WAIT_BLOCKED;
	if (state & TASK_INTERRUPTIBLE && !(task->flags & PF_KTHREAD))
		waiting |= waiting_of_registers(registers_of(task, thread));
	return waiting;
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
