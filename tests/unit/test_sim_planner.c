/* The planner against random PMUs and random queries. The scripted kernel is the judge. */
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/text.h"
#include "pmu/encoding.h"
#include "pmu/planner.h"
#include "sim/sim.h"
#include "sys/clock.h"
#include "sys/fs.h"

#define SEEDS 400
#define CODES 24
#define MAX_EVENTS 20
#define MAX_COLUMNS 8
#define MAX_OPERANDS 4

/* A PMU whose raw events are 1 to CODES, and a query over them. */
struct world {
	int counters;
	uint64_t held;
	uint64_t choices[CODES + 1]; /* each code's counters; 0 if the PMU lacks it */
	int codes[MAX_EVENTS];	     /* each event's */
	struct query_event events[MAX_EVENTS];
	struct query_column columns[MAX_COLUMNS];
	size_t operands[MAX_COLUMNS][MAX_OPERANDS];
	struct query_pane pane;
	struct query query;
	struct plan *plan;
};

static char tree[] = "/tmp/pmtop-planner-XXXXXX";

static int below(int limit)
{
	return (int)(lrand48() % limit);
}

static int make_tree(void **state)
{
	static const char *const folders[] = { "bus", "bus/event_source",
					       "bus/event_source/devices",
					       "bus/event_source/devices/cpu" };
	FILE *file;

	(void)state;
	assert_non_null(mkdtemp(tree));
	fs_set_root(FS_SYS, tree);
	fs_set_root(FS_PROC, tree);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		assert_int_equal(mkdir(text_internf("%s/%s", tree, folders[i]), 0700), 0);
	file = fopen(text_internf("%s/%s/type", tree, folders[3]), "w");
	assert_non_null(file);
	fputs("4\n", file);
	return fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int flag, struct FTW *walk)
{
	(void)status;
	(void)flag;
	(void)walk;
	return remove(path);
}

