# Bits 16 to 19 of a code choose its counter, as on POWER9.
version: 1
name: power10
about: IBM POWER10 and Power11, with the CPI stack
extends: generic
match: {pvr: [0x0080, 0x0082]}

events:
  PM_RUN_CYC: {event: r600f4, about: Cycles in which the thread ran}
  PM_RUN_INST_CMPL: {event: r500fa, about: Instructions completed while the thread ran}
  PM_DISP_STALL_CYC: {event: r100f8, about: Cycles with no instruction in flight}
  PM_DISP_STALL_IC_MISS: {event: r2d01a, about: Those after a fetch missed}
  PM_DISP_STALL_BR_MPRED: {event: r4d01e, about: Those after a misprediction}
  PM_DISP_STALL_TRANSLATION: {event: r10038, about: Those after a fetch missed the TLB}
  PM_DISP_STALL_HELD_CYC: {event: r4e01a, about: Those with dispatch held}
  PM_ISSUE_STALL: {event: r20004, about: Cycles in which the oldest instruction was not issued}
  PM_EXEC_STALL: {event: r30008, about: Cycles in which it was executing}
  PM_EXEC_STALL_LOAD: {event: r4d014, about: Those of a load}
  PM_EXEC_STALL_DMISS_L2L3: {event: r1003c, about: Those that level 2 or 3 ended}
  PM_EXEC_STALL_DMISS_L3MISS: {event: r2c018, about: Those that went beyond level 3}
  PM_EXEC_STALL_STORE: {event: r30014, about: Those of a store}
  PM_EXEC_STALL_TRANSLATION: {event: r10004, about: Those of an address translation}
  PM_EXEC_STALL_VSU: {event: r2d018, about: Those of vector and floating-point arithmetic}
  PM_EXEC_STALL_BRU: {event: r4d018, about: Those of a branch}
  PM_CMPL_STALL: {event: r4c018, about: Cycles in which it was done and could not complete}
  PM_BR_CMPL: {event: r4d05e, about: Branches completed}
  PM_BR_MPRED_CMPL: {event: r400f6, about: Mispredicted branches completed}
  PM_LD_CMPL: {event: r4003e, about: Loads completed}
  PM_ST_CMPL: {event: r200f0, about: Stores completed}
  PM_LD_MISS_L1: {event: r3e054, about: Loads that missed level 1}
  PM_ST_MISS_L1: {event: r300f0, about: Stores that missed level 1}
  PM_L1_ICACHE_MISS: {event: r200fd, about: Fetches that missed level 1}
  PM_DATA_FROM_L2MISS: {event: r200fe, about: Load misses served from beyond level 2}
  PM_DATA_FROM_L3MISS: {event: r300fe, about: Load misses served from beyond level 3}
  PM_DATA_FROM_LMEM: {event: r94040000000c040, about: Load misses served by this chip's memory}
  PM_DATA_FROM_RMEM: {event: rd4040000000c040, about: Load misses served by a near chip's memory}
  PM_DATA_FROM_DMEM: {event: rf4040000000c040, about: Load misses served by a far chip's memory}
  PM_DTLB_MISS: {event: r300fc, about: Data accesses that missed the TLB}
  PM_ITLB_MISS: {event: r400fc, about: Fetches that missed the TLB}
  PM_1FLOP_CMPL: {event: r45050, about: Instructions of one operation}
  PM_2FLOP_CMPL: {event: r4d052, about: Instructions of two operations}
  PM_4FLOP_CMPL: {event: r45052, about: Instructions of four operations}
  PM_8FLOP_CMPL: {event: r4d054, about: Instructions of eight operations}

metrics:
  ipc: PM_RUN_INST_CMPL / PM_RUN_CYC
  cpi: PM_RUN_CYC / PM_RUN_INST_CMPL
  instruction_rate: PM_RUN_INST_CMPL / seconds
  cycle_rate: PM_RUN_CYC / seconds
  avg_mhz:
    formula: PM_RUN_CYC / counted_seconds / 1e6
    about: Cycles in which the thread ran, averaged over busy and idle time
  branch_rate: PM_BR_CMPL / seconds
  branch_pct: 100 * PM_BR_CMPL / PM_RUN_INST_CMPL
  branch_miss_pct: 100 * PM_BR_MPRED_CMPL / PM_BR_CMPL
  branch_mpki: 1000 * PM_BR_MPRED_CMPL / PM_RUN_INST_CMPL
  l1d_mpki: 1000 * PM_LD_MISS_L1 / PM_RUN_INST_CMPL
  l1i_mpki: 1000 * PM_L1_ICACHE_MISS / PM_RUN_INST_CMPL
  l2_mpki: 1000 * PM_DATA_FROM_L2MISS / PM_RUN_INST_CMPL
  llc_mpki: 1000 * PM_DATA_FROM_L3MISS / PM_RUN_INST_CMPL
  dram_mpki: 1000 * (PM_DATA_FROM_LMEM + PM_DATA_FROM_RMEM + PM_DATA_FROM_DMEM) / PM_RUN_INST_CMPL
  dtlb_mpki: 1000 * PM_DTLB_MISS / PM_RUN_INST_CMPL
  itlb_mpki: 1000 * PM_ITLB_MISS / PM_RUN_INST_CMPL
  llc_miss_pct: 100 * PM_DATA_FROM_L3MISS / PM_DATA_FROM_L2MISS
  llc_miss_rate: PM_DATA_FROM_L3MISS / seconds
  remote_mem_pct: >-
    100 * (PM_DATA_FROM_RMEM + PM_DATA_FROM_DMEM) / (PM_DATA_FROM_LMEM + PM_DATA_FROM_RMEM
    + PM_DATA_FROM_DMEM)
  flop_rate:
    formula: PAPI_FP_OPS / seconds
    about: Floating-point operations, without those of the matrix unit
  flops_per_cycle: PAPI_FP_OPS / PM_RUN_CYC
  stall_pct: 100 * (PM_ISSUE_STALL + PM_EXEC_STALL) / PM_RUN_CYC
  empty_pct: 100 * PM_DISP_STALL_CYC / PM_RUN_CYC
  retiring_pct: {unsupported: POWER10 has a CPI stack in place of pipeline slots}
  bad_spec_pct: {unsupported: POWER10 has a CPI stack in place of pipeline slots}
  frontend_pct: {unsupported: POWER10 has a CPI stack in place of pipeline slots}
  backend_pct: {unsupported: POWER10 has a CPI stack in place of pipeline slots}
  cpi_completion:
    formula: >-
      (PM_RUN_CYC - PM_DISP_STALL_CYC - PM_ISSUE_STALL - PM_EXEC_STALL - PM_CMPL_STALL)
      / PM_RUN_INST_CMPL
    unit: cycles
    label: CMPL
    about: Cycles per instruction that were no stall
    threshold: cpi_completion > 0.7 * cpi
    advice: The core is kept busy, so only less work helps
  cpi_stall:
    formula: PM_EXEC_STALL / PM_RUN_INST_CMPL
    unit: cycles
    label: STALL
    about: Cycles per instruction in which the oldest one was still executing
    threshold: cpi_stall > 0.3 * cpi
    advice: The level below tells what it waited for
  cpi_issue:
    formula: PM_ISSUE_STALL / PM_RUN_INST_CMPL
    unit: cycles
    label: ISSUE
    about: Cycles per instruction in which the oldest one waited to be issued
    threshold: cpi_issue > 0.15 * cpi
    advice: Break long chains of dependent operations, and avoid divisions
  cpi_empty:
    formula: PM_DISP_STALL_CYC / PM_RUN_INST_CMPL
    unit: cycles
    label: EMPTY
    about: Cycles per instruction with nothing dispatched
    threshold: cpi_empty > 0.15 * cpi
    advice: The level below tells what it waited for
  cpi_other:
    formula: PM_CMPL_STALL / PM_RUN_INST_CMPL
    unit: cycles
    label: OTHER
    about: Cycles per instruction in which the oldest one was done and could not complete
    threshold: cpi_other > 0.2 * cpi
    advice: Look for barriers, and for other threads on the core
  cpi_load:
    formula: PM_EXEC_STALL_LOAD / PM_RUN_INST_CMPL
    unit: cycles
    label: LOAD
    about: Cycles per instruction in which a load waited
    parent: cpi_stall
    threshold: cpi_load > 0.2 * cpi
    advice: Shrink the working set, or walk it in order
  cpi_l2_l3:
    formula: PM_EXEC_STALL_DMISS_L2L3 / PM_RUN_INST_CMPL
    unit: cycles
    label: L2L3
    about: Cycles per instruction in which a load waited for level 2 or 3
    parent: cpi_load
    threshold: cpi_l2_l3 > 0.1 * cpi
    advice: Work on blocks that fit level 1
  cpi_l3_miss:
    formula: PM_EXEC_STALL_DMISS_L3MISS / PM_RUN_INST_CMPL
    unit: cycles
    label: L3MISS
    about: Cycles per instruction in which a load went beyond level 3
    parent: cpi_load
    threshold: cpi_l3_miss > 0.1 * cpi
    advice: Shrink the working set, or walk it in order
  cpi_store:
    formula: PM_EXEC_STALL_STORE / PM_RUN_INST_CMPL
    unit: cycles
    label: STORE
    about: Cycles per instruction in which a store waited
    parent: cpi_stall
    threshold: cpi_store > 0.1 * cpi
    advice: Write less, or in order
  cpi_translation:
    formula: PM_EXEC_STALL_TRANSLATION / PM_RUN_INST_CMPL
    unit: cycles
    label: DTLB
    about: Cycles per instruction in which an address was translated
    parent: cpi_stall
    threshold: cpi_translation > 0.1 * cpi
    advice: Try huge pages
  cpi_arithmetic:
    formula: PM_EXEC_STALL_VSU / PM_RUN_INST_CMPL
    unit: cycles
    label: ARITH
    about: Cycles per instruction in which vector or floating-point arithmetic ran
    parent: cpi_stall
    threshold: cpi_arithmetic > 0.15 * cpi
    advice: Break long chains of dependent operations, and avoid divisions
  cpi_branch_unit:
    formula: PM_EXEC_STALL_BRU / PM_RUN_INST_CMPL
    unit: cycles
    label: BRU
    about: Cycles per instruction in which a branch was not resolved
    parent: cpi_stall
    threshold: cpi_branch_unit > 0.1 * cpi
    advice: Compute conditions earlier
  cpi_icache_miss:
    formula: PM_DISP_STALL_IC_MISS / PM_RUN_INST_CMPL
    unit: cycles
    label: IMISS
    about: Cycles per instruction lost to fetches that missed
    parent: cpi_empty
    threshold: cpi_icache_miss > 0.1 * cpi
    advice: Bring hot code together, as profile-guided optimisation does
  cpi_itlb_miss:
    formula: PM_DISP_STALL_TRANSLATION / PM_RUN_INST_CMPL
    unit: cycles
    label: ITLB
    about: Cycles per instruction lost to fetches that missed the TLB
    parent: cpi_empty
    threshold: cpi_itlb_miss > 0.05 * cpi
    advice: Put the code in huge pages
  cpi_mispredict:
    formula: PM_DISP_STALL_BR_MPRED / PM_RUN_INST_CMPL
    unit: cycles
    label: MISPRD
    about: Cycles per instruction lost to mispredicted branches
    parent: cpi_empty
    threshold: cpi_mispredict > 0.1 * cpi
    advice: Sort the data, or compute without branching
  cpi_dispatch_held:
    formula: PM_DISP_STALL_HELD_CYC / PM_RUN_INST_CMPL
    unit: cycles
    label: HELD
    about: Cycles per instruction in which dispatch was held
    parent: cpi_empty
    threshold: cpi_dispatch_held > 0.1 * cpi
    advice: Look for barriers, and for queues that long waits fill
  PAPI_TOT_CYC: PM_RUN_CYC
  PAPI_TOT_INS: PM_RUN_INST_CMPL
  PAPI_BR_INS: PM_BR_CMPL
  PAPI_BR_MSP: PM_BR_MPRED_CMPL
  PAPI_L1_DCM: PM_LD_MISS_L1 + PM_ST_MISS_L1
  PAPI_L1_LDM: PM_LD_MISS_L1
  PAPI_L1_ICM: PM_L1_ICACHE_MISS
  PAPI_L2_LDM: PM_DATA_FROM_L2MISS
  PAPI_L3_LDM: PM_DATA_FROM_L3MISS
  PAPI_TLB_DM: PM_DTLB_MISS
  PAPI_TLB_IM: PM_ITLB_MISS
  PAPI_LD_INS: PM_LD_CMPL
  PAPI_SR_INS: PM_ST_CMPL
  PAPI_LST_INS: PM_LD_CMPL + PM_ST_CMPL
  PAPI_FP_OPS:
    formula: PM_1FLOP_CMPL + 2 * PM_2FLOP_CMPL + 4 * PM_4FLOP_CMPL + 8 * PM_8FLOP_CMPL
    about: Floating-point operations, without those of the matrix unit
