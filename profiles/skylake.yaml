version: 1
name: skylake
about: Intel Skylake-SP and Cascade Lake, without SMT
extends: xeon
match: {vendor: GenuineIntel, family: 6, models: [0x55], smt: false}

events:
  CPU_CLK_UNHALTED.THREAD: {event: cycles, about: Cycles in which the thread was not halted}
  IDQ_UOPS_NOT_DELIVERED.CORE: {event: r19c, about: Slots that the front end left empty}
  UOPS_ISSUED.ANY: {event: r10e, about: Micro-operations issued}
  UOPS_RETIRED.RETIRE_SLOTS: {event: r2c2, about: Slots that retired a micro-operation}
  INT_MISC.RECOVERY_CYCLES: {event: r10d, about: Cycles spent recovering from a flush}

metrics:
  pipeline_slots:
    formula: 4 * CPU_CLK_UNHALTED.THREAD
    unit: slots
    label: SLOTS
    about: Chances to issue a micro-operation, four in each cycle
  retiring_pct: 100 * UOPS_RETIRED.RETIRE_SLOTS / pipeline_slots
  bad_spec_pct: >-
    100 * (UOPS_ISSUED.ANY - UOPS_RETIRED.RETIRE_SLOTS + 4 * INT_MISC.RECOVERY_CYCLES)
    / pipeline_slots
  frontend_pct: 100 * IDQ_UOPS_NOT_DELIVERED.CORE / pipeline_slots
  backend_pct: max(0, 100 - retiring_pct - bad_spec_pct - frontend_pct)
