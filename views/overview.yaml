version: 1
name: overview
about: Who uses the CPUs, who waits, and for what
order: 10
panes:
  - kind: cpu
    columns:
      - {metric: cpu_pct, style: bar, max: 100, warn: 75, crit: 95, priority: 9}
      - {metric: runq_pct, warn: 50, crit: 100, priority: 6}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 8}
      - {metric: llc_mpki, warn: 5, crit: 20, priority: 7}
      - {metric: branch_mpki, warn: 5, crit: 15, priority: 6}
      - {metric: user_pct, priority: 5}
      - {metric: system_pct, warn: 30, crit: 60, priority: 5}
      - {metric: irq_pct, warn: 10, crit: 25, priority: 1}
      - {metric: iowait_pct, warn: 10, crit: 30, priority: 2}
      - {metric: steal_pct, warn: 5, crit: 10, priority: 1}
      - {metric: switch_rate, warn: 20000, crit: 100000, priority: 4}
      - {metric: fault_rate, warn: 50000, crit: 200000, priority: 3}
  - kind: gpu
    optional: true
    columns:
      - {metric: gpu_busy_pct, style: bar, max: 100, priority: 9}
      - {metric: gpu_mem_bytes, priority: 8}
      - {metric: gpu_watts, priority: 7}
      - {metric: gpu_celsius, warn: 80, crit: 95, priority: 6}
      - {metric: gpu_sleep_pct, priority: 5}
  - kind: task
    sort: cpu_pct
    verdicts: [throttled, waits on disk, waits on a lock, growing]
    columns:
      - {metric: user, priority: 9}
      - {metric: state, priority: 5}
      - {metric: cpu_pct, style: spark, max: 100, priority: 9}
      - {metric: runq_pct, warn: 10, crit: 20, priority: 9}
      - {metric: blocked_pct, warn: 10, crit: 20, priority: 9}
      - {metric: rss_bytes, priority: 9}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 8}
      - {metric: llc_mpki, warn: 5, crit: 20, priority: 7}
      - {metric: branch_mpki, warn: 5, crit: 15, priority: 6}
      - {metric: switch_rate, warn: 10000, crit: 50000, priority: 4}
      - {metric: slice_ns, priority: 2}
      - {metric: fault_rate, warn: 50000, crit: 200000, priority: 3}
      - {metric: major_fault_rate, warn: 10, crit: 100, priority: 1}
