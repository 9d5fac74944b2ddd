version: 1
name: flame
about: Call stacks as a flame graph
order: 150
panes:
  - kind: stack
    sort: samples_pct
    columns:
      - {metric: samples_pct, style: bar, max: 100, priority: 9}
      - {metric: cpu_pct, priority: 8}
