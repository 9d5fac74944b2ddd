#include "collect/sampling/on_tasks.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "collect/sampling/trial.h"
#include "collect/sampling/watch.h"
#include "sys/clock.h"

#define MAX_DESCRIPTORS 8192
#define MAX_OWN_RINGS 512
#define FEW_THREADS 8
#define FEW_THREADS_RING_BYTES ((size_t)256 * 1024)
#define MANY_THREADS_RING_BYTES ((size_t)32 * 1024)

#define ATTACH_SLICE_NS (20 * NS_PER_MS)
#define SECOND_SCAN_NS (100 * NS_PER_MS)
#define SCAN_PERIOD_NS NS_PER_S
/* Scans take at most this fraction of the time, however many tasks there are. */
#define SCAN_DUTY_DIVISOR 50
/* A thread without a sample for this long makes room for one that is running. */
#define IDLE_NS (2 * NS_PER_S)

struct arrival {
	struct target target;
	bool reported; /* by a tracker, as opposed to found in /proc */
};

struct on_tasks {
	struct station *station;
	enum following following;
	enum heirs heirs;
	size_t max_watches;
	struct watch *watches; /* by tid */
	struct arrival *arrivals;
	size_t arrival_count, next_arrival;
	uint64_t scan_ns; /* when /proc is next searched */
	bool exits_pending;
	uint64_t task_losses; /* those of the ledger that have been acted on */

	size_t left_out; /* threads without a watch, since the last scan */
	int error;	 /* why, for the latest of them */

	struct shadow *shadow; /* may be NULL */
};

static struct watch *find_watch(const struct on_tasks *self, int tid)
{
	struct watch *watch;

	HASH_FIND_INT(self->watches, &tid, watch);
	return watch;
}

static void close_watch(struct on_tasks *self, struct watch *watch)
{
	HASH_DEL(self->watches, watch);
	watch_close(self->station, watch);
}

static void settle(struct on_tasks *self, struct watch *watch)
{
	for (size_t i = 0; i < watch->tap_count; i++)
		ledger_settle(&self->station->ledger, watch->taps[i], true);
	watch->saw_exit = false;
}

static void note_exit(struct on_tasks *self, int tid)
{
	struct watch *watch = find_watch(self, tid);

	if (watch)
		watch->saw_exit = self->exits_pending = true;
}

static void on_task(void *context, int pid, const struct roster_entry *thread)
{
	struct on_tasks *self = context;
	const struct watch *root = find_watch(self, thread->root_tid);
	enum heirs heirs = root ? root->target.heirs : self->heirs;

	if (thread->exited) {
		note_exit(self, thread->tid);
		note_exit(self, thread->root_tid);
	} else if (self->following != FOLLOW_INHERIT &&
		   (heirs == HEIRS_ALL || (heirs == HEIRS_THREADS && pid != thread->tid))) {
		*ARRAY_PUSH(self->arrivals, self->arrival_count) =
			(struct arrival){ { pid, thread->tid, heirs, .running = true }, true };
	}
}

/* Closes the watches that have nothing left to count. */
static void reap(struct on_tasks *self)
{
	struct watch *watch, *next;
	bool any = false;

	self->exits_pending = false;
	for (watch = self->watches; watch; watch = watch->hh.next) {
		watch->ended |= watch->saw_exit && watch_has_ended(watch);
		if (watch->ended) {
			watch_read_shadow(watch, self->shadow);
			watch_read(self->station, watch, self->shadow);
			any = true;
		}
	}
	if (!any)
		return;
	station_drain(self->station, CLOCK_NEVER);
	HASH_ITER(hh, self->watches, watch, next) {
		if (watch->ended) {
			settle(self, watch);
			close_watch(self, watch);
		}
	}
}

/* Only a watch that no other task depends on can go early. */
static void evict_idlest(struct on_tasks *self)
{
	uint64_t oldest_ns = clock_now_ns() - IDLE_NS;
	struct watch *idlest = NULL;

	for (struct watch *watch = self->watches; watch; watch = watch->hh.next) {
		if (watch_active_ns(watch) < oldest_ns) {
			oldest_ns = watch_active_ns(watch);
			idlest = watch;
		}
	}
	if (idlest) {
		idlest->ended = true;
		reap(self);
	}
}

