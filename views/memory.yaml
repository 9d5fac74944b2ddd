version: 1
name: memory
about: Memory bandwidth of each package, and the tasks that hold memory or miss the caches
order: 70
panes:
  - kind: uncore
    columns:
      - {metric: mem_rate, style: spark, priority: 9}
      - {metric: mem_read_rate, priority: 8}
      - {metric: mem_write_rate, priority: 8}
      - {metric: l3_miss_pct, priority: 3}
  - kind: task
    sort: cpu_pct
    verdicts: [growing]
    columns:
      - {metric: cpu_pct, priority: 9}
      - {metric: rss_bytes, priority: 9}
      - {metric: rss_rate, priority: 8}
      - {metric: rss_max_bytes, priority: 4}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 6}
      - {metric: llc_miss_rate, style: spark, priority: 8}
      - {metric: llc_mpki, warn: 5, crit: 20, priority: 7}
      - {metric: dram_mpki, warn: 5, crit: 20, priority: 5}
      - {metric: remote_mem_pct, warn: 20, crit: 50, priority: 4}
      - {metric: fault_rate, warn: 50000, crit: 200000, priority: 3}
      - {metric: major_fault_rate, warn: 10, crit: 100, priority: 2}
