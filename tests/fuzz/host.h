#ifndef PMTOP_TESTS_FUZZ_HOST_H
#define PMTOP_TESTS_FUZZ_HOST_H

#include "config/config.h"
#include "fuzz/fuzz.h"
#include "pmu/pmus.h"

/* Without the search for a hint, which would take most of the time. */
static inline int fuzz_check_event(void *pmus, const char *spec, bool syntax_only,
				   struct error *err)
{
	error_format(err, "no such event");
	return pmus_check_event(pmus, spec, syntax_only, NULL, NULL);
}

/* One for the life of the process, with none of the user's files. */
static inline struct config *fuzz_config(void)
{
	static const struct processor processor = { "x86_64", "GenuineIntel", 6, 0x55 };
	static struct config *config;

	if (!config) {
		setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
		config = config_new(&(struct config_host){ &processor, true, false,
							   fuzz_check_event, pmus_discover() });
	}
	return config;
}

#endif
