version: 1
name: sapphirerapids
about: Intel Sapphire and Emerald Rapids
extends: icelake
match: {vendor: GenuineIntel, family: 6, models: [0x8f, 0xcf]}

events:
  DTLB_LOAD_MISSES.WALK_COMPLETED: {event: re12, about: Page walks for loads}
  DTLB_STORE_MISSES.WALK_COMPLETED: {event: re13, about: Page walks for stores}
  ITLB_MISSES.WALK_COMPLETED: {event: re11, about: Page walks for instruction fetches}
  INT_MISC.UOP_DROPPING: {event: r10ad, about: Empty slots that were not the front end's fault}
  INT_MISC.CLEARS_COUNT: null
  CYCLE_ACTIVITY.STALLS_MEM_ANY: null
  IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE: null
  PERF_METRICS.HEAVY_OPERATIONS:
    event: r8400
    companion: r400
    needs: topdown-heavy-ops
    about: Slots of heavy instructions
  PERF_METRICS.BRANCH_MISPREDICTS:
    event: r8500
    companion: r400
    needs: topdown-br-mispredict
    about: Slots lost to branches
  PERF_METRICS.FETCH_LATENCY:
    event: r8600
    companion: r400
    needs: topdown-fetch-lat
    about: Slots of wholly empty cycles
  PERF_METRICS.MEMORY_BOUND:
    event: r8700
    companion: r400
    needs: topdown-mem-bound
    about: Slots that waited for memory

metrics:
  backend_pct: 100 * PERF_METRICS.BACKEND_BOUND / pipeline_slots
  heavy_ops_pct: 100 * PERF_METRICS.HEAVY_OPERATIONS / pipeline_slots
  mispredict_pct: 100 * PERF_METRICS.BRANCH_MISPREDICTS / pipeline_slots
  fetch_latency_pct: >-
    100 * (PERF_METRICS.FETCH_LATENCY / pipeline_slots - INT_MISC.UOP_DROPPING / TOPDOWN.SLOTS)
  memory_bound_pct: 100 * PERF_METRICS.MEMORY_BOUND / pipeline_slots
