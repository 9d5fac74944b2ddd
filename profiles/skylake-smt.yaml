# Two threads share a core's four slots. Half of the core's cycles would be right only for whole
# cores, so a thread gets all the slots while it runs alone, and half of them otherwise.
version: 1
name: skylake-smt
about: Intel Skylake-SP and Cascade Lake, with SMT
extends: skylake
match: {vendor: GenuineIntel, family: 6, models: [0x55], smt: true}

events:
  CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE: {event: r23c, about: Crystal ticks with the sibling halted}
  CPU_CLK_UNHALTED.REF_XCLK: {event: r13c, about: Crystal ticks while not halted}
  INT_MISC.RECOVERY_CYCLES_ANY:
    event: r20010d
    about: Cycles that either thread spent recovering from a flush; needs per-CPU privilege

metrics:
  pipeline_slots:
    formula: >-
      2 * CPU_CLK_UNHALTED.THREAD
      * (1 + CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE / CPU_CLK_UNHALTED.REF_XCLK)
    about: Chances to issue a micro-operation; four a cycle alone, two beside a busy sibling
  bad_spec_pct: >-
    100 * (UOPS_ISSUED.ANY - UOPS_RETIRED.RETIRE_SLOTS + 2 * INT_MISC.RECOVERY_CYCLES_ANY)
    / pipeline_slots