static int remove_tree(void **state)
{
	(void)state;
	return nftw(tree, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void load_kernel(const struct world *world, const char *extra_rules)
{
	char *script = NULL;
	size_t size;
	FILE *out = open_memstream(&script, &size);

	fprintf(out,
		"machine online=0-8191\npmu name=software type=1\nevent pmu=software any=1 "
		"per_ns=1\n"
		"pmu name=cpu type=4 core=1 counters=%d held=%d\n"
		"event pmu=cpu type=0 any=1 per_ns=1 counters=0\n%s",
		(1 << world->counters) - 1, (int)world->held, extra_rules);
	for (int code = 1; code <= CODES; code++)
		if (world->choices[code])
			fprintf(out, "event pmu=cpu config=%d per_ns=1 counters=%d\n", code,
				(int)world->choices[code]);
	fclose(out);
	sim_load(script);
	free(script);
}

static void add_event(struct world *world, int code, int group)
{
	size_t index = world->query.event_count++;

	world->codes[index] = code;
	world->events[index] = (struct query_event){
		.def = { text_internf("e%zu", index), text_internf("r%x", code) }, .group = group
	};
}

static void add_column(struct world *world)
{
	size_t index = world->pane.column_count++;
	struct query_column *column = &world->columns[index];

	column->events = world->operands[index];
	column->event_count = 1 + (size_t)below(MAX_OPERANDS);
	for (size_t i = 0; i < column->event_count; i++)
		column->events[i] = (size_t)below((int)world->query.event_count);
}

static void start_world(struct world *world, int counters)
{
	*world = (struct world){ .counters = counters };
	world->pane.columns = world->columns;
	world->query = (struct query){ .events = world->events, .panes = &world->pane };
	world->query.pane_count = 1;
}

/* Events fit any counter, one counter, some counters, or none. */
static void make_world(struct world *world, int seed)
{
	srand48(seed);
	start_world(world, 2 + below(6));
	world->held = below(3) ? 0 : 1U << below(world->counters);
	for (int code = 1; code <= CODES; code++) {
		int all = (1 << world->counters) - 1, kind = below(10);

		world->choices[code] = kind < 4	  ? all
				       : kind < 7 ? 1 << below(world->counters)
				       : kind < 9 ? 1 + below(all)
						  : 0;
	}
	for (int left = 1 + below(MAX_EVENTS); left > 0; left--)
		add_event(world, 1 + below(CODES), 0);
	for (int left = below(MAX_COLUMNS + 1); left > 0; left--)
		add_column(world);
}

static void make_plan(struct world *world, const char *extra_rules)
{
	struct pmus *pmus = pmus_discover();
	struct plan *plan;

	load_kernel(world, extra_rules);
	assert_int_equal(planner_plan(pmus, &world->query, NULL, &plan, NULL), 0);
	world->plan = plan;
	assert_int_equal(sim.open_count, 0);
	pmus_free(pmus);
}

static uint64_t usable(const struct world *world, int code)
{
	return world->choices[code] & ~world->held;
}

/* By Hall's theorem, independent of the kernel's matching. `codes` has a bit for each. */
static bool can_share_a_group(const struct world *world, uint32_t codes)
{
	for (uint64_t counters = 0; counters < 1U << world->counters; counters++) {
		int confined = 0;

		for (int code = 1; code <= CODES; code++)
			confined += (codes >> code & 1) && !(usable(world, code) & ~counters);
		if (confined > __builtin_popcountll(counters))
			return false;
	}
	return true;
}

static uint32_t codes_of_group(const struct plan *plan, const struct plan_group *group)
{
	uint32_t codes = 0;

	for (size_t i = 0; i < group->counter_count; i++) {
		uint32_t bit = 1U << plan->counters[group->first_counter + i].encoding.config[0];

		assert_false(codes & bit);
		codes |= bit;
	}
	return codes;
}

static size_t open_groups(const struct plan *plan)
{
	size_t count = 0;

	for (size_t i = 0; i < plan->group_count; i++)
		count += plan_group_opens(plan, &plan->groups[i]);
	return count;
}

static void for_each_seed(void (*check)(struct world *world))
{
	for (int seed = 0; seed < SEEDS; seed++) {
		struct world world;

		make_world(&world, seed);
		check(&world);
		plan_free(world.plan);
	}
}

static void check_every_event(struct world *world)
{
	make_plan(world, "");
	assert_int_equal(world->plan->event_count, world->query.event_count);
	for (size_t i = 0; i < world->plan->event_count; i++) {
		const struct plan_event *event = &world->plan->events[i];
		int code = world->codes[i];

		assert_true(event->counter_count > 0);
		for (size_t j = 0; j < event->counter_count; j++) {
			const struct plan_counter *counter =
				&world->plan->counters[event->counters[j]];
			const struct plan_group *group = &world->plan->groups[counter->group];

			assert_int_equal(counter->encoding.config[0], code);
			assert_int_equal(counter->state,
					 world->choices[code] ? VALUE_EXACT : VALUE_UNSUPPORTED);
			assert_int_equal(counter->reason != NULL, !usable(world, code));
			if (usable(world, code))
				assert_true(can_share_a_group(world,
							      codes_of_group(world->plan, group)));
			else
				assert_int_equal(group->counter_count, 1);
		}
	}
}

static void each_event_is_in_a_group_that_runs_or_says_why_not(void **state)
{
	(void)state;
	for_each_seed(check_every_event);
}

static void check_operands(struct world *world)
{
	make_plan(world, "");
	for (size_t i = 0; i < world->pane.column_count; i++) {
		uint32_t codes = 0;
		bool together = false;

		for (size_t j = 0; j < world->columns[i].event_count; j++)
			if (usable(world, world->codes[world->columns[i].events[j]]))
				codes |= 1U << world->codes[world->columns[i].events[j]];
		for (size_t j = 0; j < world->plan->group_count; j++)
			together |=
				!(codes & ~codes_of_group(world->plan, &world->plan->groups[j]));
		assert_int_equal(together, can_share_a_group(world, codes));
	}
}

static void operands_share_a_group_whenever_they_can(void **state)
{
	(void)state;
	for_each_seed(check_operands);
}

static void check_rotation(struct world *world)
{
	uint32_t codes = 0;

	make_plan(world, "");
	for (size_t i = 0; i < world->query.event_count; i++)
		if (world->choices[world->codes[i]])
			codes |= 1U << world->codes[i];
	if (can_share_a_group(world, codes))
		assert_int_equal(open_groups(world->plan), codes != 0);
	for (size_t i = 0; i < world->plan->group_count; i++)
		assert_int_equal(world->plan->groups[i].rotates,
				 plan_group_opens(world->plan, &world->plan->groups[i]) &&
					 open_groups(world->plan) > 1);
}

static void what_fits_whole_is_one_group_and_the_rest_rotates(void **state)
{
	(void)state;
	for_each_seed(check_rotation);
}

/* With events that fit one counter or any, as on POWER, the least number of groups is known. */
static void check_fewest_groups(struct world *world)
{
	int fixed[8] = { 0 }, distinct = 0, least = 0;
	uint32_t seen = 0;

	world->held = 0;
	world->pane.column_count = 0;
	for (int code = 1; code <= CODES; code++)
		if (__builtin_popcountll(world->choices[code]) != 1)
			world->choices[code] = (1U << world->counters) - 1;
	for (size_t i = 0; i < world->query.event_count; i++) {
		uint64_t choices = world->choices[world->codes[i]];

		if (seen >> world->codes[i] & 1)
			continue;
		seen |= 1U << world->codes[i];
		distinct++;
		if (__builtin_popcountll(choices) == 1 && ++fixed[__builtin_ctzll(choices)] > least)
			least++;
	}
	while (least * world->counters < distinct)
		least++;
	make_plan(world, "");
	assert_int_equal(world->plan->counter_count, distinct);
	assert_int_equal(world->plan->group_count, least);
}

static void loose_events_are_opened_once_in_the_fewest_groups(void **state)
{
	(void)state;
	for_each_seed(check_fewest_groups);
}

static void check_written(struct world *world)
{
	size_t members = 1 + (size_t)below((int)world->query.event_count), kept = 0;
	const struct plan_group *group = NULL;

	for (size_t i = 0; i < members; i++)
		world->events[i].group = 1;
	make_plan(world, "");
	for (size_t i = 0; i < members; i++) {
		size_t index = world->plan->events[i].counters[0];
		const struct plan_counter *counter = &world->plan->counters[index];

		assert_int_equal(world->plan->events[i].counter_count, 1);
		/* Only a missing event, or one with others ahead of it, can be refused. */
		if (counter->state) {
			assert_true(!world->choices[world->codes[i]] || kept > 0);
			continue;
		}
		group = group ? group : &world->plan->groups[counter->group];
		assert_int_equal(index, group->first_counter + kept++);
	}
	assert_int_equal(group ? group->counter_count : 0, kept);
}

static void a_written_group_keeps_its_order_and_takes_in_nothing(void **state)
{
	(void)state;
	for_each_seed(check_written);
}

static const struct plan_counter *counter_of(const struct world *world, size_t event)
{
	return &world->plan->counters[world->plan->events[event].counters[0]];
}

static void an_alternative_avoids_a_second_group(void **state)
{
	const char *alternatives[] = { "r3" };
	struct world world;

	(void)state;
	start_world(&world, 2);
	world.choices[1] = world.choices[2] = 1;
	world.choices[3] = 2;
	add_event(&world, 1, 0);
	add_event(&world, 2, 0);
	world.events[0].def.alternatives = alternatives;
	world.events[0].def.alternative_count = 1;
	make_plan(&world, "");
	assert_int_equal(world.plan->group_count, 1);
	assert_int_equal(counter_of(&world, 0)->encoding.config[0], 3);
	assert_int_equal(counter_of(&world, 1)->encoding.config[0], 2);
	plan_free(world.plan);
}

static void a_companion_precedes_its_event_in_every_group(void **state)
{
	struct world world;

	(void)state;
	start_world(&world, 2);
	world.choices[9] = 2;
	add_event(&world, 1, 0);
	add_event(&world, 2, 0);
	world.events[0].def.companion = world.events[1].def.companion = "r9";
	make_plan(&world, "event pmu=cpu config=1 counters=1 behind=9\n"
			  "event pmu=cpu config=2 counters=1 behind=9\n");
	assert_int_equal(world.plan->counter_count, 4);
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(counter_of(&world, i)->state, VALUE_EXACT);
		assert_int_equal(counter_of(&world, i)[-1].encoding.config[0], 9);
		assert_int_equal(counter_of(&world, i)[-1].group, counter_of(&world, i)->group);
	}
	plan_free(world.plan);
}

static void a_leader_is_found_among_the_other_events(void **state)
{
	struct world world;

	(void)state;
	start_world(&world, 4);
	world.choices[2] = world.choices[9] = 15;
	add_event(&world, 1, 0);
	add_event(&world, 2, 0);
	add_event(&world, 9, 0);
	make_plan(&world, "event pmu=cpu config=1 leader=9\n");
	assert_int_equal(world.plan->group_count, 1);
	assert_int_equal(world.plan->counter_count, 3);
	assert_int_equal(world.plan->counters[0].encoding.config[0], 9);
	plan_free(world.plan);
}

static void the_largest_query_takes_a_bounded_number_of_probes(void **state)
{
	struct query query = { .events = xcalloc(QUERY_MAX_EVENTS, sizeof(struct query_event)) };
	struct pmus *pmus = pmus_discover();
	struct world world;
	struct plan *plan;

	(void)state;
	for (; query.event_count < QUERY_MAX_EVENTS; query.event_count++) {
		struct profile_event *def = &query.events[query.event_count].def;

		def->name = def->spec = text_internf("r%zx", query.event_count + 1);
	}
	start_world(&world, 4);
	load_kernel(&world, "event pmu=cpu any=1 per_ns=1\n");
	assert_int_equal(planner_plan(pmus, &query, NULL, &plan, NULL), 0);
	assert_int_equal(plan->group_count, QUERY_MAX_EVENTS / 4);
	assert_in_range(sim.opens, QUERY_MAX_EVENTS, 250 * QUERY_MAX_EVENTS);
	plan_free(plan);
	pmus_free(pmus);
	free(query.events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_event_is_in_a_group_that_runs_or_says_why_not),
		cmocka_unit_test(operands_share_a_group_whenever_they_can),
		cmocka_unit_test(what_fits_whole_is_one_group_and_the_rest_rotates),
		cmocka_unit_test(loose_events_are_opened_once_in_the_fewest_groups),
		cmocka_unit_test(a_written_group_keeps_its_order_and_takes_in_nothing),
		cmocka_unit_test(an_alternative_avoids_a_second_group),
		cmocka_unit_test(a_companion_precedes_its_event_in_every_group),
		cmocka_unit_test(a_leader_is_found_among_the_other_events),
		cmocka_unit_test(the_largest_query_takes_a_bounded_number_of_probes),
	};

	return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