/* A thread that was forked under a tracker has its events, or is among the arrivals. */
static bool is_covered(const struct on_tasks *self, const struct arrival *arrival)
{
	const struct roster_entry *thread =
		roster_find(self->station->ledger.threads, arrival->target.tid);

	if (find_watch(self, arrival->target.tid))
		return true;
	if (arrival->reported)
		return !thread || thread->exited;
	return self->following != FOLLOW_PARENTS && thread && thread->born_ns &&
	       find_watch(self, thread->root_tid) &&
	       find_watch(self, thread->root_tid)->target.heirs != HEIRS_NONE;
}

static void attach(struct on_tasks *self, struct arrival arrival, bool from_exec)
{
	struct station *station = self->station;
	struct watch_terms terms = { self->following, arrival.reported, from_exec };
	struct watch *watch;
	int result = self->max_watches == MAX_OWN_RINGS ? -EUSERS : -EMFILE;

	if (is_covered(self, &arrival))
		return;
	if (HASH_COUNT(self->watches) >= self->max_watches && arrival.target.running &&
	    self->following == FOLLOW_PARENTS)
		evict_idlest(self);
	terms.ring_bytes = HASH_COUNT(self->watches) < FEW_THREADS ? FEW_THREADS_RING_BYTES
								   : MANY_THREADS_RING_BYTES;
	terms.shadow = self->shadow;
	if (HASH_COUNT(self->watches) < self->max_watches)
		result = watch_open(station, &arrival.target, &terms, &watch);
	if (result == 0) {
		HASH_ADD_INT(self->watches, target.tid, watch);
		if (!arrival.reported)
			roster_get(&station->ledger.threads, watch->target.tid)->root_tid =
				watch->target.tid;
	} else if (result != -ESRCH) {
		self->left_out++;
		self->error = result;
	}
}

static void attach_arrivals(struct on_tasks *self, uint64_t deadline_ns, bool from_exec)
{
	while (self->next_arrival < self->arrival_count) {
		attach(self, self->arrivals[self->next_arrival++], from_exec);
		if (clock_now_ns() > deadline_ns) {
			inbox_call_again(&self->station->inbox);
			return;
		}
	}
	self->arrival_count = self->next_arrival = 0;
}

/* Queues the wanted threads. Returns how many there are. */
static size_t scan(struct on_tasks *self)
{
	const struct station *station = self->station;
	uint64_t start_ns = clock_now_ns(), pause_ns;
	struct target *targets;
	size_t count = targets_list(station->scope, &station->wants,
				    station->plan->cpus.state == VALUE_EXACT, &targets);

	for (size_t i = 0; i < count; i++)
		*ARRAY_PUSH(self->arrivals, self->arrival_count) = (struct arrival){ targets[i] };
	free(targets);
	self->left_out = 0;
	pause_ns = SCAN_DUTY_DIVISOR * (clock_now_ns() - start_ns);
	self->scan_ns = start_ns + (pause_ns > SCAN_PERIOD_NS ? pause_ns : SCAN_PERIOD_NS);
	return count;
}

static size_t descriptor_budget(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur / 2 < MAX_DESCRIPTORS ? limit.rlim_cur / 2 : MAX_DESCRIPTORS;
}

static void choose_following(struct on_tasks *self, size_t thread_count)
{
	struct station *station = self->station;
	const struct recipes *recipes = &station->recipes;
	struct recipe counting = recipes->items[0];
	size_t budget = descriptor_budget(), members = 0, per_root, per_thread;
	size_t cpus = cpuset_count(&station->present);

	for (size_t i = 0; i < recipes->count; i++)
		members += recipes->items[i].member_count;
	per_root = cpus;
	cpuset_for_each(cpu, &station->cpus) {
		const struct recipe *recipe = station_recipe_for(station, cpu);

		per_root += recipe ? recipe->member_count : 0;
	}
	per_thread = members + 3;
	/* Room for as many again, where others may join. */
	if (targets_can_join(station->scope, &station->wants))
		thread_count = 2 * thread_count + FEW_THREADS;
	counting.sampler = -1;
	self->following = FOLLOW_PARENTS;
	self->max_watches =
		budget / per_thread < MAX_OWN_RINGS ? budget / per_thread : MAX_OWN_RINGS;
	if (self->heirs == HEIRS_NONE && !station->ledger.cpus)
		return;
	if (thread_count * per_root <= budget &&
	    trial_opens(&recipes->items[0], self->heirs) == 0) {
		self->following = FOLLOW_INHERIT;
		self->max_watches = budget / per_root;
	} else if (thread_count * (cpus + members) <= budget / 2 &&
		   thread_count < self->max_watches / 2 &&
		   trial_opens(&counting, self->heirs) == 0) {
		self->following = FOLLOW_REPORTS;
		if (!station->ledger.cpus && !recipes->partial)
			self->shadow = shadow_new(station);
	}
}

