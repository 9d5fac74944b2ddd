# Later Zen generations extend this profile, and redefine what changed.
version: 1
name: zen2
about: AMD Zen 2
extends: x86
match: {vendor: AuthenticAMD, family: 0x17, models: [0x30-0x4f, 0x60-0x7f, 0x90-0x91, 0xa0-0xaf]}

events:
  ls_refills_from_sys.all: {event: r5b43, about: Lines that loads and stores brought into level 1}
  ls_refills_from_sys.dram: {event: r4843, about: Those that came from local or remote memory}
  l2_cache_req_stat.ic_dc_miss_in_l2: {event: r964, about: Requests from level 1 that missed level 2}
  l2_pf_miss_l2_hit_l3: {event: rff71, about: Level 2 prefetches served by level 3}
  l2_pf_miss_l2_l3: {event: rff72, about: Level 2 prefetches that missed level 3}
  l2_dtlb_misses: {event: rf045, about: Data accesses that missed both levels of TLB}
  l2_itlb_misses: {event: r785, about: Instruction fetches that missed both levels of TLB}
  fp_ret_sse_avx_ops.all: {event: rff03, about: Floating-point operations; takes two counters}

  dram_channel_data_controller_0:
    event: amd_df/config=0x3807/
    optional: true
    about: Transfers of 64 bytes on memory channel 0
  dram_channel_data_controller_1:
    event: amd_df/config=0x3847/
    optional: true
    about: Transfers of 64 bytes on memory channel 1
  dram_channel_data_controller_2:
    event: amd_df/config=0x3887/
    optional: true
    about: Transfers of 64 bytes on memory channel 2
  dram_channel_data_controller_3:
    event: amd_df/config=0x38c7/
    optional: true
    about: Transfers of 64 bytes on memory channel 3
  dram_channel_data_controller_4:
    event: amd_df/config=0x100003807/
    optional: true
    about: Transfers of 64 bytes on memory channel 4
  dram_channel_data_controller_5:
    event: amd_df/config=0x100003847/
    optional: true
    about: Transfers of 64 bytes on memory channel 5
  dram_channel_data_controller_6:
    event: amd_df/config=0x100003887/
    optional: true
    about: Transfers of 64 bytes on memory channel 6
  dram_channel_data_controller_7:
    event: amd_df/config=0x1000038c7/
    optional: true
    about: Transfers of 64 bytes on memory channel 7
  ls_refills_from_sys.ls_mabresp_rmt_dram: {event: r4043, about: Those that came from remote memory}
  ls_dispatch.ld_dispatch: {event: r129, about: Loads dispatched}
  ls_dispatch.store_dispatch: {event: r229, about: Stores dispatched}
  ls_dispatch.ld_st_dispatch: {event: r429, about: Operations that load and store one address}
  ex_ret_cond: {event: rd1, about: Conditional branches}

metrics:
  l1d_mpki:
    formula: 1000 * PAPI_L1_DCM / instructions
    about: Lines brought into the level 1 data cache, per thousand instructions
  l2_mpki:
    formula: >-
      1000 * (l2_cache_req_stat.ic_dc_miss_in_l2 + l2_pf_miss_l2_hit_l3 + l2_pf_miss_l2_l3)
      / instructions
    about: Misses of the level 2 cache per thousand instructions, prefetches included
  llc_mpki: &shared_l3 {unsupported: AMD counts level 3 only for a whole cache; see the memory view}
  llc_miss_pct: *shared_l3
  llc_miss_rate: *shared_l3
  dram_mpki: 1000 * ls_refills_from_sys.dram / instructions
  dtlb_mpki: 1000 * PAPI_TLB_DM / instructions
  itlb_mpki: 1000 * PAPI_TLB_IM / instructions
  flop_rate: PAPI_FP_OPS / seconds
  flops_per_cycle: PAPI_FP_OPS / cycles

  PAPI_L1_DCM: ls_refills_from_sys.all
  PAPI_TLB_DM: l2_dtlb_misses
  PAPI_TLB_IM: l2_itlb_misses
  PAPI_FP_OPS: fp_ret_sse_avx_ops.all

  retiring_pct: &no_slots {unsupported: AMD counts pipeline slots only since Zen 4}
  bad_spec_pct: *no_slots
  frontend_pct: *no_slots
  backend_pct: *no_slots

  l3_miss_pct:
    unsupported: the published encodings of Zen 2's level 3 misses disagree
    unit: "%"
    label: L3MIS%
    about: Share of the requests to a package's level 3 caches that missed them
  mem_read_rate: &both_ways {unsupported: the data fabric counts reads and writes as one}
  mem_write_rate: *both_ways
  mem_rate:
    unsupported: the fabric's channels differ by model; an EPYC with eight has epyc_mem_rate
  epyc_mem_rate:
    unit: B/s
    label: MEM8/s
    formula: >-
      64 * (dram_channel_data_controller_0 + dram_channel_data_controller_1
      + dram_channel_data_controller_2 + dram_channel_data_controller_3
      + dram_channel_data_controller_4 + dram_channel_data_controller_5
      + dram_channel_data_controller_6 + dram_channel_data_controller_7) / seconds
    about: Bytes moved to and from memory, on an EPYC with eight channels and one node a socket
  remote_mem_pct: 100 * ls_refills_from_sys.ls_mabresp_rmt_dram / ls_refills_from_sys.dram
  flops_per_byte: PAPI_FP_OPS / (64 * (dram_mpki * instructions / 1000 + l2_pf_miss_l2_l3))
  PAPI_LD_INS:
    formula: ls_dispatch.ld_dispatch + ls_dispatch.ld_st_dispatch
    about: Loads dispatched, speculative ones too
  PAPI_SR_INS:
    formula: ls_dispatch.store_dispatch + ls_dispatch.ld_st_dispatch
    about: Stores dispatched, speculative ones too
  PAPI_LST_INS: PAPI_LD_INS + PAPI_SR_INS
  PAPI_BR_CN: ex_ret_cond
  PAPI_BR_UCN: branches - ex_ret_cond
