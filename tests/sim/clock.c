/* Virtual time: a wait returns at once, with the clock at its deadline. */
#include "sys/clock.h"

#include <errno.h>
#include <time.h>

#include "sim/sim.h"

#define START_UNIX_S INT64_C(1767225600)

uint64_t clock_now_ns(void)
{
	SIM_LOCK();

	sim_start();
	sim_advance(sim.now_ns + 1);
	return sim.now_ns;
}

uint64_t clock_boot_ns(void)
{
	return clock_now_ns();
}

int64_t clock_unix_ns(void)
{
	uint64_t now_ns = clock_now_ns();

	return START_UNIX_S * (int64_t)NS_PER_S + (int64_t)(now_ns - sim.start_ns);
}

uint64_t clock_tick_ns(void)
{
	return 4 * NS_PER_MS;
}

uint64_t clock_own_cpu_ns(void)
{
	return (uint64_t)clock() * (NS_PER_S / CLOCKS_PER_SEC);
}

int clock_wait(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	int ready = poll(fds, count, deadline_ns == CLOCK_NEVER ? -1 : 0);
	SIM_LOCK();

	sim_start();
	if (!ready) {
		sim_advance(deadline_ns);
		sim_publish_proc();
	}
	return ready < 0 ? -errno : ready;
}
