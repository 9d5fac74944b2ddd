# What Intel's servers share since Skylake. Each generation adds its top-down, and redefines the
# events that moved.
version: 1
name: xeon
about: The caches, TLBs and floating point of Intel Skylake-SP and Ice Lake-SP
extends: intel
match: {vendor: GenuineIntel, family: 6, models: [0x55, 0x6a, 0x6c]}

events:
  MEM_LOAD_RETIRED.L1_MISS: {event: r8d1, about: Retired loads that missed level 1}
  MEM_LOAD_RETIRED.L2_MISS: {event: r10d1, about: Retired loads that missed level 2}
  MEM_LOAD_RETIRED.L3_MISS: {event: r20d1, about: Retired loads that missed level 3}
  L1D.REPLACEMENT: {event: r151, about: Lines brought into the level 1 data cache}
  DTLB_LOAD_MISSES.WALK_COMPLETED: {event: re08, about: Page walks for loads}
  DTLB_STORE_MISSES.WALK_COMPLETED: {event: re49, about: Page walks for stores}
  ITLB_MISSES.WALK_COMPLETED: {event: re85, about: Page walks for instruction fetches}

  FP_ARITH_INST_RETIRED.SCALAR: {event: r3c7, about: Instructions on one number}
  FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE: {event: r4c7, about: Instructions on two numbers}
  FP_ARITH_INST_RETIRED.4_FLOPS: {event: r18c7, about: Instructions on four numbers}
  # Intel's list repeats the mask of 4_FLOPS here; 0x60 is that of the two events it describes.
  FP_ARITH_INST_RETIRED.8_FLOPS: {event: r60c7, about: Instructions on eight numbers}
  FP_ARITH_INST_RETIRED.512B_PACKED_SINGLE: {event: r80c7, about: Instructions on sixteen numbers}

metrics:
  l1d_mpki: 1000 * PAPI_L1_LDM / instructions
  l2_mpki: 1000 * PAPI_L2_LDM / instructions
  dtlb_mpki: 1000 * PAPI_TLB_DM / instructions
  itlb_mpki: 1000 * PAPI_TLB_IM / instructions
  flop_rate: PAPI_FP_OPS / seconds
  flops_per_cycle: PAPI_FP_OPS / cycles
  vector_pct: 100 * (1 - FP_ARITH_INST_RETIRED.SCALAR / PAPI_FP_OPS)

  PAPI_L1_DCM: L1D.REPLACEMENT
  PAPI_L1_LDM: MEM_LOAD_RETIRED.L1_MISS
  PAPI_L2_LDM: MEM_LOAD_RETIRED.L2_MISS
  PAPI_L3_LDM: MEM_LOAD_RETIRED.L3_MISS
  PAPI_TLB_DM: DTLB_LOAD_MISSES.WALK_COMPLETED + DTLB_STORE_MISSES.WALK_COMPLETED
  PAPI_TLB_IM: ITLB_MISSES.WALK_COMPLETED
  PAPI_FP_OPS: >-
    FP_ARITH_INST_RETIRED.SCALAR + 2 * FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE
    + 4 * FP_ARITH_INST_RETIRED.4_FLOPS + 8 * FP_ARITH_INST_RETIRED.8_FLOPS
    + 16 * FP_ARITH_INST_RETIRED.512B_PACKED_SINGLE
