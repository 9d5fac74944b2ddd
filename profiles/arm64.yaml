# Most of Arm's common events are optional, and the driver accepts the code of one that a core lacks,
# which then reads 0. It names in sysfs only those that the core has, so they go by name.
version: 1
name: arm64
about: Any Armv8 or Armv9 core, by its architectural events
extends: generic
match: {arch: aarch64}

events:
  CPU_CYCLES: {event: cycles, about: Cycles of the core}
  BR_RETIRED: {event: br_retired, optional: true, about: Branches executed}
  BR_MIS_PRED_RETIRED: {event: br_mis_pred_retired, optional: true, about: Those mispredicted}
  L1D_CACHE_REFILL: {event: l1d_cache_refill, optional: true, about: Fills of the data cache}
  L1I_CACHE_REFILL: {event: l1i_cache_refill, optional: true, about: Fills of the instruction cache}
  L2D_CACHE_REFILL: {event: l2d_cache_refill, optional: true, about: Fills of the level 2 cache}
  LL_CACHE_RD: {event: ll_cache_rd, optional: true, about: Reads of the last-level cache}
  LL_CACHE_MISS_RD: {event: ll_cache_miss_rd, optional: true, about: Those that missed it}
  DTLB_WALK: {event: dtlb_walk, optional: true, about: Page walks for data}
  ITLB_WALK: {event: itlb_walk, optional: true, about: Page walks for instruction fetches}
  STALL_FRONTEND: {event: stall_frontend, optional: true, about: Cycles with nothing to issue}
  STALL_BACKEND: {event: stall_backend, optional: true, about: Cycles unable to issue}

metrics:
  avg_mhz:
    formula: CPU_CYCLES / counted_seconds / 1e6
    about: The core's cycles, averaged over busy and idle time

  branch_rate: BR_RETIRED / seconds
  branch_pct: 100 * BR_RETIRED / instructions
  branch_miss_pct: 100 * BR_MIS_PRED_RETIRED / BR_RETIRED
  branch_mpki: 1000 * BR_MIS_PRED_RETIRED / instructions

  l1d_mpki:
    formula: 1000 * L1D_CACHE_REFILL / instructions
    about: Loads and stores that missed the level 1 data cache, per thousand instructions
  l1i_mpki: 1000 * L1I_CACHE_REFILL / instructions
  l2_mpki:
    formula: 1000 * L2D_CACHE_REFILL / instructions
    about: Accesses that missed the level 2 cache, per thousand instructions
  llc_mpki: 1000 * LL_CACHE_MISS_RD / instructions
  llc_miss_pct: 100 * LL_CACHE_MISS_RD / LL_CACHE_RD
  llc_miss_rate: LL_CACHE_MISS_RD / seconds
  dtlb_mpki: 1000 * DTLB_WALK / instructions
  itlb_mpki: 1000 * ITLB_WALK / instructions

  retiring_pct: &slots {unsupported: Arm's formulas for pipeline slots differ with each core}
  bad_spec_pct: *slots
  frontend_pct: *slots
  backend_pct: *slots
  stall_pct: 100 * STALL_BACKEND / cycles
  empty_pct: 100 * STALL_FRONTEND / cycles

  PAPI_BR_INS: BR_RETIRED
  PAPI_BR_MSP: BR_MIS_PRED_RETIRED
  PAPI_L1_DCM: L1D_CACHE_REFILL
  PAPI_TLB_DM: DTLB_WALK
  PAPI_TLB_IM: ITLB_WALK
