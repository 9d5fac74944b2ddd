# The kernel's portable events. Each PMU driver maps them to codes of its own, or refuses them.
version: 1
name: generic
about: Cycles, instructions, branches and caches, as the kernel defines them for any PMU
extends: software
match: {}
needs_core_pmu: true

metrics:
  ipc: instructions / cycles
  cpi: cycles / instructions
  instruction_rate: instructions / seconds
  cycle_rate: cycles / seconds

  branch_rate: branches / seconds
  branch_pct: 100 * branches / instructions
  branch_miss_pct: 100 * branch-misses / branches
  branch_mpki: 1000 * branch-misses / instructions

  l1d_mpki: 1000 * L1-dcache-load-misses / instructions
  l1i_mpki: 1000 * L1-icache-load-misses / instructions
  # Not cache-misses: drivers map that to level 1 or 2 as often as to the last.
  llc_mpki: 1000 * LLC-load-misses / instructions
  llc_miss_pct: 100 * LLC-load-misses / LLC-loads
  llc_miss_rate: LLC-load-misses / seconds

  dtlb_mpki: 1000 * dTLB-load-misses / instructions
  itlb_mpki: 1000 * iTLB-load-misses / instructions

  # PAPI's presets are counts for the interval. A processor's profile may know many more.
  PAPI_TOT_CYC:
    formula: cycles
    unit: cycles
    label: TOT_CYC
    about: Cycles spent running
  PAPI_TOT_INS:
    formula: instructions
    unit: instructions
    label: TOT_INS
    about: Instructions completed
  PAPI_BR_INS:
    formula: branches
    unit: branches
    label: BR_INS
    about: Branches executed
  PAPI_BR_MSP:
    formula: branch-misses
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

verdicts:
  - label: memory-bound
    when: [cpu_pct > 10, ipc < 1, llc_mpki > 5]
    about: The core mostly waits for memory; shrink the working set, or walk it in order
  - label: memory-bound
    when: [cpu_pct > 10, ipc < 1, dram_mpki > 5]
    about: The core mostly waits for memory; shrink the working set, or walk it in order
  - label: branch misses
    when: [cpu_pct > 10, branch_mpki > 10]
    about: Mispredicted branches throw work away; sort the data, or compute without branching
  - label: TLB misses
    when: [cpu_pct > 10, ipc < 1, dtlb_mpki > 5]
    about: Address translation stalls the core; try huge pages
  - label: back-end bound
    when: [cpu_pct > 10, backend_pct > 50]
    about: Work waits for data or for execution units; the cache and tlb views tell which
  - label: front-end bound
    when: [cpu_pct > 10, frontend_pct > 35]
    about: The core starves for instructions; the hot code is large or scattered, so try PGO
  - label: bad speculation
    when: [cpu_pct > 10, bad_spec_pct > 20]
    about: Much work is thrown away, most often after mispredicted branches; see the branch view
  - label: back-end bound
    when: [cpu_pct > 10, stall_pct > 60]
    about: Work waits for data or for execution units; the cache and tlb views tell which
  - label: front-end bound
    when: [cpu_pct > 10, empty_pct > 30]
    about: The core starves for instructions, through fetch misses or mispredicted branches
