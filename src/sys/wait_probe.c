#include "sys/wait_probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "sys/bpf_log.h"
#include "sys/bpf_object.h"
#include "sys/clock.h"
#include "sys/pid_namespace.h"
#include "sys/task.h"

struct wait_probe {
	struct bpf_program_set programs;
	struct wait_shared *shared;
};

/* Exits come before entries, so that no CPU is taken to stay in an interrupt. */
static const char *const hooks[] = {
	"pmtop_irq_handler_exit",
	"pmtop_hrtimer_expire_exit",
	"pmtop_softirq_exit",
	"pmtop_irq_handler_entry",
	"pmtop_hrtimer_expire_entry",
	"pmtop_softirq_entry",
	"pmtop_softirq_raise",
	"pmtop_new",
	"pmtop_waking",
	"pmtop_wait",
};

static void add_comms(struct bpf_program_set *set, char *const *comms, size_t count)
{
	for (size_t i = 0; i < count && !set->result; i++) {
		char comm[WAIT_COMM_SIZE] = { 0 };

		snprintf(comm, sizeof(comm), "%s", comms[i]);
		set->result = bpf_map_update_elem(bpf_set_map_fd(set, "pmtop_comms"), comm,
						  &(__u8){ 1 }, BPF_ANY);
	}
}

static void load(struct wait_probe *probe, const struct wait_settings *settings, bool by_kprobe)
{
	struct bpf_program_set *set = &probe->programs;

	bpf_set_open(set, "off_cpu", settings, sizeof(*settings));
	bpf_set_skip(set, by_kprobe ? "pmtop_return" : "pmtop_finish");
	bpf_set_size_map(set, "pmtop_comms", settings->comm_count + 1, 0, 0);
	(by_kprobe || bpf_log_is_enabled() ? bpf_set_load : bpf_set_load_in_kernel)(set);
	if (!by_kprobe)
		bpf_set_attach(set, "pmtop_return");
	else if (!bpf_set_attach_kprobe(set, "pmtop_finish", "finish_task_switch") &&
		 !bpf_set_attach_kprobe(set, "pmtop_finish", "finish_task_switch.isra.0") &&
		 !set->result)
		set->result = -ENXIO;
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		bpf_set_attach(set, hooks[i]);
}

int wait_probe_open(struct wait_settings settings, char *const *comms, struct wait_probe **out,
		    struct error *err)
{
	struct wait_probe *probe;
	void *shared = MAP_FAILED;
	int result;

	if (task_may_use_bpf() && !bpf_has_btf())
		return error_set(err, ENOTSUP, "it needs Linux 5.15 with /sys/kernel/btf/vmlinux");
	settings.namespace_inode = pid_namespace_of_proc().inode;
	settings.own_pid = (__u32)getpid();
	probe = xcalloc(1, sizeof(*probe));
	probe->programs.result = -EPERM;
	if (task_may_use_bpf())
		load(probe, &settings, !kernel_is_at_least(6, 16));
	add_comms(&probe->programs, comms, settings.comm_count);
	malloc_trim(0);
	if (!probe->programs.result)
		shared = mmap(NULL, sizeof(*probe->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
			      bpf_set_map_fd(&probe->programs, ".bss"), 0);
	if (shared != MAP_FAILED) {
		probe->shared = shared;
		*out = probe;
		return 0;
	}
	probe->programs.result = probe->programs.result ? probe->programs.result : -errno;
	result = probe->programs.result == -ENXIO
			 ? error_set(err, ENXIO,
				     "before Linux 6.16 it needs a kprobe, which was refused")
			 : bpf_set_explain(&probe->programs, err);
	wait_probe_close(probe);
	return result;
}

void wait_probe_close(struct wait_probe *probe)
{
	if (!probe)
		return;
	if (probe->shared)
		munmap(probe->shared, sizeof(*probe->shared));
	bpf_set_close(&probe->programs);
	free(probe);
}

int wait_probe_set_output(const struct wait_probe *probe, int cpu, int event_fd)
{
	return bpf_map_update_elem(bpf_set_map_fd(&probe->programs, "pmtop_outputs"), &cpu,
				   &event_fd, BPF_ANY);
}

/* A process's entry says whether it is listed whole. A thread's is under minus its id. */
void wait_probe_add_task(const struct wait_probe *probe, int pid, int tid)
{
	int map = bpf_set_map_fd(&probe->programs, "pmtop_listed");
	__u8 whole = tid <= 0;

	bpf_map_update_elem(map, &pid, &whole, whole ? BPF_ANY : BPF_NOEXIST);
	if (!whole)
		bpf_map_update_elem(map, &(int){ -tid }, &whole, BPF_ANY);
}

void wait_probe_set_period(struct wait_probe *probe, uint64_t period_ns)
{
	if (!probe->shared->began_ns)
		probe->shared->began_ns = clock_now_ns();
	__atomic_store_n(&probe->shared->period_ns, period_ns, __ATOMIC_RELEASE);
}
