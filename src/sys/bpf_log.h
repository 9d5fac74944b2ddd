#ifndef PMTOP_SYS_BPF_LOG_H
#define PMTOP_SYS_BPF_LOG_H

#include <stdbool.h>

/* From now on libbpf's messages, the verifier's among them, go to standard error. */
void bpf_log_enable(void);
bool bpf_log_is_enabled(void);

#endif
