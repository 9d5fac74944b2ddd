version: 1
name: neoverse-v2
about: Arm Neoverse V2, as in Graviton4 and Grace
extends: neoverse-v1
match: {midr: [0x410fd4f0]}

metrics:
  frontend_pct: 100 * (STALL_SLOT_FRONTEND / pipeline_slots - BR_MIS_PRED / CPU_CYCLES)
  backend_pct: 100 * (STALL_SLOT_BACKEND / pipeline_slots - 3 * BR_MIS_PRED / CPU_CYCLES)
  PAPI_FP_OPS: FP_FIXED_OPS_SPEC + FP_SCALE_OPS_SPEC
