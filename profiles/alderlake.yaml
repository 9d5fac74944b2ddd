# P and E cores have PMUs and codes of their own. In a row, the kind of core that took no part
# counts 0, so each formula adds both kinds' terms.
version: 1
name: alderlake
about: Intel Alder Lake and Raptor Lake, with P and E cores
extends: intel
match: {vendor: GenuineIntel, family: 6, models: [0x97, 0x9a, 0xb7, 0xba, 0xbf]}

events:
  P.CPU_CLK_UNHALTED.THREAD_P:
    event: cpu_core/config=0x3c/
    about: P cores' cycles when not halted
  P.MEM_LOAD_RETIRED.L1_MISS:
    event: cpu_core/config=0x8d1/
    about: P cores' retired loads that missed level 1
  P.MEM_LOAD_RETIRED.L2_MISS:
    event: cpu_core/config=0x10d1/
    about: P cores' retired loads that missed level 2
  P.DTLB_LOAD_MISSES.WALK_COMPLETED:
    event: cpu_core/config=0xe12/
    about: P cores' page walks for loads
  P.DTLB_STORE_MISSES.WALK_COMPLETED:
    event: cpu_core/config=0xe13/
    about: P cores' page walks for stores
  P.ITLB_MISSES.WALK_COMPLETED:
    event: cpu_core/config=0xe11/
    about: P cores' page walks for instruction fetches
  P.TOPDOWN.SLOTS:
    event: &slots cpu_core/config=0x400/
    needs: slots
    about: P cores' chances to issue a micro-operation
  P.PERF_METRICS.RETIRING:
    event: cpu_core/config=0x8000/
    needs: topdown-retiring
    companion: *slots
    about: P cores' slots that retired
  P.PERF_METRICS.BAD_SPECULATION:
    event: cpu_core/config=0x8100/
    needs: topdown-bad-spec
    companion: *slots
    about: P cores' slots thrown away
  P.PERF_METRICS.FRONTEND_BOUND:
    event: cpu_core/config=0x8200/
    needs: topdown-fe-bound
    companion: *slots
    about: P cores' slots left empty
  P.PERF_METRICS.BACKEND_BOUND:
    event: cpu_core/config=0x8300/
    needs: topdown-be-bound
    companion: *slots
    about: P cores' slots that waited
  P.PERF_METRICS.HEAVY_OPERATIONS:
    event: cpu_core/config=0x8400/
    needs: topdown-heavy-ops
    companion: *slots
    about: P cores' slots of heavy instructions
  P.PERF_METRICS.BRANCH_MISPREDICTS:
    event: cpu_core/config=0x8500/
    needs: topdown-br-mispredict
    companion: *slots
    about: P cores' slots lost to branches
  P.PERF_METRICS.FETCH_LATENCY:
    event: cpu_core/config=0x8600/
    needs: topdown-fetch-lat
    companion: *slots
    about: P cores' slots of wholly empty cycles
  P.PERF_METRICS.MEMORY_BOUND:
    event: cpu_core/config=0x8700/
    needs: topdown-mem-bound
    companion: *slots
    about: P cores' slots that waited for memory
  P.INT_MISC.UOP_DROPPING:
    event: cpu_core/config=0x10ad/
    about: P cores' empty slots that were not the front end's fault
  P.FP_ARITH_INST_RETIRED.SCALAR:
    event: cpu_core/config=0x3c7/
    about: P cores' instructions on one number
  P.FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE:
    event: cpu_core/config=0x4c7/
    about: P cores' instructions on two numbers
  P.FP_ARITH_INST_RETIRED.4_FLOPS:
    event: cpu_core/config=0x18c7/
    about: P cores' instructions on four numbers
  P.FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE:
    event: cpu_core/config=0x20c7/
    about: P cores' instructions on eight numbers

  E.CPU_CLK_UNHALTED.CORE_P: {event: cpu_atom/config=0x3c/, about: E cores' cycles when not halted}
  E.MEM_LOAD_UOPS_RETIRED.L1_MISS:
    event: cpu_atom/config=0x8d1/
    about: E cores' retired loads that missed level 1
  E.MEM_LOAD_UOPS_RETIRED.L2_MISS:
    event: cpu_atom/config=0x10d1/
    about: E cores' retired loads that missed level 2
  E.DTLB_LOAD_MISSES.WALK_COMPLETED:
    event: cpu_atom/config=0xe08/
    about: E cores' page walks for loads
  E.DTLB_STORE_MISSES.WALK_COMPLETED:
    event: cpu_atom/config=0xe49/
    about: E cores' page walks for stores
  E.ITLB_MISSES.WALK_COMPLETED:
    event: cpu_atom/config=0xe85/
    about: E cores' page walks for instruction fetches
  E.TOPDOWN_RETIRING.ALL: {event: cpu_atom/config=0xc2/, about: E cores' slots that retired}
  E.TOPDOWN_FE_BOUND.ALL: {event: cpu_atom/config=0x71/, about: E cores' slots left empty}
  E.TOPDOWN_BE_BOUND.ALL: {event: cpu_atom/config=0x74/, about: E cores' slots that waited}

  E.TOPDOWN_BAD_SPECULATION.MISPREDICT:
    event: cpu_atom/config=0x473/
    about: E cores' slots lost to branches
  E.TOPDOWN_FE_BOUND.FRONTEND_LATENCY:
    event: cpu_atom/config=0x7271/
    about: E cores' slots that waited for a fetch
  UNC_MC_RDCAS_COUNT_FREERUN:
    event: uncore_imc_free_running/config=0x20ff/
    optional: true
    about: Lines of 64 bytes read from memory
  UNC_MC_WRCAS_COUNT_FREERUN:
    event: uncore_imc_free_running/config=0x30ff/
    optional: true
    about: Lines of 64 bytes written to memory

metrics:
  l1d_mpki: 1000 * PAPI_L1_LDM / instructions
  l2_mpki: 1000 * PAPI_L2_LDM / instructions
  dtlb_mpki: 1000 * PAPI_TLB_DM / instructions
  itlb_mpki: 1000 * PAPI_TLB_IM / instructions
  PAPI_L1_LDM: P.MEM_LOAD_RETIRED.L1_MISS + E.MEM_LOAD_UOPS_RETIRED.L1_MISS
  PAPI_L2_LDM: P.MEM_LOAD_RETIRED.L2_MISS + E.MEM_LOAD_UOPS_RETIRED.L2_MISS
  PAPI_TLB_DM: >-
    P.DTLB_LOAD_MISSES.WALK_COMPLETED + P.DTLB_STORE_MISSES.WALK_COMPLETED
    + E.DTLB_LOAD_MISSES.WALK_COMPLETED + E.DTLB_STORE_MISSES.WALK_COMPLETED
  PAPI_TLB_IM: P.ITLB_MISSES.WALK_COMPLETED + E.ITLB_MISSES.WALK_COMPLETED

  p_core_slots:
    formula: >-
      P.PERF_METRICS.RETIRING + P.PERF_METRICS.BAD_SPECULATION + P.PERF_METRICS.FRONTEND_BOUND
      + P.PERF_METRICS.BACKEND_BOUND
    unit: slots
    label: P_SLOTS
    about: Chances to issue a micro-operation on P cores, as the sum of the four top-down shares
  pipeline_slots:
    formula: p_core_slots + 5 * E.CPU_CLK_UNHALTED.CORE_P
    unit: slots
    label: SLOTS
    about: Chances to issue a micro-operation, on both kinds of core
  retiring_pct: 100 * (P.PERF_METRICS.RETIRING + E.TOPDOWN_RETIRING.ALL) / pipeline_slots
  bad_spec_pct: max(0, 100 - retiring_pct - frontend_pct - backend_pct)
  frontend_pct: >-
    100 * (P.PERF_METRICS.FRONTEND_BOUND + E.TOPDOWN_FE_BOUND.ALL
    - p_core_slots * P.INT_MISC.UOP_DROPPING / max(1, P.TOPDOWN.SLOTS)) / pipeline_slots
  backend_pct: 100 * (P.PERF_METRICS.BACKEND_BOUND + E.TOPDOWN_BE_BOUND.ALL) / pipeline_slots
  mispredict_pct: >-
    100 * (P.PERF_METRICS.BRANCH_MISPREDICTS + E.TOPDOWN_BAD_SPECULATION.MISPREDICT)
    / pipeline_slots
  fetch_latency_pct: >-
    100 * (P.PERF_METRICS.FETCH_LATENCY + E.TOPDOWN_FE_BOUND.FRONTEND_LATENCY - p_core_slots
    * P.INT_MISC.UOP_DROPPING / max(1, P.TOPDOWN.SLOTS)) / pipeline_slots
  # E cores do not split these, so each is a share of the P cores' slots alone.
  heavy_ops_pct:
    formula: 100 * P.PERF_METRICS.HEAVY_OPERATIONS / p_core_slots
    about: P cores' slots that retired instructions of several operations, or microcode
  light_ops_pct:
    formula: 100 * P.PERF_METRICS.RETIRING / p_core_slots - heavy_ops_pct
    about: P cores' slots that retired simple instructions
  memory_bound_pct:
    formula: 100 * P.PERF_METRICS.MEMORY_BOUND / p_core_slots
    about: P cores' slots that waited for loads and stores
  core_bound_pct:
    formula: 100 * P.PERF_METRICS.BACKEND_BOUND / p_core_slots - memory_bound_pct
    about: P cores' slots that waited for an execution unit or for an earlier result

  # A total would silently leave out the work done on E cores.
  flop_rate: &no_e_flops {unsupported: E cores cannot count FLOPs; p_core_flop_rate has the rest}
  PAPI_FP_OPS: *no_e_flops
  p_core_flop_rate:
    formula: >-
      (P.FP_ARITH_INST_RETIRED.SCALAR + 2 * P.FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE
      + 4 * P.FP_ARITH_INST_RETIRED.4_FLOPS + 8 * P.FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE)
      / seconds
    unit: /s
    label: FLOP/sP
    about: Floating-point operations on P cores alone
  flops_per_cycle:
    formula: p_core_flop_rate * seconds / P.CPU_CLK_UNHALTED.THREAD_P
    about: Floating-point operations for each cycle on a P core
  vector_pct:
    formula: 100 * (1 - P.FP_ARITH_INST_RETIRED.SCALAR / (p_core_flop_rate * seconds))
    about: Share of the P cores' floating-point operations done by vector instructions

  mem_read_rate: 64 * UNC_MC_RDCAS_COUNT_FREERUN / seconds
  mem_write_rate: 64 * UNC_MC_WRCAS_COUNT_FREERUN / seconds
