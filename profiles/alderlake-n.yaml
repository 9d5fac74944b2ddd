version: 1
name: alderlake-n
about: Intel Alder Lake-N and Twin Lake
extends: intel
match: {vendor: GenuineIntel, family: 6, models: [0xbe]}

events:
  MEM_LOAD_UOPS_RETIRED.L1_MISS: {event: r8d1, about: Retired loads that missed level 1}
  MEM_LOAD_UOPS_RETIRED.L2_MISS: {event: r10d1, about: Retired loads that missed level 2}
  MEM_UOPS_RETIRED.ALL_LOADS: {event: r81d0, about: Loads}
  MEM_UOPS_RETIRED.ALL_STORES: {event: r82d0, about: Stores}
  ICACHE.MISSES: {event: r280, about: Fetches that missed the instruction cache}
  DTLB_LOAD_MISSES.WALK_COMPLETED: {event: re08, about: Page walks for loads}
  DTLB_STORE_MISSES.WALK_COMPLETED: {event: re49, about: Page walks for stores}
  ITLB_MISSES.WALK_COMPLETED: {event: re85, about: Page walks for instruction fetches}
  BR_INST_RETIRED.COND: {event: r7ec4, about: Conditional branches}
  BR_INST_RETIRED.COND_TAKEN: {event: rfec4, about: Those that were taken}
  TOPDOWN_RETIRING.ALL: {event: rc2, about: Slots that retired}
  TOPDOWN_FE_BOUND.ALL: {event: r71, about: Slots left empty}
  TOPDOWN_FE_BOUND.FRONTEND_LATENCY: {event: r7271, about: Those that waited for a fetch}
  TOPDOWN_BE_BOUND.ALL: {event: r74, about: Slots that waited}
  TOPDOWN_BAD_SPECULATION.MISPREDICT: {event: r473, about: Slots lost to branches}

metrics:
  l1d_mpki: 1000 * PAPI_L1_LDM / instructions
  l1i_mpki: 1000 * PAPI_L1_ICM / instructions
  l2_mpki: 1000 * PAPI_L2_LDM / instructions
  dtlb_mpki: 1000 * PAPI_TLB_DM / instructions
  itlb_mpki: 1000 * PAPI_TLB_IM / instructions
  pipeline_slots:
    formula: 5 * CPU_CLK_UNHALTED.CORE
    unit: slots
    label: SLOTS
    about: Chances to issue a micro-operation
  retiring_pct: 100 * TOPDOWN_RETIRING.ALL / pipeline_slots
  frontend_pct: 100 * TOPDOWN_FE_BOUND.ALL / pipeline_slots
  backend_pct: 100 * TOPDOWN_BE_BOUND.ALL / pipeline_slots
  bad_spec_pct: max(0, 100 - retiring_pct - frontend_pct - backend_pct)
  mispredict_pct: 100 * TOPDOWN_BAD_SPECULATION.MISPREDICT / pipeline_slots
  fetch_latency_pct: 100 * TOPDOWN_FE_BOUND.FRONTEND_LATENCY / pipeline_slots
  PAPI_L1_LDM: MEM_LOAD_UOPS_RETIRED.L1_MISS
  PAPI_L2_LDM: MEM_LOAD_UOPS_RETIRED.L2_MISS
  PAPI_L1_ICM: ICACHE.MISSES
  PAPI_TLB_DM: DTLB_LOAD_MISSES.WALK_COMPLETED + DTLB_STORE_MISSES.WALK_COMPLETED
  PAPI_TLB_IM: ITLB_MISSES.WALK_COMPLETED
  PAPI_LD_INS: MEM_UOPS_RETIRED.ALL_LOADS
  PAPI_SR_INS: MEM_UOPS_RETIRED.ALL_STORES
  PAPI_LST_INS: PAPI_LD_INS + PAPI_SR_INS
  PAPI_BR_CN: BR_INST_RETIRED.COND
  PAPI_BR_UCN: branches - PAPI_BR_CN
  PAPI_BR_TKN: BR_INST_RETIRED.COND_TAKEN
  PAPI_BR_NTK: PAPI_BR_CN - PAPI_BR_TKN
