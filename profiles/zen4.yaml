version: 1
name: zen4
about: AMD Zen 4
extends: zen3
match: {vendor: AuthenticAMD, family: 0x19, models: [0x10-0x1f, 0x60-0xaf]}

events:
  l2_itlb_misses: {event: rf85, about: Instruction fetches that missed both levels of TLB}
  fp_ret_sse_avx_ops.all: {event: r1f03, about: Floating-point operations; takes two counters}

  ls_not_halted_cyc: {event: cycles, about: Cycles in which the thread was not halted}
  ex_ret_ops: {event: rc1, about: Operations retired}
  de_src_op_disp.all: {event: r7aa, about: Operations dispatched}
  de_no_dispatch_per_slot.no_ops_from_frontend: {event: r1000001a0, about: Slots left empty}
  de_no_dispatch_per_slot.backend_stalls: {event: r100001ea0, about: Slots that waited}
  de_no_dispatch_per_slot.smt_contention: {event: r1000060a0, about: Slots that the sibling took}

  umc_cas_cmd.rd: {event: amd_umc/config=0x10a/, optional: true, about: Reads of 64 bytes}
  umc_cas_cmd.wr: {event: amd_umc/config=0x20a/, optional: true, about: Writes of 64 bytes}
  dram_channel_data_controller_0: null
  dram_channel_data_controller_1: null
  dram_channel_data_controller_2: null
  dram_channel_data_controller_3: null
  dram_channel_data_controller_4: null
  dram_channel_data_controller_5: null
  dram_channel_data_controller_6: null
  dram_channel_data_controller_7: null
  empty_dispatch_cycles: {event: r1060001a0, about: Cycles that the front end left wholly empty}
  ex_ret_ucode_ops: {event: r1000000c2, about: Operations retired from microcode}
  ex_ret_brn_misp: {event: rc3, about: Mispredicted branches}
  pipeline_restarts: {event: r96, about: Flushes that were not for a branch}
  ex_no_retire.not_complete: {event: r2d6, about: Cycles in which the oldest operation was not done}
  ex_no_retire.load_not_complete: {event: ra2d6, about: Those in which it was a load}

metrics:
  pipeline_slots:
    formula: 6 * ls_not_halted_cyc
    unit: slots
    label: SLOTS
    about: Chances to dispatch an operation
  retiring_pct: 100 * ex_ret_ops / pipeline_slots
  bad_spec_pct: 100 * (de_src_op_disp.all - ex_ret_ops) / pipeline_slots
  frontend_pct: 100 * de_no_dispatch_per_slot.no_ops_from_frontend / pipeline_slots
  backend_pct: 100 * de_no_dispatch_per_slot.backend_stalls / pipeline_slots
  smt_pct:
    formula: 100 * de_no_dispatch_per_slot.smt_contention / pipeline_slots
    unit: "%"
    label: SMT%
    about: Pipeline slots that went to the core's other thread
    threshold: smt_pct > 30
    advice: Another task shares the core; pin the two to separate cores

  mem_read_rate: 64 * umc_cas_cmd.rd / seconds
  mem_write_rate: 64 * umc_cas_cmd.wr / seconds
  mem_rate: {formula: mem_read_rate + mem_write_rate, about: Bytes moved to and from memory}
  epyc_mem_rate: {unsupported: see mem_rate}
  fetch_latency_pct: 100 * empty_dispatch_cycles / ls_not_halted_cyc
  heavy_ops_pct: 100 * ex_ret_ucode_ops / pipeline_slots
  mispredict_pct: bad_spec_pct * d_ratio(ex_ret_brn_misp, ex_ret_brn_misp + pipeline_restarts)
  memory_bound_pct: backend_pct * d_ratio(ex_no_retire.load_not_complete, ex_no_retire.not_complete)
