#include "sys/bpf_log.h"

static bool enabled;

void bpf_log_enable(void)
{
	enabled = true;
}

bool bpf_log_is_enabled(void)
{
	return enabled;
}
