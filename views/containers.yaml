version: 1
name: containers
about: Each cgroup's share of the CPUs, its quota and its pressure, and its tasks
order: 80
panes:
  - kind: cgroup
    sort: cpu_pct
    columns:
      - &cpu {metric: cpu_pct, style: spark, max: 100, priority: 9}
      - {metric: quota_pct, priority: 9}
      - {metric: throttled_pct, warn: 5, crit: 20, priority: 9}
      - &runq {metric: runq_pct, warn: 10, crit: 20, priority: 6}
      - {metric: memory_bytes, priority: 8}
      - {metric: cpu_pressure_pct, warn: 10, crit: 40, priority: 5}
      - {metric: io_pressure_pct, warn: 10, crit: 40, priority: 5}
      - {metric: memory_pressure_pct, warn: 5, crit: 20, priority: 5}
      - &ipc {metric: ipc, warn: 0.7, crit: 0.3, priority: 7}
      - &llc {metric: llc_mpki, warn: 5, crit: 20, priority: 4}
      - &switches {metric: switch_rate, warn: 10000, crit: 50000, priority: 3}
      - &faults {metric: fault_rate, warn: 50000, crit: 200000, priority: 2}
      - &major {metric: major_fault_rate, warn: 10, crit: 100, priority: 1}
  - kind: task
    sort: cpu_pct
    verdicts: [throttled]
    columns: [*cpu, *runq, {metric: rss_bytes, priority: 8}, *ipc, *llc, *switches, *faults, *major]
