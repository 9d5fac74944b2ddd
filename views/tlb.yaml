version: 1
name: tlb
about: Address translation, and the page faults behind it
order: 110
panes:
  - kind: cpu
    columns: &columns
      - {metric: cpu_pct, priority: 9}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 6}
      - {metric: dtlb_mpki, style: bar, max: 20, warn: 2, crit: 10, priority: 8}
      - {metric: itlb_mpki, warn: 0.5, crit: 2, priority: 7}
      - {metric: fault_rate, warn: 50000, crit: 200000, priority: 3}
  - {kind: task, sort: cpu_pct, columns: *columns}
