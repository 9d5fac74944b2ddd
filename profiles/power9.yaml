# Bits 16 to 19 of a code choose its counter. PMC1 to PMC4 are programmable; PMC5 and PMC6 count
# only the instructions and cycles of a running thread.
version: 1
name: power9
about: IBM POWER9, with the CPI stack and all of PAPI's presets
extends: generic
match: {pvr: [0x004e]}

events:
  # Cycles and instructions
  PM_RUN_CYC: {event: r600f4, about: Cycles in which the thread ran}
  PM_RUN_INST_CMPL: {event: r500fa, about: Instructions completed while the thread ran}
  PM_CYC:
    event: r1001e
    alternatives: [r2001e, r3001e, r4001e]
    about: Cycles of the processor
  PM_INST_CMPL:
    event: r10002
    alternatives: [r20002, r30002, r40002]
    about: Instructions completed
  PM_INST_DISP:
    event: r200f2
    alternatives: [r300f2]
    about: Instructions dispatched
  PM_1PLUS_PPC_DISP: {event: r400f2, about: Cycles that dispatched an instruction}
  PM_FXU_FIN: {event: r40004, about: Operations finished by the fixed-point units}
  PM_FXU_IDLE: {event: r24052, about: Cycles with all fixed-point units idle}
  PM_EXT_INT: {event: r200f8, about: External interrupts}

  # The CPI stack. Its four parts all need PMC1, so they take turns.
  PM_1PLUS_PPC_CMPL: {event: r100f2, about: Cycles that completed an instruction}
  PM_CMPLU_STALL: {event: r1e054, about: Cycles that the oldest instruction was not ready}
  PM_CMPLU_STALL_THRD: {event: r1001c, about: Cycles lost to another thread's completion}
  PM_ICT_NOSLOT_CYC: {event: r100f8, about: Cycles with no instruction in flight}
  PM_CMPLU_STALL_LSU: {event: r2c010, about: Stall cycles of a load or store}
  PM_CMPLU_STALL_DCACHE_MISS: {event: r2c012, about: Stall cycles of a miss of level 1}
  PM_CMPLU_STALL_DMISS_L2L3: {event: r1003c, about: Those that level 2 or 3 ended}
  PM_CMPLU_STALL_DMISS_L3MISS: {event: r4c01a, about: Those that went beyond level 3}
  PM_CMPLU_STALL_EXEC_UNIT: {event: r2d018, about: Stall cycles of arithmetic}
  PM_CMPLU_STALL_BRU: {event: r4d018, about: Stall cycles of a branch}
  PM_ICT_NOSLOT_IC_MISS: {event: r2d01a, about: Empty cycles after a fetch missed}
  PM_ICT_NOSLOT_BR_MPRED: {event: r4d01e, about: Empty cycles after a misprediction}
  PM_ICT_NOSLOT_DISP_HELD: {event: r4e01a, about: Empty cycles with dispatch held}
  PM_CMPLU_STALL_DFU: {event: r2d012, about: Stall cycles of a decimal operation}

  # Loads and stores
  PM_LD_REF_L1: {event: r100fc, about: Loads that looked in level 1}
  PM_LD_MISS_L1:
    event: r3e054
    alternatives: [r400f0]
    about: Loads that missed level 1
  PM_LD_MISS_L1_ALT:
    event: r400f0
    alternatives: [r3e054]
    about: Loads that missed level 1
  PM_ST_MISS_L1: {event: r300f0, about: Stores that missed level 1}
  PM_ST_FIN: {event: r20016, about: Stores finished}
  PM_ST_CMPL: {event: r200f0, about: Stores completed}
  PM_DATA_FROM_L2: {event: r1c042, about: Load misses served by level 2}
  PM_DATA_FROM_L2MISS: {event: r200fe, about: Load misses served from beyond level 2}
  PM_DATA_FROM_L3MISS: {event: r300fe, about: Load misses served from beyond level 3}
  PM_DATA_FROM_LMEM: {event: r2c048, about: Load misses served by this chip's memory}
  PM_DATA_FROM_RMEM: {event: r3c04a, about: Load misses served by a near chip's memory}
  PM_DATA_FROM_DMEM: {event: r4c04c, about: Load misses served by a far chip's memory}
  PM_DTLB_MISS: {event: r300fc, about: Data accesses that missed the TLB}
  PM_L2_ST_HIT: {event: r46882, about: Stores that hit level 2}

  # Instruction fetch
  PM_INST_FROM_L1: {event: r4080, about: Fetches served by level 1}
  PM_L1_ICACHE_MISS: {event: r200fd, about: Fetches that missed level 1}
  PM_INST_FROM_L2: {event: r14042, about: Fetches served by level 2}
  PM_INST_FROM_L2MISS: {event: r1404e, about: Fetches served from beyond level 2}
  PM_INST_FROM_L3: {event: r44042, about: Fetches served by level 3}
  PM_INST_FROM_L3MISS: {event: r300fa, about: Fetches served from beyond level 3}
  PM_ITLB_MISS: {event: r400fc, about: Fetches that missed the TLB}

  # Branches
  PM_BR_CMPL: {event: r4d05e, about: Branches completed}
  PM_BR_MPRED_CMPL: {event: r400f6, about: Mispredicted branches completed}
  PM_BRU_FIN: {event: r10068, about: Branches finished}
  PM_BR_PRED: {event: r409c, about: Branches that used the predictor}
  PM_BR_UNCOND: {event: r40a0, about: Unconditional branches completed}
  PM_BR_TAKEN_CMPL: {event: r200fa, about: Taken branches completed}
  PM_TAKEN_BR_MPRED_CMPL: {event: r20056, about: Taken branches that were mispredicted}
  PM_BR_CORECT_PRED_TAKEN_CMPL: {event: r489c, about: Branches rightly predicted as taken}

  # Floating point. These all need PMC4.
  PM_1FLOP_CMPL: {event: r45050, about: Instructions of one operation}
  PM_2FLOP_CMPL: {event: r4d052, about: Instructions of two operations}
  PM_4FLOP_CMPL: {event: r45052, about: Instructions of four operations}
  PM_8FLOP_CMPL: {event: r4d054, about: Instructions of eight operations}
  PM_FLOP_CMPL: {event: r4505e, about: Floating-point instructions}
  PM_FMA_CMPL: {event: r45054, about: Fused multiply-add instructions}
  PM_SP_FLOP_CMPL: {event: r4505a, about: Single-precision instructions}
  PM_DP_QP_FLOP_CMPL: {event: r4d05c, about: Double- and quad-precision instructions}

  # Memory controllers, which Linux sees only without a hypervisor
  mcs01_read01:
    event: nest_mcs01_imc/PM_MCS01_128B_RD_DISP_PORT01/
    optional: true
    about: Memory reads on ports 0 and 1 of controller MCS01
  mcs01_read23:
    event: nest_mcs01_imc/PM_MCS01_128B_RD_DISP_PORT23/
    optional: true
    about: Memory reads on ports 2 and 3 of controller MCS01
  mcs23_read01:
    event: nest_mcs23_imc/PM_MCS23_128B_RD_DISP_PORT01/
    optional: true
    about: Memory reads on ports 0 and 1 of controller MCS23
  mcs23_read23:
    event: nest_mcs23_imc/PM_MCS23_128B_RD_DISP_PORT23/
    optional: true
    about: Memory reads on ports 2 and 3 of controller MCS23
  mcs01_write01:
    event: nest_mcs01_imc/PM_MCS01_128B_WR_DISP_PORT01/
    optional: true
    about: Memory writes on ports 0 and 1 of controller MCS01
  mcs01_write23:
    event: nest_mcs01_imc/PM_MCS01_128B_WR_DISP_PORT23/
    optional: true
    about: Memory writes on ports 2 and 3 of controller MCS01
  mcs23_write01:
    event: nest_mcs23_imc/PM_MCS23_128B_WR_DISP_PORT01/
    optional: true
    about: Memory writes on ports 0 and 1 of controller MCS23
  mcs23_write23:
    event: nest_mcs23_imc/PM_MCS23_128B_WR_DISP_PORT23/
    optional: true
    about: Memory writes on ports 2 and 3 of controller MCS23

  # The L2 and L3 caches report over a bus that PMC4's event sets up. On another counter, their
  # events are refused unless one with the same low byte precedes them on PMC4.
  PM_L2_LD: {event: r16080, companion: r46080}
  PM_L2_ST: {event: r16880, companion: r46080}
  PM_L2_LD_MISS: {event: r26080, companion: r46080, about: Loads that missed level 2}
  PM_L2_ST_MISS: {event: r26880, companion: r46080, about: Stores that missed level 2}
  PM_L2_INST: {event: r36080, companion: r46080}
  PM_L2_INST_MISS: {event: r36880, companion: r46080, about: Fetches that missed level 2}
  PM_L2_CASTOUT_MOD: {event: r16082, companion: r46082}
  PM_L2_CASTOUT_SHR: {event: r16882, companion: r46082}
  PM_L2_IC_INV: {event: r26082, companion: r46082}
  PM_L2_DC_INV: {event: r26882, companion: r46082}
  PM_L2_LD_DISP_ALT: {event: r36082, companion: r46082}
  PM_L2_LD_HIT_ALT: {event: r36882, companion: r46082}
  PM_L2_RCLD_DISP: {event: r16084, companion: r46084}
  PM_L2_RCLD_DISP_FAIL_ADDR: {event: r16884, companion: r46084}
  PM_L2_RCLD_DISP_FAIL_OTHER: {event: r26084, companion: r46084}
  PM_DSIDE_MRU_TOUCH: {event: r26884, companion: r46084}
  PM_L2_RCST_DISP: {event: r36084, companion: r46084}
  PM_L2_RCST_DISP_FAIL_ADDR: {event: r36884, companion: r46084}
  PM_L2_SN_M_WR_DONE: {event: r16086, companion: r46086}
  PM_CO_DISP_FAIL: {event: r16886, companion: r46086}
  PM_CO_TM_SC_FOOTPRINT: {event: r26086, companion: r46086}
  PM_L2_RC_ST_DONE: {event: r36086, companion: r46086}
  PM_L2_SN_SX_I_DONE: {event: r36886, companion: r46086}
  PM_L2_LOC_GUESS_CORRECT: {event: r16088, companion: r46088}
  PM_L2_LOC_GUESS_WRONG: {event: r16888, companion: r46088}
  PM_L2_GRP_GUESS_CORRECT: {event: r26088, companion: r46088}
  PM_L2_GRP_GUESS_WRONG: {event: r26888, companion: r46088}
  PM_L2_SYS_GUESS_CORRECT: {event: r36088, companion: r46088}
  PM_L2_SYS_GUESS_WRONG: {event: r36888, companion: r46088}
  PM_ISIDE_DISP: {event: r1688a, companion: r4608a}
  PM_ISIDE_DISP_FAIL_ADDR: {event: r2608a, companion: r4608a}
  PM_ISIDE_DISP_FAIL_OTHER: {event: r2688a, companion: r4608a}
  PM_L2_RTY_ST: {event: r3608a, companion: r4608a}
  PM_L2_RTY_LD: {event: r3688a, companion: r4608a}
  PM_RC0_BUSY: {event: r1608c, companion: r4608c}
  PM_RC_USAGE: {event: r1688c, companion: r4608c}
  PM_RC0_BUSY_ALT: {event: r2608c, companion: r4608c}
  PM_CO_USAGE: {event: r2688c, companion: r4608c}
  PM_CO0_BUSY: {event: r3608c, companion: r4608c}
  PM_SN_USAGE: {event: r3688c, companion: r4608c}
  PM_ST_CAUSED_FAIL: {event: r1608e, companion: r4608e}
  PM_TM_LD_CAUSED_FAIL: {event: r1688e, companion: r4608e}
  PM_TM_LD_CONF: {event: r2608e, companion: r4608e}
  PM_TM_FAV_CAUSED_FAIL: {event: r2688e, companion: r4608e}
  PM_TM_ST_CONF: {event: r3608e, companion: r4608e}
  PM_TM_ST_CAUSED_FAIL: {event: r3688e, companion: r4608e}
  PM_SN0_BUSY: {event: r16090, companion: r46090}
  PM_L1PF_L2MEMACC: {event: r16890, companion: r46090}
  PM_SN0_BUSY_ALT: {event: r26090, companion: r46090}
  PM_ISIDE_L2MEMACC: {event: r26890, companion: r46090}
  PM_L2_LD_MISS_128B: {event: r16092, companion: r46092}
  PM_L2_ST_MISS_128B: {event: r16892, companion: r46092}
  PM_L2_LD_MISS_64B: {event: r26092, companion: r46092}
  PM_L2_ST_MISS_64B: {event: r26892, companion: r46092}
  PM_DSIDE_L2MEMACC: {event: r36092, companion: r46092}
  PM_DSIDE_OTHER_64B_L2MEMACC: {event: r36892, companion: r46092}
  PM_L2_LD_DISP: {event: r1609e, companion: r4609e}
  PM_L2_ST_DISP_ALT: {event: r1689e, companion: r4609e}
  PM_L2_LD_HIT: {event: r2609e, companion: r4609e}
  PM_L2_ST_HIT_ALT: {event: r2689e, companion: r4609e}
  PM_L2_INST_ALT: {event: r3609e, companion: r4609e}
  PM_L2_RTY_LD_ALT: {event: r3689e, companion: r4609e}
  PM_L3_PF_MISS_L3: {event: r160a0, companion: r460a0}
  PM_L3_CO_MEPF_ALT: {event: r168a0, companion: r460a0}
  PM_L3_CO_MEM: {event: r260a0, companion: r460a0}
  PM_L3_CO_L31: {event: r268a0, companion: r460a0}
  PM_L3_PF_ON_CHIP_CACHE: {event: r360a0, companion: r460a0}
  PM_L3_PF_OFF_CHIP_CACHE: {event: r368a0, companion: r460a0}
  PM_L3_CI_HIT: {event: r260a2, companion: r460a2}
  PM_L3_CI_MISS: {event: r268a2, companion: r460a2}
  PM_L3_L2_CO_HIT: {event: r360a2, companion: r460a2}
  PM_L3_L2_CO_MISS: {event: r368a2, companion: r460a2}
  PM_L3_HIT: {event: r160a4, companion: r460a4}
  PM_L3_MISS: {event: r168a4, companion: r460a4}
  PM_L3_LD_HIT: {event: r260a4, companion: r460a4}
  PM_L3_LD_MISS: {event: r268a4, companion: r460a4}
  PM_L3_CO_LCO: {event: r360a4, companion: r460a4}
  PM_L3_CINJ: {event: r368a4, companion: r460a4}
  PM_TM_SC_CO: {event: r160a6, companion: r460a6}
  PM_TM_CAM_OVERFLOW: {event: r168a6, companion: r460a6}
  PM_NON_TM_RST_SC: {event: r260a6, companion: r460a6}
  PM_TM_RST_SC: {event: r268a6, companion: r460a6}
  PM_SNP_TM_HIT_M: {event: r360a6, companion: r460a6}
  PM_SNP_TM_HIT_T: {event: r368a6, companion: r460a6}
  PM_L3_WI_USAGE: {event: r168a8, companion: r460a8}
  PM_L3_PF_HIT_L3: {event: r260a8, companion: r460a8}
  PM_RD_HIT_PF: {event: r268a8, companion: r460a8}
  PM_L3_CO: {event: r360a8, companion: r460a8}
  PM_SN_INVL: {event: r368a8, companion: r460a8}
  PM_L3_P0_LCO_NO_DATA: {event: r160aa, companion: r460aa}
  PM_L3_P1_LCO_NO_DATA: {event: r168aa, companion: r460aa}
  PM_L3_P0_LCO_DATA: {event: r260aa, companion: r460aa}
  PM_L3_P1_LCO_DATA: {event: r268aa, companion: r460aa}
  PM_L3_P0_CO_MEM: {event: r360aa, companion: r460aa}
  PM_L3_P1_CO_MEM: {event: r368aa, companion: r460aa}
  PM_L3_SN_USAGE: {event: r160ac, companion: r460ac}
  PM_L3_CI_USAGE: {event: r168ac, companion: r460ac}
  PM_L3_PF_USAGE: {event: r260ac, companion: r460ac}
  PM_L3_RD_USAGE: {event: r268ac, companion: r460ac}
  PM_L3_SN0_BUSY: {event: r360ac, companion: r460ac}
  PM_L3_CO0_BUSY: {event: r368ac, companion: r460ac}
  PM_L3_P0_PF_RTY: {event: r160ae, companion: r460ae}
  PM_L3_P1_PF_RTY: {event: r168ae, companion: r460ae}
  PM_L3_P0_PF_RTY_ALT: {event: r260ae, companion: r460ae}
  PM_L3_P1_PF_RTY_ALT: {event: r268ae, companion: r460ae}
  PM_L3_P0_CO_RTY: {event: r360ae, companion: r460ae}
  PM_L3_P1_CO_RTY: {event: r368ae, companion: r460ae}
  PM_L3_P0_NODE_PUMP: {event: r160b0, companion: r460b0}
  PM_L3_P1_NODE_PUMP: {event: r168b0, companion: r460b0}
  PM_L3_P0_GRP_PUMP: {event: r260b0, companion: r460b0}
  PM_L3_P1_GRP_PUMP: {event: r268b0, companion: r460b0}
  PM_L3_P0_SYS_PUMP: {event: r360b0, companion: r460b0}
  PM_L3_P1_SYS_PUMP: {event: r368b0, companion: r460b0}
  PM_L3_LOC_GUESS_CORRECT: {event: r160b2, companion: r460b2}
  PM_L3_GRP_GUESS_CORRECT: {event: r168b2, companion: r460b2}
  PM_L3_SYS_GUESS_CORRECT: {event: r260b2, companion: r460b2}
  PM_L3_LOC_GUESS_WRONG: {event: r268b2, companion: r460b2}
  PM_L3_GRP_GUESS_WRONG_LOW: {event: r360b2, companion: r460b2}
  PM_L3_GRP_GUESS_WRONG_HIGH: {event: r368b2, companion: r460b2}
  PM_L3_P0_LCO_RTY: {event: r160b4, companion: r460b4}
  PM_L3_P1_LCO_RTY: {event: r168b4, companion: r460b4}
  PM_L3_P2_LCO_RTY: {event: r260b4, companion: r460b4}
  PM_L3_P3_LCO_RTY: {event: r268b4, companion: r460b4}
  PM_L3_PF0_BUSY: {event: r360b4, companion: r460b4}
  PM_L3_RD0_BUSY: {event: r368b4, companion: r460b4}
  PM_L3_WI0_BUSY: {event: r160b6, companion: r460b6}
  PM_L3_WI0_BUSY_ALT: {event: r260b6, companion: r460b6}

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

  l1d_mpki: 1000 * PM_LD_MISS_L1_ALT / PM_RUN_INST_CMPL
  l1i_mpki: 1000 * PM_L1_ICACHE_MISS / PM_RUN_INST_CMPL
  l2_mpki: 1000 * PM_DATA_FROM_L2MISS / PM_RUN_INST_CMPL
  llc_mpki:
    formula: 1000 * PM_DATA_FROM_L3MISS / PM_RUN_INST_CMPL
    about: Loads that missed the core's level 3 cache, per thousand instructions
  llc_miss_pct: 100 * PM_DATA_FROM_L3MISS / PM_DATA_FROM_L2MISS
  llc_miss_rate: PM_DATA_FROM_L3MISS / seconds
  dram_mpki: 1000 * (PM_DATA_FROM_LMEM + PM_DATA_FROM_RMEM + PM_DATA_FROM_DMEM) / PM_RUN_INST_CMPL
  dtlb_mpki: 1000 * PM_DTLB_MISS / PM_RUN_INST_CMPL
  itlb_mpki: 1000 * PM_ITLB_MISS / PM_RUN_INST_CMPL

  flop_rate: (PM_1FLOP_CMPL + 2*PM_2FLOP_CMPL + 4*PM_4FLOP_CMPL + 8*PM_8FLOP_CMPL) / seconds
  flops_per_cycle: flop_rate * seconds / PM_RUN_CYC

  # After its sysfs scale a count is 64 bytes, despite the events' names.
  mem_read_rate: 64 * (mcs01_read01 + mcs01_read23 + mcs23_read01 + mcs23_read23) / seconds
  mem_write_rate: 64 * (mcs01_write01 + mcs01_write23 + mcs23_write01 + mcs23_write23) / seconds

  retiring_pct: &cpi_stack {unsupported: POWER9 has a CPI stack in place of pipeline slots}
  bad_spec_pct: *cpi_stack
  frontend_pct: *cpi_stack
  backend_pct: *cpi_stack
  cpi_completion:
    formula: PM_1PLUS_PPC_CMPL / PM_RUN_INST_CMPL
    unit: cycles
    label: CMPL
    about: Cycles per instruction that completed work
    threshold: cpi_completion > 0.7 * cpi
    advice: The core is kept busy, so only less work helps
  cpi_stall:
    formula: PM_CMPLU_STALL / PM_RUN_INST_CMPL
    unit: cycles
    label: STALL
    about: Cycles per instruction in which the oldest one waited for data or for its unit
    threshold: cpi_stall > 0.3 * cpi
    advice: The level below tells what it waited for
  cpi_thread:
    formula: PM_CMPLU_STALL_THRD / PM_RUN_INST_CMPL
    unit: cycles
    label: THREAD
    about: Cycles per instruction lost to the core's other threads
    threshold: cpi_thread > 0.2 * cpi
    advice: Other tasks share the core; pin them to separate cores
  cpi_empty:
    formula: PM_ICT_NOSLOT_CYC / PM_RUN_INST_CMPL
    unit: cycles
    label: EMPTY
    about: Cycles per instruction with nothing dispatched, as after a mispredicted branch
    threshold: cpi_empty > 0.15 * cpi
    advice: The level below tells what it waited for
  cpi_other:
    formula: cpi - cpi_completion - cpi_stall - cpi_thread - cpi_empty
    unit: cycles
    label: OTHER
    about: Cycles per instruction that the four other parts leave unexplained
    threshold: cpi_other > 0.2 * cpi
    advice: The parts take turns on one counter; try a longer interval
  cpi_load_store:
    formula: PM_CMPLU_STALL_LSU / PM_RUN_INST_CMPL
    unit: cycles
    label: LSU
    about: Cycles per instruction in which a load or store waited
    parent: cpi_stall
    threshold: cpi_load_store > 0.2 * cpi
    advice: The level below tells what it waited for
  cpi_dcache_miss:
    formula: PM_CMPLU_STALL_DCACHE_MISS / PM_RUN_INST_CMPL
    unit: cycles
    label: DMISS
    about: Cycles per instruction in which a load missed level 1
    parent: cpi_load_store
    threshold: cpi_dcache_miss > 0.15 * cpi
    advice: Shrink the working set, or walk it in order
  cpi_l2_l3:
    formula: PM_CMPLU_STALL_DMISS_L2L3 / PM_RUN_INST_CMPL
    unit: cycles
    label: L2L3
    about: Cycles per instruction in which a load waited for level 2 or 3
    parent: cpi_dcache_miss
    threshold: cpi_l2_l3 > 0.1 * cpi
    advice: Work on blocks that fit level 1
  cpi_l3_miss:
    formula: PM_CMPLU_STALL_DMISS_L3MISS / PM_RUN_INST_CMPL
    unit: cycles
    label: L3MISS
    about: Cycles per instruction in which a load went beyond level 3
    parent: cpi_dcache_miss
    threshold: cpi_l3_miss > 0.1 * cpi
    advice: Shrink the working set, or walk it in order
  cpi_arithmetic:
    formula: PM_CMPLU_STALL_EXEC_UNIT / PM_RUN_INST_CMPL
    unit: cycles
    label: ARITH
    about: Cycles per instruction in which arithmetic was not done
    parent: cpi_stall
    threshold: cpi_arithmetic > 0.15 * cpi
    advice: Break long chains of dependent operations, and avoid divisions
  cpi_branch_unit:
    formula: PM_CMPLU_STALL_BRU / PM_RUN_INST_CMPL
    unit: cycles
    label: BRU
    about: Cycles per instruction in which a branch was not resolved
    parent: cpi_stall
    threshold: cpi_branch_unit > 0.1 * cpi
    advice: Compute conditions earlier
  cpi_icache_miss:
    formula: PM_ICT_NOSLOT_IC_MISS / PM_RUN_INST_CMPL
    unit: cycles
    label: IMISS
    about: Cycles per instruction lost to fetches that missed
    parent: cpi_empty
    threshold: cpi_icache_miss > 0.1 * cpi
    advice: Bring hot code together, as profile-guided optimisation does
  cpi_mispredict:
    formula: PM_ICT_NOSLOT_BR_MPRED / PM_RUN_INST_CMPL
    unit: cycles
    label: MISPRD
    about: Cycles per instruction lost to mispredicted branches
    parent: cpi_empty
    threshold: cpi_mispredict > 0.1 * cpi
    advice: Sort the data, or compute without branching
  cpi_dispatch_held:
    formula: PM_ICT_NOSLOT_DISP_HELD / PM_RUN_INST_CMPL
    unit: cycles
    label: HELD
    about: Cycles per instruction in which dispatch was held
    parent: cpi_empty
    threshold: cpi_dispatch_held > 0.1 * cpi
    advice: Look for barriers, and for queues that long waits fill
  remote_mem_pct: >-
    100 * (PM_DATA_FROM_RMEM + PM_DATA_FROM_DMEM) / (PM_DATA_FROM_LMEM + PM_DATA_FROM_RMEM
    + PM_DATA_FROM_DMEM)
  stall_pct: 100 * PM_CMPLU_STALL / PM_RUN_CYC
  empty_pct: 100 * PM_ICT_NOSLOT_CYC / PM_RUN_CYC

  # PAPI's presets
  PAPI_TOT_CYC: PM_RUN_CYC
  PAPI_TOT_INS: PM_INST_CMPL
  PAPI_BR_INS: PM_BRU_FIN
  PAPI_BR_MSP: {formula: PM_TAKEN_BR_MPRED_CMPL, about: Taken branches that were mispredicted}
  PAPI_L1_DCM: PM_LD_MISS_L1_ALT + PM_ST_MISS_L1
  PAPI_L1_LDM: PM_LD_MISS_L1_ALT
  PAPI_L2_LDM: PM_L2_LD_MISS
  PAPI_L3_LDM: {formula: PM_DATA_FROM_LMEM + PM_DATA_FROM_RMEM, about: Loads served by near memory}
  PAPI_TLB_DM: PM_DTLB_MISS
  PAPI_TLB_IM: PM_ITLB_MISS
  PAPI_FP_OPS: {formula: PM_FLOP_CMPL, about: Floating-point instructions; flop_rate weighs them}
  PAPI_L1_STM:
    formula: PM_ST_MISS_L1
    unit: misses
    label: L1_STM
    about: Stores that missed level 1
  PAPI_L1_DCW:
    formula: PM_ST_FIN - PM_ST_MISS_L1
    unit: stores
    label: L1_DCW
    about: Stores that level 1 took
  PAPI_L1_DCR:
    formula: PM_LD_REF_L1 - PM_LD_MISS_L1_ALT
    unit: loads
    label: L1_DCR
    about: Loads that level 1 served
  PAPI_L1_DCA:
    formula: PM_LD_REF_L1 + PM_ST_CMPL
    unit: accesses
    label: L1_DCA
    about: Loads and stores sent to level 1
  PAPI_L1_ICH:
    formula: PM_INST_FROM_L1
    unit: hits
    label: L1_ICH
    about: Instruction fetches that level 1 served
  PAPI_L1_ICM:
    formula: PM_L1_ICACHE_MISS
    unit: misses
    label: L1_ICM
    about: Instruction fetches that missed level 1
  PAPI_L2_DCM:
    formula: PM_DATA_FROM_L2MISS
    unit: misses
    label: L2_DCM
    about: Data that came from beyond level 2
  PAPI_L2_STM:
    formula: PM_L2_ST_MISS
    unit: misses
    label: L2_STM
    about: Stores that missed level 2
  PAPI_L2_DCR:
    formula: PM_DATA_FROM_L2
    unit: loads
    label: L2_DCR
    about: Loads that level 2 served
  PAPI_L2_DCW:
    formula: PM_L2_ST_HIT
    unit: stores
    label: L2_DCW
    about: Stores that level 2 took
  PAPI_L2_ICM:
    formula: PM_L2_INST_MISS
    unit: misses
    label: L2_ICM
    about: Instruction fetches that missed level 2
  PAPI_L2_ICH:
    formula: PM_INST_FROM_L2
    unit: hits
    label: L2_ICH
    about: Instruction fetches that level 2 served
  PAPI_L3_DCR:
    formula: PM_DATA_FROM_L2MISS
    unit: loads
    label: L3_DCR
    about: Loads sent to level 3
  PAPI_L3_DCM:
    formula: PM_DATA_FROM_LMEM + PM_DATA_FROM_RMEM
    unit: misses
    label: L3_DCM
    about: Data that came from near memory
  PAPI_L3_ICA:
    formula: PM_INST_FROM_L2MISS
    unit: accesses
    label: L3_ICA
    about: Instruction fetches sent to level 3
  PAPI_L3_ICH:
    formula: PM_INST_FROM_L3
    unit: hits
    label: L3_ICH
    about: Instruction fetches that level 3 served
  PAPI_L3_ICM:
    formula: PM_INST_FROM_L3MISS
    unit: misses
    label: L3_ICM
    about: Instruction fetches that missed level 3
  PAPI_TOT_IIS:
    formula: PM_INST_DISP
    unit: instructions
    label: TOT_IIS
    about: Instructions dispatched
  PAPI_INT_INS:
    formula: PM_FXU_FIN
    unit: instructions
    label: INT_INS
    about: Fixed-point operations
  PAPI_FP_INS:
    formula: PM_FLOP_CMPL
    unit: instructions
    label: FP_INS
    about: Floating-point instructions
  PAPI_FMA_INS:
    formula: PM_FMA_CMPL
    unit: instructions
    label: FMA_INS
    about: Fused multiply-add instructions
  PAPI_SP_OPS:
    formula: PM_SP_FLOP_CMPL
    unit: instructions
    label: SP_OPS
    about: Single-precision instructions
  PAPI_DP_OPS:
    formula: PM_DP_QP_FLOP_CMPL
    unit: instructions
    label: DP_OPS
    about: Double- and quad-precision instructions
  PAPI_LD_INS:
    formula: PM_LD_REF_L1 + PM_LD_MISS_L1_ALT
    unit: loads
    label: LD_INS
    about: References to level 1 by loads, plus their misses
  PAPI_SR_INS:
    formula: PM_ST_FIN
    unit: stores
    label: SR_INS
    about: Stores finished
  PAPI_LST_INS:
    formula: PM_LD_REF_L1 + PM_LD_MISS_L1 + PM_ST_FIN
    unit: accesses
    label: LST_INS
    about: Loads, counted as in PAPI_LD_INS, and stores
  PAPI_BR_PRC:
    formula: PM_BR_PRED
    unit: branches
    label: BR_PRC
    about: Branches that used the predictor
  PAPI_BR_CN:
    formula: PM_BR_CMPL - PM_BR_UNCOND
    unit: branches
    label: BR_CN
    about: Conditional branches
  PAPI_BR_UCN:
    formula: PM_BR_UNCOND
    unit: branches
    label: BR_UCN
    about: Unconditional branches
  PAPI_BR_TKN:
    formula: PM_BR_CORECT_PRED_TAKEN_CMPL
    unit: branches
    label: BR_TKN
    about: Branches rightly predicted as taken
  PAPI_BR_NTK:
    formula: PM_BR_CMPL - PM_BR_TAKEN_CMPL
    unit: branches
    label: BR_NTK
    about: Branches that fell through
  PAPI_STL_ICY:
    formula: PM_RUN_CYC - PM_1PLUS_PPC_DISP
    unit: cycles
    label: STL_ICY
    about: Cycles that dispatched nothing
  PAPI_FXU_IDL:
    formula: PM_FXU_IDLE
    unit: cycles
    label: FXU_IDL
    about: Cycles with all fixed-point units idle
  PAPI_HW_INT:
    formula: PM_EXT_INT
    unit: interrupts
    label: HW_INT
    about: Interrupts from devices
