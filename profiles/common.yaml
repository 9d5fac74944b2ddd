# The metrics that need a processor's counters. Each gets its unit, heading and meaning here; a
# processor's profile then supplies only the formula.
version: 1
name: common
about: The names that every processor's profile shares
match: {}

metrics:
  # The core's own counters
  ipc:
    unsupported: true
    unit: per cycle
    label: IPC
    about: Instructions completed per cycle; under 1, the core mostly waits
  cpi:
    unsupported: true
    unit: cycles
    label: CPI
    about: Cycles for each completed instruction
  instruction_rate:
    unsupported: true
    unit: /s
    label: INSN/s
    about: Instructions completed
  cycle_rate:
    unsupported: true
    unit: /s
    label: CYC/s
    about: Cycles in which the core was not halted

  branch_rate:
    unsupported: true
    unit: /s
    label: BR/s
    about: Branch instructions completed
  branch_pct:
    unsupported: true
    unit: "%"
    label: BR%
    about: Share of instructions that are branches
  branch_miss_pct:
    unsupported: true
    unit: "%"
    label: BRMIS%
    about: Share of branches that were mispredicted
  branch_mpki:
    unsupported: true
    unit: per 1k instructions
    label: BR_MPKI
    about: Mispredicted branches per thousand instructions

  l1d_mpki:
    unsupported: true
    unit: per 1k instructions
    label: L1_MPKI
    about: Loads that missed the level 1 data cache, per thousand instructions
  l1i_mpki:
    unsupported: true
    unit: per 1k instructions
    label: IC_MPKI
    about: Fetches that missed the instruction cache, per thousand instructions
  l2_mpki:
    unsupported: true
    unit: per 1k instructions
    label: L2_MPKI
    about: Loads that missed the level 2 cache, per thousand instructions
  llc_mpki:
    unsupported: true
    unit: per 1k instructions
    label: LL_MPKI
    about: Misses of the last-level cache per thousand instructions
  dram_mpki:
    unsupported: true
    unit: per 1k instructions
    label: MEM_PKI
    about: Data fetched from memory, not from any cache, per thousand instructions
  llc_miss_pct:
    unsupported: true
    unit: "%"
    label: LLMIS%
    about: Share of the requests to the last-level cache that missed it
  llc_miss_rate:
    unsupported: true
    unit: /s
    label: LLMIS/s
    about: Misses of the last-level cache, most of which go to memory

  dtlb_mpki:
    unsupported: true
    unit: per 1k instructions
    label: DTLB_KI
    about: Data accesses that missed the TLB, per thousand instructions
  itlb_mpki:
    unsupported: true
    unit: per 1k instructions
    label: ITLB_KI
    about: Instruction fetches that missed the TLB, per thousand instructions

  retiring_pct:
    unsupported: true
    unit: "%"
    label: RETIRE%
    about: Pipeline slots that did useful work
    threshold: retiring_pct > 70
    advice: The core is kept busy, so only less work helps; vectorise, or change the algorithm
  bad_spec_pct:
    unsupported: true
    unit: "%"
    label: BADSPC%
    about: Pipeline slots lost to mispredicted branches and other flushes
    threshold: bad_spec_pct > 15
    advice: Find the branches with --pane line -e branch-misses
  frontend_pct:
    unsupported: true
    unit: "%"
    label: FRONT%
    about: Pipeline slots left empty because no instruction was fetched and decoded
    threshold: frontend_pct > 15
    advice: The hot code is large or scattered; try profile-guided optimisation
  backend_pct:
    unsupported: true
    unit: "%"
    label: BACK%
    about: Pipeline slots that waited for data or for an execution unit
    threshold: backend_pct > 20
    advice: Tell memory from arithmetic by the level below, or by the cache and tlb views
  heavy_ops_pct:
    unsupported: true
    unit: "%"
    label: HEAVY%
    about: Slots that retired instructions of several operations, or microcode
    parent: retiring_pct
    threshold: heavy_ops_pct > 10
    advice: Look for divisions, gathers, string instructions and denormal numbers
  light_ops_pct:
    formula: max(0, retiring_pct - heavy_ops_pct)
    unit: "%"
    label: LIGHT%
    about: Slots that retired simple instructions
    parent: retiring_pct
    threshold: light_ops_pct > 60
    advice: Do the same work in fewer instructions, as with vectors
  mispredict_pct:
    unsupported: true
    unit: "%"
    label: MISPRD%
    about: Slots lost to mispredicted branches
    parent: bad_spec_pct
    threshold: mispredict_pct > 10
    advice: Sort the data, or compute without branching
  machine_clears_pct:
    formula: max(0, bad_spec_pct - mispredict_pct)
    unit: "%"
    label: CLEARS%
    about: Slots lost to other flushes of the pipeline
    parent: bad_spec_pct
    threshold: machine_clears_pct > 10
    advice: Look for lines that several threads write, and for code that changes itself
  fetch_latency_pct:
    unsupported: true
    unit: "%"
    label: FE_LAT%
    about: Slots of cycles in which the front end delivered nothing
    parent: frontend_pct
    threshold: fetch_latency_pct > 10
    advice: Fetches miss the cache or the TLB; bring hot code together, or put it in huge pages
  fetch_bandwidth_pct:
    formula: max(0, frontend_pct - fetch_latency_pct)
    unit: "%"
    label: FE_BW%
    about: Slots of cycles in which the front end delivered too little
    parent: frontend_pct
    threshold: fetch_bandwidth_pct > 20
    advice: Shorten hot loops so that they fit the decoded cache, and take fewer branches
  memory_bound_pct:
    unsupported: true
    unit: "%"
    label: MEMORY%
    about: Slots that waited for loads and stores
    parent: backend_pct
    threshold: memory_bound_pct > 20
    advice: Shrink the working set or walk it in order; --pane line -e cache-misses finds the loads
  core_bound_pct:
    formula: max(0, backend_pct - memory_bound_pct)
    unit: "%"
    label: CORE%
    about: Slots that waited for an execution unit or for an earlier result
    parent: backend_pct
    threshold: core_bound_pct > 10
    advice: Break long chains of dependent operations, and avoid divisions
  stall_pct:
    unsupported: true
    unit: "%"
    label: STALL%
    about: Share of cycles in which instructions waited for data or for an execution unit
  empty_pct:
    unsupported: true
    unit: "%"
    label: EMPTY%
    about: Share of cycles in which the core had no instruction to work on

  flop_rate:
    unsupported: true
    unit: /s
    label: FLOP/s
    about: Floating-point operations in single and double precision; a fused multiply-add is two
  sp_flop_rate:
    unsupported: true
    unit: /s
    label: SP_FL/s
    about: Floating-point operations in single precision
  dp_flop_rate:
    unsupported: true
    unit: /s
    label: DP_FL/s
    about: Floating-point operations in double precision
  flops_per_byte:
    unsupported: true
    unit: per byte
    label: FLOP/B
    about: Arithmetic intensity; operations for each byte that missed the last-level cache
  flops_per_cycle:
    unsupported: true
    unit: per cycle
    label: FLOP/c
    about: Floating-point operations for each cycle
  vector_pct:
    unsupported: true
    unit: "%"
    label: VECTOR%
    about: Share of floating-point operations done by vector instructions

  # Memory controllers and idle states, for each package
  mem_read_rate:
    unsupported: it needs a processor profile that knows the memory controllers
    unit: B/s
    label: READ/s
    about: Bytes read from memory
  mem_write_rate:
    unsupported: it needs a processor profile that knows the memory controllers
    unit: B/s
    label: WRITE/s
    about: Bytes written to memory
  mem_rate:
    formula: mem_read_rate + mem_write_rate
    unit: B/s
    label: MEM/s
    about: Bytes moved to and from memory
  remote_mem_pct:
    unsupported: true
    unit: "%"
    label: REMOTE%
    about: The share of loads from memory that another node served
  core_c6_pct:
    unsupported: only Intel's cstate PMUs count it
    unit: "%"
    label: CORE_C6
    about: Time that the package's cores were powered off, in C6 or deeper
  package_c2_pct:
    unsupported: only Intel's cstate PMUs count it
    unit: "%"
    label: PKG_C2
    about: Time in the lightest idle state of the whole package
  package_c6_pct:
    unsupported: only Intel's cstate PMUs count it
    unit: "%"
    label: PKG_C6
    about: Time of the whole package in C6; deeper states are not part of it

  # PAPI's presets are counts for the interval. A processor's profile may know many more.
  PAPI_TOT_CYC:
    unsupported: true
    unit: cycles
    label: TOT_CYC
    about: Cycles spent running
  PAPI_TOT_INS:
    unsupported: true
    unit: instructions
    label: TOT_INS
    about: Instructions completed
  PAPI_BR_INS:
    unsupported: true
    unit: branches
    label: BR_INS
    about: Branches executed
  PAPI_BR_MSP:
    unsupported: true
    unit: branches
    label: BR_MSP
    about: Branches that were mispredicted
  PAPI_L1_DCM:
    unsupported: true
    unit: misses
    label: L1_DCM
    about: Misses of the level 1 data cache
  PAPI_L1_LDM:
    unsupported: true
    unit: misses
    label: L1_LDM
    about: Loads that missed level 1
  PAPI_L2_LDM:
    unsupported: true
    unit: misses
    label: L2_LDM
    about: Loads that missed level 2
  PAPI_L3_LDM:
    unsupported: true
    unit: misses
    label: L3_LDM
    about: Loads that missed level 3
  PAPI_L3_TCM:
    unsupported: true
    unit: misses
    label: L3_TCM
    about: Misses of level 3, of every kind
  PAPI_L3_TCA:
    unsupported: true
    unit: accesses
    label: L3_TCA
    about: Requests to level 3, of every kind
  PAPI_TLB_DM:
    unsupported: true
    unit: misses
    label: TLB_DM
    about: Data accesses that missed the TLB
  PAPI_TLB_IM:
    unsupported: true
    unit: misses
    label: TLB_IM
    about: Instruction fetches that missed the TLB
  PAPI_FP_OPS:
    unsupported: true
    unit: operations
    label: FP_OPS
    about: Floating-point operations
  PAPI_L1_ICM:
    unsupported: true
    unit: misses
    label: L1_ICM
    about: Instruction fetches that missed level 1
  PAPI_L2_ICM:
    unsupported: true
    unit: misses
    label: L2_ICM
    about: Instruction fetches that missed level 2
  PAPI_L2_ICH:
    unsupported: true
    unit: hits
    label: L2_ICH
    about: Instruction fetches that level 2 served
  PAPI_L2_DCR:
    unsupported: true
    unit: loads
    label: L2_DCR
    about: Loads sent to level 2
  PAPI_L2_DCW:
    unsupported: true
    unit: stores
    label: L2_DCW
    about: Stores sent to level 2
  PAPI_L2_STM:
    unsupported: true
    unit: misses
    label: L2_STM
    about: Stores that missed level 2
  PAPI_LD_INS:
    unsupported: true
    unit: loads
    label: LD_INS
    about: Load instructions
  PAPI_SR_INS:
    unsupported: true
    unit: stores
    label: SR_INS
    about: Store instructions
  PAPI_LST_INS:
    unsupported: true
    unit: accesses
    label: LST_INS
    about: Load and store instructions
  PAPI_BR_CN:
    unsupported: true
    unit: branches
    label: BR_CN
    about: Conditional branches
  PAPI_BR_UCN:
    unsupported: true
    unit: branches
    label: BR_UCN
    about: Unconditional branches
  PAPI_BR_TKN:
    unsupported: true
    unit: branches
    label: BR_TKN
    about: Conditional branches that were taken
  PAPI_BR_NTK:
    unsupported: true
    unit: branches
    label: BR_NTK
    about: Conditional branches that fell through
  PAPI_SP_OPS:
    unsupported: true
    unit: operations
    label: SP_OPS
    about: Floating-point operations in single precision
  PAPI_DP_OPS:
    unsupported: true
    unit: operations
    label: DP_OPS
    about: Floating-point operations in double precision
