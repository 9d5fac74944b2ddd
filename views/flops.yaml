version: 1
name: flops
about: Floating-point throughput and vectorisation
order: 120
panes:
  - kind: cpu
    columns: &columns
      - {metric: cpu_pct, priority: 9}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 4}
      - {metric: flop_rate, style: spark, priority: 8}
      - {metric: p_core_flop_rate, style: spark, priority: 8}
      - {metric: sp_flop_rate, priority: 3}
      - {metric: dp_flop_rate, priority: 3}
      - {metric: flops_per_cycle, priority: 7}
      - {metric: flops_per_byte, priority: 4}
      - {metric: vector_pct, style: bar, max: 100, priority: 5}
  - {kind: task, sort: cpu_pct, columns: *columns}
