version: 1
name: sierraforest
about: Intel Sierra Forest and Grand Ridge
extends: alderlake-n
match: {vendor: GenuineIntel, family: 6, models: [0xaf, 0xb6]}

events:
  MEM_LOAD_UOPS_RETIRED.L1_MISS: {event: r40d1, about: Retired loads that missed level 1}
  MEM_LOAD_UOPS_RETIRED.L2_MISS: {event: r80d1, about: Retired loads that missed level 2}
  TOPDOWN_RETIRING.ALL: {event: r72, about: Slots that retired}
  TOPDOWN_BAD_SPECULATION.ALL: {event: r73, about: Slots thrown away}
  FP_FLOPS_RETIRED.ALL: {event: r3c8, about: Floating-point operations}
  FP_FLOPS_RETIRED.FP32: {event: r2c8, about: Those in single precision}
  FP_FLOPS_RETIRED.FP64: {event: r1c8, about: Those in double precision}
  UNC_M_CAS_COUNT_SCH0.RD:
    event: uncore_imc/event=0x5,umask=0xcf/
    optional: true
    about: Lines of 64 bytes read on sub-channel 0
  UNC_M_CAS_COUNT_SCH0.WR:
    event: uncore_imc/event=0x5,umask=0xf0/
    optional: true
    about: Lines of 64 bytes written on sub-channel 0
  UNC_M_CAS_COUNT_SCH1.RD:
    event: uncore_imc/event=0x6,umask=0xcf/
    optional: true
    about: Lines of 64 bytes read on sub-channel 1
  UNC_M_CAS_COUNT_SCH1.WR:
    event: uncore_imc/event=0x6,umask=0xf0/
    optional: true
    about: Lines of 64 bytes written on sub-channel 1

metrics:
  pipeline_slots: 6 * CPU_CLK_UNHALTED.CORE
  bad_spec_pct: 100 * TOPDOWN_BAD_SPECULATION.ALL / pipeline_slots
  PAPI_FP_OPS: FP_FLOPS_RETIRED.ALL
  PAPI_SP_OPS: FP_FLOPS_RETIRED.FP32
  PAPI_DP_OPS: FP_FLOPS_RETIRED.FP64
  sp_flop_rate: PAPI_SP_OPS / seconds
  dp_flop_rate: PAPI_DP_OPS / seconds
  flop_rate: PAPI_FP_OPS / seconds
  flops_per_cycle: PAPI_FP_OPS / cycles
  flops_per_byte: PAPI_FP_OPS / (64 * LONGEST_LAT_CACHE.MISS)
  mem_read_rate: 64 * (UNC_M_CAS_COUNT_SCH0.RD + UNC_M_CAS_COUNT_SCH1.RD) / seconds
  mem_write_rate: 64 * (UNC_M_CAS_COUNT_SCH0.WR + UNC_M_CAS_COUNT_SCH1.WR) / seconds
