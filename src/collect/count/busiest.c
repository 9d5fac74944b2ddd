#include "collect/count/busiest.h"

#include "base/alloc.h"

void busiest_add(struct busiest *busiest, uint64_t on_ns)
{
	size_t place;

	if (on_ns < busiest_least_ns(busiest))
		return;
	busiest->count += busiest->count < ARRAY_SIZE(busiest->on_ns);
	for (place = busiest->count - 1; place && busiest->on_ns[place - 1] < on_ns; place--)
		busiest->on_ns[place] = busiest->on_ns[place - 1];
	busiest->on_ns[place] = on_ns;
}

uint64_t busiest_least_ns(const struct busiest *busiest)
{
	return busiest->count < ARRAY_SIZE(busiest->on_ns) ? 0
							   : busiest->on_ns[busiest->count - 1] + 1;
}
