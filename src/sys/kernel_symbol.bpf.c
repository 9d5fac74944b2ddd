/* Has the kernel name one of its addresses, as in a backtrace. Linux 5.13. */

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "sys/kernel_symbol.h"

char licence[] SEC("license") = "Dual MIT/GPL";

char text[KERNEL_SYMBOL_TEXT_SIZE] = { 0 };

SEC("raw_tp")
int pmtop_symbol(struct bpf_raw_tracepoint_args *context)
{
	static const char format[] = "%pS";
	__u64 address = context->args[0];

	return bpf_snprintf(text, sizeof(text), format, &address, sizeof(address)) <= 0;
}
