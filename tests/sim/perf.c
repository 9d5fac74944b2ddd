/* perf_event_open and its descriptors, with the refusals that real drivers give. */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "sim/sim.h"

/* Far above the process's real descriptors. */
#define FIRST_FD 1000000
#define CALL_NS 100

static struct sim_member **members;
static size_t member_count;

struct sim_member *sim_member(int fd)
{
	return fd >= FIRST_FD && (size_t)(fd - FIRST_FD) < member_count ? members[fd - FIRST_FD]
									: NULL;
}

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int sim_lock(void)
{
	return pthread_mutex_lock(&lock);
}

void sim_unlock(const int *locked)
{
	if (!*locked)
		pthread_mutex_unlock(&lock);
}

static void enter_kernel(void)
{
	sim_start();
	sim_advance(sim.now_ns + CALL_NS);
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static const struct sim_pmu *find_pmu(const struct perf_event_attr *attr)
{
	uint64_t type = is_generic(attr) ? attr->config >> 32 : attr->type;
	bool any_core = (is_generic(attr) && !type) || type == PERF_TYPE_RAW;

	if (is_generic(attr) && type && sim.no_extended_type)
		return NULL;
	for (size_t i = 0; i < sim.pmu_count; i++)
		if (sim.pmus[i].type == type)
			return &sim.pmus[i];
	for (size_t i = 0; any_core && i < sim.pmu_count; i++)
		if (sim.pmus[i].core)
			return &sim.pmus[i];
	return NULL;
}

static const struct sim_rule *find_rule(const struct sim_pmu *pmu,
					const struct perf_event_attr *attr, int cpu)
{
	uint32_t type = is_generic(attr) ? attr->type : pmu->type;
	uint64_t config = is_generic(attr) ? (uint32_t)attr->config : attr->config;

	for (const struct sim_rule *rule = sim.rules; rule < sim.rules + sim.rule_count; rule++)
		if (&sim.pmus[rule->pmu] == pmu && rule->type == type &&
		    (rule->any_config || rule->config == config) &&
		    (rule->cpu == SIM_ANY_CPU || rule->cpu == cpu))
			return rule;
	return NULL;
}

static int check_place(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	if (!sim.privileged && (sim.paranoid > 2 || (sim.paranoid > 1 && !attr->exclude_kernel) ||
				(sim.paranoid > 0 && tid < 0)))
		return -EACCES;
	if (tid < 0)
		return cpu < 0 ? -EINVAL : cpuset_has(&sim.online, cpu) ? 0 : -ENODEV;
	return (size_t)tid < sim.thread_count && sim.threads[tid].stint_count ? 0 : -ESRCH;
}

static int check_driver(const struct sim_pmu *pmu, const struct perf_event_attr *attr, pid_t tid,
			int cpu)
{
	if (cpu >= 0 && !sim_pmu_covers(pmu, cpu))
		return -ENOENT;
	if ((attr->sample_period && !pmu->samples) || attr->precise_ip > pmu->max_precise ||
	    (pmu->core && sim.must_exclude_guest && !attr->exclude_guest))
		return -EOPNOTSUPP;
	/* As before Linux 6.0 and 6.12. */
	if (attr->read_format > (PERF_GROUP_READ_FORMAT | PERF_FORMAT_ID) ||
	    (attr->inherit && attr->sample_type & PERF_SAMPLE_READ))
		return -EINVAL;
	/* PEBS and IBS only sample. */
	if ((attr->precise_ip || pmu->only_samples) && !attr->sample_period)
		return -EINVAL;
	if ((pmu->device && tid >= 0) ||
	    (pmu->modeless && (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
			       attr->exclude_guest)))
		return -EINVAL;
	return 0;
}

/* Like x86, this judges a group against an empty PMU, whatever a watchdog holds. */
static bool can_join(struct sim_group *group, struct sim_member *member)
{
	const struct sim_rule *rule = member->rule;
	const struct sim_pmu *pmu = &sim.pmus[rule->pmu];
	bool fits, preceded = !rule->behind;

	/* Intel's top-down shares cannot sample, and neither can the slots that lead them. */
	if (rule->leader &&
	    (member->attr.sample_period || (group->count && group->members[0]->attr.sample_period)))
		return false;

	for (size_t i = 0; i < group->count; i++)
		preceded |= group->members[i]->rule->config == rule->behind;
	if (!preceded || group->count == PERF_GROUP_MAX ||
	    (rule->leader && (!group->count || group->members[0]->rule->config != rule->leader)) ||
	    (pmu->counters && group->hardware && group->hardware != pmu))
		return false;
	group->members[group->count++] = member;
	fits = sim_fits((const struct sim_group *[]){ group }, 1, 0);
	group->count--;
	return fits;
}

static struct sim_group *add_group(const struct sim_group *model)
{
	struct sim_group *group = xcalloc(1, sizeof(*group)), **link = &model->place->groups;

	*group = *model;
	while (*link)
		link = &(*link)->next;
	*link = group;
	return group;
}

static int add_member(const struct sim_rule *rule, const struct perf_event_attr *attr, pid_t tid,
		      int cpu, int leader_fd)
{
	const struct sim_member *leader = sim_member(leader_fd);
	struct sim_member *member = xcalloc(1, sizeof(*member));
	struct sim_group fresh = {
		.tid = tid,
		.cpu = cpu,
		.enabled = !attr->disabled,
		.pinned = attr->pinned,
		.place = tid < 0 ? &sim.cpus[cpu] : &sim.threads[tid],
	};
	struct sim_group *group = leader ? leader->group : &fresh;

	*member = (struct sim_member){ rule, .id = sim.opens + 1, .attr = *attr };
	if ((leader_fd >= 0 && (!leader || attr->pinned)) || !group || group->tid != tid ||
	    group->cpu != cpu || !can_join(group, member)) {
		free(member);
		return -EINVAL;
	}
	sim_settle(group->place);
	member->group = group = leader ? group : add_group(&fresh);
	group->members[group->count++] = member;
	if (sim.pmus[rule->pmu].counters)
		group->hardware = &sim.pmus[rule->pmu];
	sim_judge_pinned(group->place);
	sim.open_count++;
	*ARRAY_PUSH(members, member_count) = member;
	return FIRST_FD + (int)member_count - 1;
}

int perf_open(const struct perf_event_attr *attr, uint64_t config3, pid_t tid, int cpu,
	      int leader_fd)
{
	const struct sim_rule *rule;
	const struct sim_pmu *pmu;
	int result;

	SIM_LOCK();

	(void)config3;
	enter_kernel();
	pmu = find_pmu(attr);
	rule = pmu ? find_rule(pmu, attr, cpu) : NULL;
	result = check_place(attr, tid, cpu);
	if (!result)
		result = rule ? check_driver(pmu, attr, tid, cpu) : -ENOENT;
	if (!result)
		result = add_member(rule, attr, tid, cpu, leader_fd);
	sim.opens++;
	if (sim.log)
		fprintf(sim.log,
			"{\"pmu\":\"%s\",\"type\":%u,\"config\":%" PRIu64 ",\"tid\":%d,\"cpu\":%d,"
			"\"leader\":%d,\"fd\":%d}\n",
			pmu ? pmu->name : "", attr->type, (uint64_t)attr->config, tid, cpu,
			leader_fd, result);
	return result;
}

static void leave_group(struct sim_member *member)
{
	struct sim_group *group = member->group, **link = &group->place->groups;
	size_t kept = 0;

	sim_settle(group->place);
	if (member != group->members[0]) {
		for (size_t i = 0; i < group->count; i++)
			if (group->members[i] != member)
				group->members[kept++] = group->members[i];
		group->count = kept;
		return;
	}
	for (size_t i = 0; i < group->count; i++)
		group->members[i]->group = NULL;
	while (*link != group)
		link = &(*link)->next;
	*link = group->next;
	free(group);
}

void perf_close(int fd)
{
	SIM_LOCK();
	struct sim_member *member = sim_member(fd);

	if (fd < 0)
		return;
	if (!member)
		abort();
	enter_kernel();
	if (member->group)
		leave_group(member);
	free(member);
	members[fd - FIRST_FD] = NULL;
	sim.open_count--;
	while (member_count && !members[member_count - 1])
		member_count--;
}

static struct sim_group *settled_group(int fd)
{
	const struct sim_member *member = sim_member(fd);

	enter_kernel();
	if (!member || !member->group)
		return NULL;
	sim_settle(member->group->place);
	return member->group;
}

int perf_enable(int leader_fd, bool enable)
{
	SIM_LOCK();
	struct sim_group *group = settled_group(leader_fd);

	if (!group)
		return -EBADF;
	group->enabled = enable;
	group->failed &= !enable;
	sim_judge_pinned(group->place);
	return 0;
}

/* No scripted PMU takes a filter. */
int perf_set_filter(int fd, const char *filter)
{
	(void)filter;
	return sim_member(fd) ? -EINVAL : -EBADF;
}

int perf_map(int fd, size_t bytes, void **memory)
{
	SIM_LOCK();
	struct sim_member *member = sim_member(fd);

	*memory = member->ring = xcalloc(1, bytes);
	member->ring->data_offset = (uint64_t)getpagesize();
	member->ring->data_size = bytes - member->ring->data_offset;
	return 0;
}

void perf_unmap(void *memory, size_t bytes)
{
	SIM_LOCK();

	(void)bytes;
	for (size_t i = 0; i < member_count; i++)
		if (members[i] && members[i]->ring == memory)
			members[i]->ring = NULL;
	free(memory);
}

int perf_redirect(int fd, int ring_fd)
{
	SIM_LOCK();
	struct sim_member *member = sim_member(fd), *owner = sim_member(ring_fd);

	if (member->group->cpu != owner->group->cpu ||
	    (member->group->cpu < 0 && member->group->tid != owner->group->tid))
		return -EINVAL;
	member->ring = owner->ring;
	return 0;
}

int perf_event_id(int fd, uint64_t *id)
{
	SIM_LOCK();

	*id = sim_member(fd)->id;
	return 0;
}

/* No scripted task exits. */
bool perf_event_ended(int fd)
{
	(void)fd;
	return false;
}

void sim_read_group(const struct sim_group *group, struct perf_group_values *values)
{
	values->count = group->count;
	values->enabled_ns = (uint64_t)group->enabled_ns;
	values->running_ns = (uint64_t)group->running_ns;
	for (size_t i = 0; i < group->count; i++)
		values->values[i] = (uint64_t)group->members[i]->count;
}

int perf_read_group(int leader_fd, struct perf_group_values *values)
{
	SIM_LOCK();
	const struct sim_group *group = settled_group(leader_fd);

	if (!group)
		return -EBADF;
	if (group->failed)
		return -ENODATA;
	sim_read_group(group, values);
	return 0;
}
