version: 1
name: icelake-client
about: Intel Ice, Tiger and Rocket Lake
extends: icelake
match: {vendor: GenuineIntel, family: 6, models: [0x7d, 0x7e, 0x8c, 0x8d, 0xa7]}

events:
  MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM: null
  MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM: null

metrics:
  remote_mem_pct: {unsupported: a client has one node}
