version: 1
name: power
about: Watts and idle states of each package, and the clock of each CPU and task
order: 100
panes:
  - kind: uncore
    columns:
      - {metric: package_watts, style: spark, priority: 9}
      - {metric: core_watts, priority: 5}
      - {metric: dram_watts, priority: 7}
      - {metric: platform_watts, priority: 4}
      - {metric: core_c6_pct, priority: 6}
      - {metric: package_c2_pct, priority: 2}
      - {metric: package_c6_pct, priority: 3}
  - kind: cpu
    columns: &columns
      - {metric: cpu_pct, style: bar, max: 100, priority: 9}
      - {metric: avg_mhz, priority: 6}
      - {metric: busy_pct, priority: 5}
      - {metric: bzy_mhz, priority: 8}
      - {metric: tsc_mhz, priority: 7}
      - {metric: aperf_mperf, priority: 4}
  - {kind: task, sort: cpu_pct, columns: *columns}
