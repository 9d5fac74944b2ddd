version: 1
name: neoverse-v1
about: Arm Neoverse V1, as in Graviton3
extends: arm64
match: {midr: [0x410fd400]}

events:
  STALL_SLOT: {event: stall_slot, optional: true, about: Slots that issued nothing}
  STALL_SLOT_FRONTEND: {event: stall_slot_frontend, optional: true, about: Slots left empty}
  STALL_SLOT_BACKEND: {event: stall_slot_backend, optional: true, about: Slots that waited}
  OP_SPEC: {event: op_spec, optional: true, about: Operations executed}
  OP_RETIRED: {event: op_retired, optional: true, about: Operations retired}
  BR_MIS_PRED:
    event: br_mis_pred
    optional: true
    about: Mispredicted branches, speculative ones too
  FP_FIXED_OPS_SPEC: {event: r80c1, about: Scalar and NEON floating-point operations}
  FP_SCALE_OPS_SPEC: {event: r80c0, about: SVE floating-point operations for each 128 bits}
  LD_SPEC:
    event: r70
    about: Loads, speculative ones too
  ST_SPEC:
    event: r71
    about: Stores, speculative ones too

metrics:
  pipeline_slots:
    formula: 8 * CPU_CYCLES
    unit: slots
    label: SLOTS
    about: Chances to issue an operation
  issued_pct:
    formula: 100 * (1 - STALL_SLOT / pipeline_slots)
    unit: "%"
    label: ISSUED%
    about: Pipeline slots that issued an operation
  retiring_pct: issued_pct * OP_RETIRED / OP_SPEC
  bad_spec_pct: issued_pct - retiring_pct + 400 * BR_MIS_PRED / CPU_CYCLES
  frontend_pct: 100 * (STALL_SLOT_FRONTEND / pipeline_slots - 4 * BR_MIS_PRED / CPU_CYCLES)
  backend_pct: 100 * STALL_SLOT_BACKEND / pipeline_slots
  PAPI_FP_OPS:
    formula: FP_FIXED_OPS_SPEC + 2 * FP_SCALE_OPS_SPEC
    about: Floating-point operations, speculative ones too, at the full SVE width
  flop_rate:
    formula: PAPI_FP_OPS / seconds
    about: Floating-point operations, speculative ones too, at the full SVE width
  flops_per_cycle: PAPI_FP_OPS / CPU_CYCLES
  PAPI_LD_INS:
    formula: LD_SPEC
    about: Loads, speculative ones too
  PAPI_SR_INS:
    formula: ST_SPEC
    about: Stores, speculative ones too
  PAPI_LST_INS: LD_SPEC + ST_SPEC
  PAPI_L1_ICM: L1I_CACHE_REFILL

constants: {slots: 8}
