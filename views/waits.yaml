version: 1
name: waits
about: "Where each task's time goes: running, waiting for a CPU, blocked or asleep"
order: 140
panes:
  - kind: task
    sort: runq_pct
    verdicts: [throttled]
    columns:
      - {metric: user, priority: 5}
      - {metric: state, priority: 8}
      - {metric: idle_s, priority: 4}
      - {metric: cpu_pct, priority: 9}
      - {metric: runq_pct, warn: 10, crit: 20, priority: 9}
      - {metric: blocked_pct, warn: 10, crit: 20, priority: 9}
      - {metric: sleep_pct, priority: 9}
      - {metric: disk_wait_pct, warn: 5, crit: 10, priority: 6}
      - {metric: lock_wait_pct, warn: 10, crit: 20, priority: 7}
      - {metric: runq_max_ns, warn: 10000000, crit: 50000000, priority: 5}
      - {metric: preempt_rate, priority: 2}
      - {metric: read_rate, priority: 3}
      - {metric: write_rate, priority: 3}