int on_tasks_open(struct station *station, struct on_tasks **out)
{
	struct on_tasks *self = *out = xcalloc(1, sizeof(*self));
	bool from_exec = targets_await_exec(station->scope);
	size_t count;

	self->station = station;
	station->ledger.on_task = on_task;
	station->ledger.context = self;
	count = scan(self);
	self->heirs = count ? HEIRS_NONE : HEIRS_ALL;
	for (size_t i = 0; i < count; i++)
		if (self->arrivals[i].target.heirs > self->heirs)
			self->heirs = self->arrivals[i].target.heirs;
	choose_following(self, count);
	attach_arrivals(self, clock_now_ns() + ATTACH_SLICE_NS, from_exec);
	/* A thread may have been started while its parent was still being attached. */
	self->scan_ns = from_exec ? CLOCK_NEVER : clock_now_ns() + SECOND_SCAN_NS;
	return self->watches || self->arrival_count ||
			       targets_can_join(station->scope, &station->wants)
		       ? 0
		       : self->error;
}

void on_tasks_close(struct on_tasks *self)
{
	while (self->watches)
		close_watch(self, self->watches);
	free(self->arrivals);
	shadow_free(self->shadow);
	free(self);
}

static void recover_from_loss(struct on_tasks *self)
{
	for (struct watch *watch = self->watches; watch; watch = watch->hh.next)
		watch->saw_exit = true;
	self->exits_pending = true;
	if (self->following != FOLLOW_INHERIT)
		self->scan_ns = 0;
}

void on_tasks_service(struct on_tasks *self, uint64_t deadline_ns)
{
	struct station *station = self->station;

	/* The scan comes first, so that every fork behind what it finds has been reported. */
	if (clock_now_ns() >= self->scan_ns && self->arrival_count == 0) {
		scan(self);
		if (!targets_can_join(station->scope, &station->wants) && !self->error)
			self->scan_ns = CLOCK_NEVER;
	}
	if (!station_drain(station, deadline_ns))
		return;
	if (station->ledger.task_losses != self->task_losses) {
		self->task_losses = station->ledger.task_losses;
		recover_from_loss(self);
	}
	attach_arrivals(self, deadline_ns, false);
	if (self->exits_pending)
		reap(self);
}

void on_tasks_read(struct on_tasks *self, struct snapshot *snapshot)
{
	struct station *station = self->station;
	struct watch *watch;

	station_drain(station, CLOCK_NEVER);
	reap(self);
	/* The shadows first: what runs meanwhile then makes too little look missed, not too much.
	 */
	for (watch = self->watches; watch; watch = watch->hh.next)
		watch_read_shadow(watch, self->shadow);
	for (watch = self->watches; watch; watch = watch->hh.next)
		watch_read(station, watch, self->shadow);
	station_drain(station, CLOCK_NEVER);
	for (watch = self->watches; watch; watch = watch->hh.next) {
		/* What an heir did after its last sample is to be found only in the total. */
		if (watch->saw_exit && self->following == FOLLOW_INHERIT)
			settle(self, watch);
		for (size_t i = 0; i < watch->tap_count; i++)
			station_settle_overdue(station, watch->taps[i]);
	}
	if (self->shadow)
		shadow_charge(self->shadow, station);
	if (self->left_out)
		snapshot_add_note(snapshot, PANE_FUNCTION, "%u of %zu threads are sampled: %s",
				  HASH_COUNT(self->watches),
				  HASH_COUNT(self->watches) + self->left_out,
				  station_failure(self->error).reason);
}
