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

  PAPI_TOT_CYC: cycles
  PAPI_TOT_INS: instructions
  PAPI_BR_INS: branches
  PAPI_BR_MSP: branch-misses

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
