version: 1
name: zen5
about: AMD Zen 5
extends: zen4
match: {vendor: AuthenticAMD, family: 0x1a, models: [0x00-0x2f, 0x40-0x4f, 0x60-0x7f, 0xd0-0xd7]}

events:
  ls_not_halted_cyc: {event: cycles, about: Cycles in which the thread was not halted}
  l2_pf_miss_l2_hit_l3: {event: r1f71, about: Level 2 prefetches served by level 3}
  l2_pf_miss_l2_l3: {event: r1f72, about: Level 2 prefetches that missed level 3}
  fp_ret_sse_avx_ops.all: {event: rf03, about: Floating-point operations; takes two counters}
  empty_dispatch_cycles: {event: r1080001a0, about: Cycles that the front end left wholly empty}
  pipeline_restarts: {event: r19f, about: Flushes that were not for a branch}
  # The top bits of the mask choose a precision; the low four are every kind of operation.
  flops_scalar_single: {event: r4f03, about: Scalar operations in single precision}
  flops_packed_single: {event: r6f03, about: Vector operations in single precision}
  flops_scalar_double: {event: r8f03, about: Scalar operations in double precision}
  flops_packed_double: {event: raf03, about: Vector operations in double precision}

metrics:
  pipeline_slots: 8 * ls_not_halted_cyc
  PAPI_SP_OPS: flops_scalar_single + flops_packed_single
  PAPI_DP_OPS: flops_scalar_double + flops_packed_double
  sp_flop_rate: PAPI_SP_OPS / seconds
  dp_flop_rate: PAPI_DP_OPS / seconds
  vector_pct: 100 * (flops_packed_single + flops_packed_double) / (PAPI_SP_OPS + PAPI_DP_OPS)
