version: 1
name: neoverse-n1
about: Arm Neoverse N1, as in Graviton2 and Ampere Altra
extends: arm64
match: {midr: [0x410fd0c0]}

events:
  LD_SPEC:
    event: r70
    about: Loads, speculative ones too
  ST_SPEC:
    event: r71
    about: Stores, speculative ones too

metrics:
  # N1 counts no slots, so its tree is the cycles in which either end stalled.
  stall_pct:
    formula: 100 * STALL_BACKEND / cycles
    threshold: stall_pct > 30
    advice: Tell memory from arithmetic by the cache and tlb views
  empty_pct:
    formula: 100 * STALL_FRONTEND / cycles
    threshold: empty_pct > 15
    advice: The hot code is large or scattered; try profile-guided optimisation
  PAPI_LD_INS:
    formula: LD_SPEC
    about: Loads, speculative ones too
  PAPI_SR_INS:
    formula: ST_SPEC
    about: Stores, speculative ones too
  PAPI_LST_INS: LD_SPEC + ST_SPEC
  PAPI_L1_ICM: L1I_CACHE_REFILL
