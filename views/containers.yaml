version: 1
name: containers
about: Each cgroup's share of the CPUs, and its tasks
order: 80
panes:
  - kind: cgroup
    sort: cpu_pct
    columns: &columns
      - {metric: cpu_pct, style: spark, max: 100, priority: 9}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 8}
      - {metric: llc_mpki, warn: 5, crit: 20, priority: 7}
      - {metric: switch_rate, warn: 10000, crit: 50000, priority: 4}
      - {metric: fault_rate, warn: 50000, crit: 200000, priority: 3}
      - {metric: major_fault_rate, warn: 10, crit: 100, priority: 2}
  - {kind: task, sort: cpu_pct, columns: *columns}
