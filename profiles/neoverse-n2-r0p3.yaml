version: 1
name: neoverse-n2-r0p3
about: Arm Neoverse N2 from r0p3
extends: neoverse-n2
match: {midr: [0x410fd493-0x410fd49f]}

metrics:
  issued_pct: 100 * (1 - STALL_SLOT / pipeline_slots)
  frontend_pct: 100 * (STALL_SLOT_FRONTEND / pipeline_slots - BR_MIS_PRED / CPU_CYCLES)
