version: 1
name: zen3
about: AMD Zen 3
extends: zen2
match: {vendor: AuthenticAMD, family: 0x19, models: [0x00-0x0f, 0x20-0x5f]}

events:
  ls_refills_from_sys.all: null
  ls_refills_from_sys.dram: null
  ls_any_fills_from_sys.all: {event: rff44, about: Lines brought into the level 1 data cache}
  l3_lookup_state.all: {event: amd_l3/config=0xff04/, optional: true, about: Requests to level 3}
  l3_lookup_state.l3_miss: {event: amd_l3/config=0x104/, optional: true, about: Those that missed}
  ls_refills_from_sys.ls_mabresp_rmt_dram: null
  ls_any_fills_from_sys.all_dram_io: {event: r4844, about: Level 1 fills from memory or devices}
  ls_any_fills_from_sys.dram_io_far: {event: r4044, about: Those from another node}

metrics:
  PAPI_L1_DCM: ls_any_fills_from_sys.all
  dram_mpki: 1000 * ls_any_fills_from_sys.all_dram_io / instructions
  l3_miss_pct: 100 * l3_lookup_state.l3_miss / l3_lookup_state.all
  remote_mem_pct: 100 * ls_any_fills_from_sys.dram_io_far / ls_any_fills_from_sys.all_dram_io
