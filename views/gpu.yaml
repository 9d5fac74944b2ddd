version: 1
name: gpu
about: GPUs, their engines and their users, beside the CPUs and tasks that feed them
order: 90
panes:
  - kind: gpu
    columns:
      - {metric: gpu_busy_pct, style: bar, max: 100, priority: 9}
      - {metric: gpu_mhz, priority: 7}
      - {metric: gpu_requested_mhz, priority: 2}
      - {metric: gpu_sleep_pct, priority: 4}
      - {metric: gpu_irq_rate, priority: 3}
      - {metric: gpu_watts, priority: 6}
      - {metric: gpu_celsius, warn: 80, crit: 95, priority: 5}
      - {metric: gpu_mem_bytes, priority: 8}
      - {metric: gpu_mem_total_bytes, priority: 2}
      - {metric: gpu_mem_mhz, priority: 1}
  - kind: engine
    columns:
      - {metric: engine_busy_pct, style: bar, max: 100, priority: 9}
      - {metric: engine_wait_pct, warn: 10, crit: 30, priority: 5}
      - {metric: engine_sema_pct, warn: 10, crit: 30, priority: 5}
      - {metric: engine_queued_pct, priority: 3}
  - kind: gpu_task
    sort: engine_busy_pct
    columns:
      - {metric: engine_busy_pct, style: spark, max: 100, priority: 9}
      - {metric: gpu_mem_bytes, priority: 8}
  - kind: cpu
    columns:
      - {metric: cpu_pct, style: bar, max: 100, priority: 9}
      - {metric: user_pct, priority: 5}
      - {metric: system_pct, warn: 30, crit: 60, priority: 5}
      - {metric: irq_pct, warn: 10, crit: 25, priority: 3}
  - kind: task
    sort: cpu_pct
    columns:
      - {metric: cpu_pct, style: spark, max: 100, priority: 9}
      - {metric: switch_rate, warn: 10000, crit: 50000, priority: 4}
      - {metric: fault_rate, warn: 50000, crit: 200000, priority: 3}
