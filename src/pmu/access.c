#include "pmu/access.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "pmu/encoding.h"
#include "pmu/probe.h"
#include "sys/perf.h"
#include "sys/task.h"

/* The highest perf_event_paranoid at which anyone may count each of these. */
enum need {
	NEED_CPUS = 0,
	NEED_KERNEL = 1,
	NEED_TASKS = 2,
};

#define REFUSAL(value_state, ...) ((struct plan_access){ (value_state), text_internf(__VA_ARGS__) })

static bool read_paranoid(int64_t *level)
{
	return fs_read_i64(FS_PROC, level, "sys/kernel/perf_event_paranoid") == 0;
}

static bool under_seccomp(void)
{
	char *status = fs_read_all(FS_PROC, "self/status");
	bool filtered = status && strstr(status, "\nSeccomp:\t2");

	free(status);
	return filtered;
}

static struct plan_access out_of_descriptors(int code)
{
	return REFUSAL(VALUE_UNSUPPORTED, "out of file descriptors: raise %s",
		       code == -EMFILE ? "the limit with ulimit -n" : "sysctl fs.file-max");
}

/* `nothing`: even one's own tasks are refused, as distributions' kernels do from level 3 up. */
static struct plan_access diagnose(int code, enum need need, bool nothing)
{
	int64_t level = 0;
	bool has_perf = read_paranoid(&level);
	const char *capability = nothing && level > NEED_TASKS ? "SYS_ADMIN" : "PERFMON";

	if (code == -EMFILE || code == -ENFILE)
		return out_of_descriptors(code);
	if (code == -ENOSYS && !has_perf)
		return REFUSAL(VALUE_UNSUPPORTED, "this kernel has no perf events: it needs "
						  "CONFIG_PERF_EVENTS");
	if (code == -EACCES && level > (nothing ? NEED_TASKS : need))
		return REFUSAL(VALUE_DENIED,
			       "perf_event_paranoid is %d: sudo sysctl "
			       "kernel.perf_event_paranoid=%d, or run with CAP_%s",
			       (int)level, need, capability);
	if (code == -ENOSYS || ((code == -EPERM || code == -EACCES) && nothing && under_seccomp()))
		return REFUSAL(VALUE_DENIED,
			       "a seccomp filter blocks perf_event_open: allow that call; in "
			       "Docker, add --cap-add %s",
			       capability);
	if (code == -EACCES && !has_perf)
		return REFUSAL(VALUE_DENIED, "perf_event_open is forbidden, by perf_event_paranoid "
					     "(which cannot be read here) or by a security policy");
	if (code == -EPERM || code == -EACCES)
		return REFUSAL(VALUE_DENIED, "a security policy (SELinux, AppArmor or a sandbox) "
					     "forbids perf_event_open: allow it there");
	return REFUSAL(VALUE_UNSUPPORTED, "perf_event_open fails: %s", strerror(-code));
}

static int try_clock(int cpu, uint32_t flags)
{
	const struct encoding clock = { PERF_TYPE_SOFTWARE, flags, { PERF_COUNT_SW_CPU_CLOCK } };
	int fd = probe_open(&clock, cpu);

	if (fd < 0)
		return fd;
	perf_close(fd);
	return 0;
}

void access_probe(struct access *access)
{
	struct cpuset online;
	int cpus, kernel, tasks;

	/* Whoever may count CPUs may count tasks, and the first event on a task is slow to open. */
	pmu_read_online_cpus(&online);
	cpus = try_clock(probe_pick_cpu(&online, NULL), 0);
	kernel = cpus ? try_clock(PROBE_OWN_TASK, 0) : 0;
	tasks = kernel ? try_clock(PROBE_OWN_TASK, ENCODING_USER_ONLY) : 0;

	*access = (struct access){ 0 };
	if (cpus)
		access->cpus = diagnose(cpus, NEED_CPUS, tasks != 0);
	if (kernel)
		access->kernel = diagnose(kernel, NEED_KERNEL, tasks != 0);
	if (tasks)
		access->tasks = diagnose(tasks, NEED_TASKS, true);
}

/* Limited to user mode, these would read 0 or not open at all. */
static bool needs_kernel_mode(const struct target *target)
{
	const struct encoding *encoding = &target->encoding;

	if (encoding->flags & ENCODING_EXCLUDE_USER)
		return true;
	if (target->pmu->class == PMU_CORE || encoding->type == PERF_TYPE_BREAKPOINT)
		return false;
	return encoding->type != PERF_TYPE_SOFTWARE ||
	       encoding->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	       encoding->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS ||
	       encoding->config[0] == PERF_COUNT_SW_CGROUP_SWITCHES;
}

static bool needs_admin(const struct encoding *encoding)
{
	return encoding->probed ||
	       (encoding->type == PERF_TYPE_BREAKPOINT && (int64_t)encoding->config[1] < 0);
}

static struct plan_access refuse_non_admin(const struct encoding *encoding)
{
	return REFUSAL(VALUE_DENIED, "%s needs root or CAP_SYS_ADMIN",
		       encoding->probed ? "a uprobe" : "a breakpoint in the kernel");
}

