version: 1
name: os
about: Scheduling and paging; needs no PMU
order: 20
panes:
  - kind: cpu
    columns:
      - {metric: cpu_pct, style: bar, max: 100, warn: 75, crit: 95, priority: 9}
      - {metric: user_pct, priority: 8}
      - {metric: system_pct, warn: 30, crit: 60, priority: 8}
      - {metric: irq_pct, warn: 10, crit: 25, priority: 4}
      - {metric: iowait_pct, warn: 10, crit: 30, priority: 5}
      - {metric: steal_pct, warn: 5, crit: 10, priority: 3}
      - {metric: switch_rate, warn: 20000, crit: 100000, priority: 7}
      - {metric: migration_rate, priority: 2}
      - {metric: fault_rate, warn: 50000, crit: 200000, priority: 6}
      - {metric: major_fault_rate, warn: 10, crit: 100, priority: 1}
  - kind: task
    sort: cpu_pct
    columns:
      - {metric: cpu_pct, style: spark, max: 100, priority: 9}
      - {metric: switch_rate, warn: 10000, crit: 50000, priority: 7}
      - {metric: slice_ns, priority: 2}
      - {metric: migration_rate, priority: 3}
      - {metric: fault_rate, warn: 50000, crit: 200000, priority: 6}
      - {metric: major_fault_rate, warn: 10, crit: 100, priority: 4}
