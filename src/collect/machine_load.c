#include "collect/machine_load.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "sys/fs.h"

struct machine_load machine_load_read(struct pressure_totals *totals, uint64_t interval_ns)
{
	struct machine_load load = { .has_pressure = totals->known && interval_ns };
	double *shares[] = { &load.cpu_pressure_pct, &load.io_pressure_pct,
			     &load.memory_pressure_pct };
	char *text = fs_read_kept(FS_KEPT_MEMINFO), *cursor;

	load.memory_bytes = 1024 * text_number_after(text, "MemTotal:");
	load.memory_available_bytes = 1024 * text_number_after(text, "MemAvailable:");
	load.swap_bytes = 1024 * text_number_after(text, "SwapTotal:");
	load.swap_free_bytes = 1024 * text_number_after(text, "SwapFree:");
	cursor = fs_read_kept(FS_KEPT_LOADAVG);
	for (int i = 0; i < 3; i++)
		load.load[i] = strtod(cursor, &cursor);
	load.runnable = (uint32_t)strtoul(cursor, NULL, 10);
	load.threads = (uint32_t)text_number_after(cursor, "/");
	for (int i = 0; i < 3; i++) {
		uint64_t before = totals->stalled_us[i];

		text = fs_read_kept(FS_KEPT_CPU_PRESSURE + i);
		totals->known = *text;
		totals->stalled_us[i] = text_number_after(text, "total=");
		load.has_pressure &= totals->known && totals->stalled_us[i] >= before;
		if (load.has_pressure)
			*shares[i] = MIN(100, 1e5 * (double)(totals->stalled_us[i] - before) /
						      (double)interval_ns);
	}
	return load;
}
