#include "model/focus.h"

#include <stdio.h>

#include "base/text.h"

const char *const group_by_names[] = { "nothing", "comm", "user", "parent" };

static bool passes(const char *wanted, const char *actual)
{
	return !wanted || text_equal(wanted, actual);
}

bool focus_holds(const struct focus *focus, const struct row_key *key)
{
	/* Samples are taken within the cgroup, and need not name it. */
	bool cgroup_known = key->cgroup || !key->symbol;

	return key->pid != ROW_PID_OUTSIDE && (focus->pid <= 0 || key->pid == focus->pid) &&
	       (focus->tid <= 0 || key->tid == focus->tid) &&
	       (focus->ppid <= 0 || key->ppid == focus->ppid) &&
	       (!focus->cpus || key->cpu < 0 || cpuset_has(focus->cpus, key->cpu)) &&
	       (!cgroup_known || passes(focus->cgroup, key->cgroup)) &&
	       (passes(focus->comm, key->comm) || passes(focus->comm, key->process_comm)) &&
	       passes(focus->user, key->user) && passes(focus->symbol, key->symbol) &&
	       passes(focus->object, key->object) &&
	       (!focus->waits || focus->waits & 1U << key->wait);
}

const char *focus_group_of(const struct focus *focus, const struct row_key *key)
{
	const char *name = focus->group_by == GROUP_BY_USER	? key->user
			   : focus->group_by == GROUP_BY_PARENT ? key->parent_comm
								: key->comm;

	if (key->pid == ROW_PID_IDLE || key->pid == ROW_PID_UNATTRIBUTED)
		return key->pid == ROW_PID_IDLE ? ROW_IDLE : ROW_UNATTRIBUTED;
	return key->group ? key->group : name ? name : ROW_UNKNOWN;
}

char *rollup_place(const struct machine *machine, enum rollup rollup, int cpu,
		   char out[ROLLUP_PLACE_SIZE])
{
	const struct cpu_place *place = machine_find_cpu(machine, cpu);
	const char *word = rollup == ROLLUP_CORE   ? "core"
			   : rollup == ROLLUP_NODE ? "node"
						   : "package";
	int id = -1;

	if (place)
		id = rollup == ROLLUP_CORE   ? place->core
		     : rollup == ROLLUP_NODE ? place->node
					     : place->package;
	if (rollup == ROLLUP_KIND)
		snprintf(out, ROLLUP_PLACE_SIZE, "%s",
			 place && place->kind[0] ? place->kind : "cpu");
	else if (id < 0)
		snprintf(out, ROLLUP_PLACE_SIZE, "%s ?", word);
	else
		snprintf(out, ROLLUP_PLACE_SIZE, "%s %d", word, id);
	return out;
}
