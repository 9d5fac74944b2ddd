version: 1
name: icelake
about: Intel Ice Lake-SP
extends: xeon
match: {vendor: GenuineIntel, family: 6, models: [0x6a, 0x6c]}

events:
  # The four shares are fields of one register, which the kernel reads only in a group led by slots.
  # A guest may lack the register, and each would then read as slots: sysfs tells.
  TOPDOWN.SLOTS: {event: r400, needs: slots, about: Chances to issue a micro-operation}
  PERF_METRICS.RETIRING:
    event: r8000
    companion: r400
    needs: topdown-retiring
    about: Slots that retired
  PERF_METRICS.BAD_SPECULATION:
    event: r8100
    companion: r400
    needs: topdown-bad-spec
    about: Slots thrown away
  PERF_METRICS.FRONTEND_BOUND:
    event: r8200
    companion: r400
    needs: topdown-fe-bound
    about: Slots left empty
  PERF_METRICS.BACKEND_BOUND:
    event: r8300
    companion: r400
    needs: topdown-be-bound
    about: Slots that waited
  INT_MISC.UOP_DROPPING: {event: r100d, about: Empty slots that were not the front end's fault}
  INT_MISC.CLEARS_COUNT: {event: r104010d, about: Flushes of the pipeline}
  IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE:
    event: r500019c
    about: Cycles that the front end left wholly empty

metrics:
  pipeline_slots:
    formula: >-
      PERF_METRICS.RETIRING + PERF_METRICS.BAD_SPECULATION + PERF_METRICS.FRONTEND_BOUND
      + PERF_METRICS.BACKEND_BOUND
    unit: slots
    label: SLOTS
    about: Chances to issue a micro-operation, as the sum of the four top-down shares
  retiring_pct: 100 * PERF_METRICS.RETIRING / pipeline_slots
  bad_spec_pct: max(0, 100 - retiring_pct - frontend_pct - backend_pct)
  frontend_pct: >-
    100 * (PERF_METRICS.FRONTEND_BOUND / pipeline_slots - INT_MISC.UOP_DROPPING / TOPDOWN.SLOTS)
  backend_pct: >-
    100 * (PERF_METRICS.BACKEND_BOUND / pipeline_slots + 5 * INT_MISC.CLEARS_COUNT / TOPDOWN.SLOTS)
  fetch_latency_pct: >-
    100 * (5 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE - INT_MISC.UOP_DROPPING)
    / TOPDOWN.SLOTS
  heavy_ops_pct: {unsupported: Ice Lake has no event for it; --import-perf gives Intel's estimate}
