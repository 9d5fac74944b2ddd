version: 1
name: meteorlake
about: Intel Meteor Lake and Arrow Lake-U, with P and E cores
extends: alderlake
match: {vendor: GenuineIntel, family: 6, models: [0xaa, 0xac, 0xb5]}

events:
  P.FP_ARITH_INST_RETIRED.SCALAR_SINGLE:
    event: cpu_core/config=0x2c7/
    about: P cores' instructions on one single
  P.FP_ARITH_INST_RETIRED.SCALAR_DOUBLE:
    event: cpu_core/config=0x1c7/
    about: P cores' instructions on one double
  P.FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE:
    event: cpu_core/config=0x8c7/
    about: P cores' instructions on four singles
  P.FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE:
    event: cpu_core/config=0x10c7/
    about: P cores' instructions on four doubles
  E.MEM_LOAD_UOPS_RETIRED.L1_MISS:
    event: cpu_atom/config=0x40d1/
    about: E cores' retired loads that missed level 1
  E.MEM_LOAD_UOPS_RETIRED.L2_MISS:
    event: cpu_atom/config=0x80d1/
    about: E cores' retired loads that missed level 2
  E.TOPDOWN_RETIRING.ALL: {event: cpu_atom/config=0x72/, about: E cores' slots that retired}
  E.FP_FLOPS_RETIRED.FP32:
    event: cpu_atom/config=0x2c8/
    about: E cores' operations in single precision
  E.FP_FLOPS_RETIRED.FP64:
    event: cpu_atom/config=0x1c8/
    about: E cores' operations in double precision

metrics:
  pipeline_slots: p_core_slots + 6 * E.CPU_CLK_UNHALTED.CORE_P
  PAPI_SP_OPS: >-
    P.FP_ARITH_INST_RETIRED.SCALAR_SINGLE + 4 * P.FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE + 8
    * P.FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE + E.FP_FLOPS_RETIRED.FP32
  PAPI_DP_OPS: >-
    P.FP_ARITH_INST_RETIRED.SCALAR_DOUBLE + 2 * P.FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE + 4
    * P.FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE + E.FP_FLOPS_RETIRED.FP64
  PAPI_FP_OPS: PAPI_SP_OPS + PAPI_DP_OPS
  sp_flop_rate: PAPI_SP_OPS / seconds
  dp_flop_rate: PAPI_DP_OPS / seconds
  flop_rate: PAPI_FP_OPS / seconds
  flops_per_cycle:
    formula: PAPI_FP_OPS / cycles
    about: Floating-point operations for each cycle
  flops_per_byte: PAPI_FP_OPS / (64 * LONGEST_LAT_CACHE.MISS)