struct plan_access access_fit(const struct access *access, struct target *target)
{
	const struct plan_access permitted = { VALUE_EXACT };

	if (target->pmu->class == PMU_DEVICE)
		return access->cpus;
	if (access->tasks.state)
		return target->pmu->class == PMU_CORE && !target->pmu->listed ? access_no_pmu()
									      : access->tasks;
	if (access->kernel.state && needs_admin(&target->encoding))
		return refuse_non_admin(&target->encoding);
	if (!access->kernel.state || target->encoding.flags & ENCODING_EXCLUDE_KERNEL)
		return permitted;
	if (needs_kernel_mode(target))
		return REFUSAL(access->kernel.state, "it counts in kernel mode, and %s",
			       access->kernel.reason);
	target->encoding.flags |= ENCODING_USER_ONLY;
	target->limited = true;
	if (encoding_is_clock(&target->encoding))
		return permitted;
	return REFUSAL(VALUE_EXACT, "user mode only, as %s", access->kernel.reason);
}

struct plan_access access_explain(const struct target *target, int code)
{
	const struct pmu *pmu = target->pmu;

	if (code == -EMFILE || code == -ENFILE)
		return out_of_descriptors(code);
	if (pmu->class == PMU_CORE && !pmu->listed && (code == -ENOENT || code == -ENODEV))
		return access_no_pmu();
	if ((code == -EACCES || code == -EPERM) && task_is_admin())
		return REFUSAL(VALUE_DENIED,
			       "the kernel forbids it even to this root: by lockdown, a user "
			       "namespace or a security policy");
	if ((code == -EACCES || code == -EPERM) && needs_admin(&target->encoding))
		return refuse_non_admin(&target->encoding);
	if (code == -EACCES || code == -EPERM)
		return REFUSAL(VALUE_DENIED,
			       "this event needs more privilege: run with CAP_PERFMON "
			       "or as root");
	if (code == -EBADMSG)
		return REFUSAL(VALUE_UNSUPPORTED, "the kernel refuses its filter: see the fields "
						  "in the tracepoint's format file");
	if (target->encoding.type == PERF_TYPE_BREAKPOINT && (code == -ENOSPC || code == -EINVAL))
		return REFUSAL(VALUE_UNSUPPORTED, "%s",
			       code == -ENOSPC
				       ? "the processor has no breakpoint left"
				       : "the processor has no such breakpoint: align the address "
					 "to its length; x86 cannot watch reads alone");
	if (code == -EBUSY)
		return REFUSAL(VALUE_UNSUPPORTED, "another program has the %s PMU to itself",
			       pmu->family);
	if (code == -EINVAL && pmu->class != PMU_CORE && target->encoding.flags & ENCODING_MODES)
		return REFUSAL(VALUE_UNSUPPORTED,
			       "the %s PMU cannot tell modes apart: drop the u, k or h modifier",
			       pmu->family);
	if (code == -EOPNOTSUPP && target->encoding.precise)
		return REFUSAL(VALUE_UNSUPPORTED,
			       "the %s PMU is not that precise: drop the p modifier", pmu->family);
	if (code == -ENOENT || code == -EOPNOTSUPP)
		return REFUSAL(VALUE_UNSUPPORTED, "this machine's %s PMU has no such event",
			       pmu->family);
	return REFUSAL(VALUE_UNSUPPORTED, "the kernel's %s driver refuses this event: %s",
		       pmu->family, strerror(-code));
}

struct plan_access access_check_modes(const struct target *target)
{
	const struct encoding *encoding = &target->encoding;

	if (encoding_is_clock(encoding) &&
	    encoding->flags & (ENCODING_EXCLUDE_USER | ENCODING_EXCLUDE_KERNEL))
		return REFUSAL(VALUE_UNSUPPORTED,
			       "the kernel ignores u and k on its clocks, and counts all the time: "
			       "use user_time or system_time");
	if (encoding->type == PERF_TYPE_SOFTWARE && encoding->flags & ENCODING_EXCLUDE_KERNEL &&
	    !(encoding->flags & ENCODING_EXCLUDE_USER) && needs_kernel_mode(target))
		return REFUSAL(VALUE_UNSUPPORTED, "it happens only in the kernel, so it always "
						  "reads 0 in user mode: drop the modifier");
	return (struct plan_access){ VALUE_EXACT };
}

struct plan_access access_dead_pmu(void)
{
	return REFUSAL(VALUE_UNSUPPORTED, "the PMU accepts events but counts nothing; in a virtual "
					  "machine, have the hypervisor pass its counters through");
}

bool access_watchdog_is_on(void)
{
	int64_t on;

	return fs_read_i64(FS_PROC, &on, "sys/kernel/nmi_watchdog") == 0 && on;
}

const char *access_never_runs(void)
{
	return text_internf("its group did not get on the PMU when tried: %s",
			    access_watchdog_is_on()
				    ? "the NMI watchdog holds a counter; use a smaller group, or "
				      "sudo sysctl kernel.nmi_watchdog=0"
				    : "a pinned event holds a counter that it needs");
}
