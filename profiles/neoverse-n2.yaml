version: 1
name: neoverse-n2
about: Arm Neoverse N2 before r0p3
extends: neoverse-v2
match: {midr: [0x410fd490]}

metrics:
  pipeline_slots: 5 * CPU_CYCLES
  # These revisions count one slot too many in each cycle.
  issued_pct: 100 * (1 - (STALL_SLOT - CPU_CYCLES) / pipeline_slots)
  frontend_pct: >-
    100 * ((STALL_SLOT_FRONTEND - CPU_CYCLES) / pipeline_slots - BR_MIS_PRED / CPU_CYCLES)

constants: {slots: 5}
