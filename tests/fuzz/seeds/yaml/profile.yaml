version: 1
name: mine
about: A profile with every key
match: [{vendor: GenuineIntel, family: 6, models: [0x55, 0x60-0x6f], smt: false}, {pvr: 0x4e}]
needs_core_pmu: true
events:
  MISS: &miss {event: r412e, alternatives: [r4f2e], companion: cycles, about: Misses}
  OTHER: {<<: *miss, optional: true}
metrics:
  rate: {formula: MISS / seconds, unit: /s, label: MISS/s, about: "Misses, each second"}
  share: 100 * rate / max(1, `cpu/event=0x3c/`)
  none: {unsupported: true}
verdicts:
  - {label: missing, when: [rate > 1e6, share < 5], about: It misses}
