version: 1
name: mine
about: Café view
order: 5
panes:
  - kind: cpu
    columns: [cpu_pct, {metric: fault_rate, warn: 0.5, crit: 2000, max: 10, style: bar}]
  - kind: task
    optional: false
    sort: per_switch
    add_columns:
      - {event: page-faults, name: faults, group: 1, priority: 3}
      - {formula: faults / context-switches, name: per_switch, label: F/SW, unit: faults}
