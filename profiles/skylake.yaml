# With SMT, two threads share a core's four slots. Half of the core's cycles would be right only for
# whole cores, so a thread gets all the slots while it runs alone, and half of them otherwise.
version: 1
name: skylake
about: Intel Skylake-SP and Cascade Lake
extends: xeon
match: {vendor: GenuineIntel, family: 6, models: [0x55]}

events:
  IDQ_UOPS_NOT_DELIVERED.CORE: {event: r19c, about: Slots that the front end left empty}
  IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE:
    event: r400019c
    about: Cycles that it left wholly empty
  UOPS_ISSUED.ANY: {event: r10e, about: Micro-operations issued}
  UOPS_RETIRED.RETIRE_SLOTS: {event: r2c2, about: Slots that retired a micro-operation}
  UOPS_RETIRED.MACRO_FUSED: {event: r4c2, about: Micro-operations made of two instructions}
  INT_MISC.RECOVERY_CYCLES: {event: r10d, about: Cycles spent recovering from a flush}
  INT_MISC.RECOVERY_CYCLES_ANY:
    event: r20010d
    about: Those of either thread; needs per-CPU privilege
  CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE: {event: r23c, about: Crystal ticks with the sibling halted}
  CPU_CLK_UNHALTED.REF_XCLK: {event: r13c, about: Crystal ticks while not halted}
  EXE_ACTIVITY.BOUND_ON_STORES: {event: r40a6, about: Cycles with the store buffer full}
  BR_INST_RETIRED.COND: {event: r1c4, about: Conditional branches}

metrics:
  pipeline_slots:
    formula: >-
      CPU_CLK_UNHALTED.THREAD * (2 * (1 + CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE
      / CPU_CLK_UNHALTED.REF_XCLK) if #smt_on else 4)
    unit: slots
    label: SLOTS
    about: Chances to issue a micro-operation; four a cycle alone, two beside a busy sibling
  retiring_pct: 100 * UOPS_RETIRED.RETIRE_SLOTS / pipeline_slots
  bad_spec_pct: >-
    100 * (UOPS_ISSUED.ANY - UOPS_RETIRED.RETIRE_SLOTS + (2 * INT_MISC.RECOVERY_CYCLES_ANY
    if #smt_on else 4 * INT_MISC.RECOVERY_CYCLES)) / pipeline_slots
  frontend_pct: 100 * IDQ_UOPS_NOT_DELIVERED.CORE / pipeline_slots
  backend_pct: max(0, 100 - retiring_pct - bad_spec_pct - frontend_pct)
  fetch_latency_pct: 400 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE / pipeline_slots
  heavy_ops_pct: >-
    100 * (UOPS_RETIRED.RETIRE_SLOTS + UOPS_RETIRED.MACRO_FUSED - instructions) / pipeline_slots
