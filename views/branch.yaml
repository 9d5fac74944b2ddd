version: 1
name: branch
about: Branches, and how often they are mispredicted
order: 60
panes:
  - kind: cpu
    columns: &columns
      - {metric: cpu_pct, priority: 9}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 6}
      - {metric: branch_rate, priority: 2}
      - {metric: branch_pct, priority: 3}
      - {metric: branch_miss_pct, style: bar, max: 20, warn: 3, crit: 10, priority: 8}
      - {metric: branch_mpki, warn: 5, crit: 15, priority: 7}
  - {kind: task, sort: cpu_pct, columns: *columns}
