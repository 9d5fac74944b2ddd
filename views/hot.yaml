version: 1
name: hot
about: The functions that use the CPUs, and how well
order: 30
panes:
  - kind: function
    sort: cpu_pct
    columns:
      - {metric: cpu_pct, style: bar, max: 100, priority: 9}
      - {metric: samples_pct, priority: 4}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 8}
      - {metric: llc_mpki, warn: 5, crit: 20, priority: 7}
      - {metric: branch_mpki, warn: 5, crit: 15, priority: 6}
      - {metric: fault_rate, warn: 50000, crit: 200000, priority: 5}
      - {metric: bzy_mhz, priority: 3}
      - {metric: avg_mhz, priority: 2}
      - {metric: tsc_mhz, priority: 1}
