version: 1
name: sapphirerapids
about: Intel Sapphire Rapids
extends: icelake
match: {vendor: GenuineIntel, family: 6, models: [0x8f]}

events:
  DTLB_LOAD_MISSES.WALK_COMPLETED: {event: re12, about: Page walks for loads}
  DTLB_STORE_MISSES.WALK_COMPLETED: {event: re13, about: Page walks for stores}
  ITLB_MISSES.WALK_COMPLETED: {event: re11, about: Page walks for instruction fetches}
  INT_MISC.UOP_DROPPING: {event: r10ad, about: Empty slots that were not the front end's fault}
  INT_MISC.CLEARS_COUNT: null

metrics:
  backend_pct: 100 * PERF_METRICS.BACKEND_BOUND / pipeline_slots
