version: 1
name: cache
about: Misses at each level of cache
order: 50
panes:
  - kind: cpu
    columns: &columns
      - {metric: cpu_pct, priority: 9}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 7}
      - {metric: l1d_mpki, warn: 30, crit: 80, priority: 6}
      - {metric: l1i_mpki, warn: 10, crit: 40, priority: 2}
      - {metric: l2_mpki, warn: 10, crit: 40, priority: 5}
      - {metric: llc_mpki, style: bar, max: 30, warn: 5, crit: 20, priority: 8}
      - {metric: llc_miss_pct, priority: 3}
      - {metric: dram_mpki, warn: 5, crit: 20, priority: 4}
  - {kind: task, sort: cpu_pct, columns: *columns}
