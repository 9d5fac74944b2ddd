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
  FP_ARITH_INST_RETIRED.8_FLOPS: {event: r60c7, about: Instructions on eight numbers}
  # The same under a name that no import replaces: Intel's list gives it the mask of 4_FLOPS.
  fp_arith_8_flops: {event: r60c7, about: Instructions on eight numbers}
  FP_ARITH_INST_RETIRED.512B_PACKED_SINGLE: {event: r80c7, about: Instructions on sixteen numbers}
  FP_ARITH_INST_RETIRED.SCALAR_SINGLE: {event: r2c7, about: Instructions on one single}
  FP_ARITH_INST_RETIRED.SCALAR_DOUBLE: {event: r1c7, about: Instructions on one double}
  FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE: {event: r8c7, about: Instructions on four singles}
  FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE: {event: r10c7, about: Instructions on four doubles}
  FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE: {event: r20c7, about: Instructions on eight singles}
  FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE: {event: r40c7, about: Instructions on eight doubles}
  MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM: {event: r1d3, about: Loads that this node's memory served}
  MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM: {event: r2d3, about: Loads that another node's served}
  MEM_INST_RETIRED.ALL_LOADS: {event: r81d0, about: Load instructions}
  MEM_INST_RETIRED.ALL_STORES: {event: r82d0, about: Store instructions}
  L2_RQSTS.ALL_CODE_RD: {event: re424, about: Instruction fetches sent to level 2}
  L2_RQSTS.CODE_RD_HIT: {event: rc424, about: Those that hit it}
  L2_RQSTS.CODE_RD_MISS: {event: r2424, about: Those that missed it}
  L2_RQSTS.ALL_DEMAND_DATA_RD: {event: re124, about: Loads sent to level 2}
  L2_RQSTS.ALL_RFO: {event: re224, about: Stores sent to level 2}
  L2_RQSTS.RFO_MISS: {event: r2224, about: Stores that missed level 2}
  BR_INST_RETIRED.COND: {event: r11c4, about: Conditional branches}
  BR_INST_RETIRED.COND_NTAKEN: {event: r10c4, about: Those that fell through}
  # For level 2 of top-down before Sapphire Rapids
  MACHINE_CLEARS.COUNT: {event: r10401c3, about: Flushes that were not for a branch}
  CYCLE_ACTIVITY.STALLS_TOTAL: {event: r40004a3, about: Cycles that executed nothing}
  CYCLE_ACTIVITY.STALLS_MEM_ANY: {event: r140014a3, about: Those with a load outstanding}
  EXE_ACTIVITY.1_PORTS_UTIL: {event: r2a6, about: Cycles that executed one operation}
  EXE_ACTIVITY.2_PORTS_UTIL: {event: r4a6, about: Cycles that executed two}
  EXE_ACTIVITY.BOUND_ON_STORES: {event: r20040a6, about: Cycles with the store buffer full}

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
    + 4 * FP_ARITH_INST_RETIRED.4_FLOPS + 8 * fp_arith_8_flops
    + 16 * FP_ARITH_INST_RETIRED.512B_PACKED_SINGLE
  PAPI_SP_OPS: >-
    FP_ARITH_INST_RETIRED.SCALAR_SINGLE + 4 * FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE + 8
    * FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE + 16 * FP_ARITH_INST_RETIRED.512B_PACKED_SINGLE
  PAPI_DP_OPS: >-
    FP_ARITH_INST_RETIRED.SCALAR_DOUBLE + 2 * FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE + 4
    * FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE + 8 * FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE
  sp_flop_rate: PAPI_SP_OPS / seconds
  dp_flop_rate: PAPI_DP_OPS / seconds
  flops_per_byte: PAPI_FP_OPS / (64 * LONGEST_LAT_CACHE.MISS)
  remote_mem_pct: >-
    100 * MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM / (MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM
    + MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM)
  PAPI_L1_ICM: L2_RQSTS.ALL_CODE_RD
  PAPI_L2_ICH: L2_RQSTS.CODE_RD_HIT
  PAPI_L2_ICM: L2_RQSTS.CODE_RD_MISS
  PAPI_L2_DCR: L2_RQSTS.ALL_DEMAND_DATA_RD
  PAPI_L2_DCW: L2_RQSTS.ALL_RFO
  PAPI_L2_STM: L2_RQSTS.RFO_MISS
  PAPI_LD_INS: MEM_INST_RETIRED.ALL_LOADS
  PAPI_SR_INS: MEM_INST_RETIRED.ALL_STORES
  PAPI_LST_INS: PAPI_LD_INS + PAPI_SR_INS
  PAPI_BR_CN: BR_INST_RETIRED.COND
  PAPI_BR_UCN: branches - PAPI_BR_CN
  PAPI_BR_NTK: BR_INST_RETIRED.COND_NTAKEN
  PAPI_BR_TKN: PAPI_BR_CN - PAPI_BR_NTK
  mispredict_pct: bad_spec_pct * branch-misses / (branch-misses + MACHINE_CLEARS.COUNT)
  memory_bound_pct: >-
    backend_pct * (CYCLE_ACTIVITY.STALLS_MEM_ANY + EXE_ACTIVITY.BOUND_ON_STORES)
    / (CYCLE_ACTIVITY.STALLS_TOTAL + EXE_ACTIVITY.1_PORTS_UTIL + retiring_pct / 100
    * EXE_ACTIVITY.2_PORTS_UTIL + EXE_ACTIVITY.BOUND_ON_STORES)
