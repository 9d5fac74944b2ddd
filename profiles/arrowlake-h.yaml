version: 1
name: arrowlake-h
about: Intel Arrow Lake-H, with P, E and low-power cores
extends: lunarlake
match: {vendor: GenuineIntel, family: 6, models: [0xc5]}

events:
  L.CPU_CLK_UNHALTED.CORE_P:
    event: cpu_lowpower/config=0x3c/
    about: Low-power cores' cycles when not halted
  L.MEM_LOAD_UOPS_RETIRED.L1_MISS:
    event: cpu_lowpower/config=0x40d1/
    about: Low-power cores' retired loads that missed level 1
  L.MEM_LOAD_UOPS_RETIRED.L2_MISS:
    event: cpu_lowpower/config=0x80d1/
    about: Low-power cores' retired loads that missed level 2
  L.TOPDOWN_RETIRING.ALL:
    event: cpu_lowpower/config=0x72/
    about: Low-power cores' slots that retired
  L.FP_FLOPS_RETIRED.FP32:
    event: cpu_lowpower/config=0x2c8/
    about: Low-power cores' operations in single precision
  L.FP_FLOPS_RETIRED.FP64:
    event: cpu_lowpower/config=0x1c8/
    about: Low-power cores' operations in double precision
  L.TOPDOWN_FE_BOUND.ALL:
    event: cpu_lowpower/config=0x71/
    about: Low-power cores' slots left empty
  L.TOPDOWN_FE_BOUND.FRONTEND_LATENCY:
    event: cpu_lowpower/config=0x7271/
    about: Low-power cores' slots that waited for a fetch
  L.TOPDOWN_BE_BOUND.ALL:
    event: cpu_lowpower/config=0x74/
    about: Low-power cores' slots that waited
  L.TOPDOWN_BAD_SPECULATION.MISPREDICT:
    event: cpu_lowpower/config=0x473/
    about: Low-power cores' slots lost to branches
  L.DTLB_LOAD_MISSES.WALK_COMPLETED:
    event: cpu_lowpower/config=0xe08/
    about: Low-power cores' page walks for loads
  L.DTLB_STORE_MISSES.WALK_COMPLETED:
    event: cpu_lowpower/config=0xe49/
    about: Low-power cores' page walks for stores
  L.ITLB_MISSES.WALK_COMPLETED:
    event: cpu_lowpower/config=0xe85/
    about: Low-power cores' page walks for instruction fetches

metrics:
  pipeline_slots: p_core_slots + 8 * E.CPU_CLK_UNHALTED.CORE_P + 6 * L.CPU_CLK_UNHALTED.CORE_P
  retiring_pct: >-
    100 * (P.PERF_METRICS.RETIRING + E.TOPDOWN_RETIRING.ALL_P + L.TOPDOWN_RETIRING.ALL)
    / pipeline_slots
  frontend_pct: >-
    100 * (P.PERF_METRICS.FRONTEND_BOUND + E.TOPDOWN_FE_BOUND.ALL_P + L.TOPDOWN_FE_BOUND.ALL)
    / pipeline_slots
  backend_pct: >-
    100 * (P.PERF_METRICS.BACKEND_BOUND + E.TOPDOWN_BE_BOUND.ALL_P + L.TOPDOWN_BE_BOUND.ALL)
    / pipeline_slots
  fetch_latency_pct: >-
    100 * (P.PERF_METRICS.FETCH_LATENCY + E.TOPDOWN_FE_BOUND.FRONTEND_LATENCY
    + L.TOPDOWN_FE_BOUND.FRONTEND_LATENCY) / pipeline_slots
  mispredict_pct: >-
    100 * (P.PERF_METRICS.BRANCH_MISPREDICTS + E.TOPDOWN_BAD_SPECULATION.MISPREDICT
    + L.TOPDOWN_BAD_SPECULATION.MISPREDICT) / pipeline_slots
  PAPI_L1_LDM: >-
    P.MEM_LOAD_RETIRED.L1_MISS + E.MEM_LOAD_UOPS_RETIRED.L1_MISS + L.MEM_LOAD_UOPS_RETIRED.L1_MISS
  PAPI_L2_LDM: >-
    P.MEM_LOAD_RETIRED.L2_MISS + E.MEM_LOAD_UOPS_RETIRED.L2_MISS + L.MEM_LOAD_UOPS_RETIRED.L2_MISS
  PAPI_TLB_DM: >-
    P.DTLB_LOAD_MISSES.WALK_COMPLETED + P.DTLB_STORE_MISSES.WALK_COMPLETED
    + E.DTLB_LOAD_MISSES.WALK_COMPLETED + E.DTLB_STORE_MISSES.WALK_COMPLETED
    + L.DTLB_LOAD_MISSES.WALK_COMPLETED + L.DTLB_STORE_MISSES.WALK_COMPLETED
  PAPI_TLB_IM: >-
    P.ITLB_MISSES.WALK_COMPLETED + E.ITLB_MISSES.WALK_COMPLETED + L.ITLB_MISSES.WALK_COMPLETED
  PAPI_SP_OPS: >-
    P.FP_ARITH_INST_RETIRED.SCALAR_SINGLE + 4 * P.FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE + 8
    * P.FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE + E.FP_FLOPS_RETIRED.FP32
    + L.FP_FLOPS_RETIRED.FP32
  PAPI_DP_OPS: >-
    P.FP_ARITH_INST_RETIRED.SCALAR_DOUBLE + 2 * P.FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE + 4
    * P.FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE + E.FP_FLOPS_RETIRED.FP64
    + L.FP_FLOPS_RETIRED.FP64
