version: 1
name: lunarlake
about: Intel Lunar Lake and Arrow Lake-S, with P and E cores
extends: meteorlake
match: {vendor: GenuineIntel, family: 6, models: [0xbd, 0xc6]}

events:
  P.INT_MISC.UOP_DROPPING: null
  UNC_MC_RDCAS_COUNT_FREERUN: null
  UNC_MC_WRCAS_COUNT_FREERUN: null
  E.TOPDOWN_RETIRING.ALL_P: {event: cpu_atom/config=0x2c2/, about: E cores' slots that retired}
  E.TOPDOWN_FE_BOUND.ALL_P: {event: cpu_atom/config=0x19c/, about: E cores' slots left empty}
  E.TOPDOWN_BE_BOUND.ALL_P: {event: cpu_atom/config=0x2a4/, about: E cores' slots that waited}
  E.TOPDOWN_RETIRING.ALL: null
  E.TOPDOWN_FE_BOUND.ALL: null
  E.TOPDOWN_BE_BOUND.ALL: null

metrics:
  pipeline_slots: p_core_slots + 8 * E.CPU_CLK_UNHALTED.CORE_P
  retiring_pct: 100 * (P.PERF_METRICS.RETIRING + E.TOPDOWN_RETIRING.ALL_P) / pipeline_slots
  frontend_pct: 100 * (P.PERF_METRICS.FRONTEND_BOUND + E.TOPDOWN_FE_BOUND.ALL_P) / pipeline_slots
  backend_pct: 100 * (P.PERF_METRICS.BACKEND_BOUND + E.TOPDOWN_BE_BOUND.ALL_P) / pipeline_slots
  fetch_latency_pct: >-
    100 * (P.PERF_METRICS.FETCH_LATENCY + E.TOPDOWN_FE_BOUND.FRONTEND_LATENCY) / pipeline_slots
  mem_read_rate: 1048576 * imc_free_reads / seconds
  mem_write_rate: 1048576 * imc_free_writes / seconds
