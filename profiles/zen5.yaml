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

metrics:
  pipeline_slots: 8 * ls_not_halted_cyc
