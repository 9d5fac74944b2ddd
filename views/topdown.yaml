# A processor has either pipeline slots or a CPI stack, and the other's columns are left out.
version: 1
name: topdown
about: Where the cycles go, as a tree; top-down, or the CPI stack on POWER
order: 40
panes:
  - kind: cpu
    tree_roots: true
    columns: &columns
      - {metric: cpu_pct, priority: 9}
      - {metric: ipc, warn: 0.7, crit: 0.3, priority: 7}
      - {metric: retiring_pct, style: stack, priority: 8}
      - {metric: bad_spec_pct, style: stack, warn: 15, crit: 30, priority: 8}
      - {metric: frontend_pct, style: stack, warn: 25, crit: 45, priority: 8}
      - {metric: backend_pct, style: stack, warn: 40, crit: 70, priority: 8}
      - {metric: smt_pct, style: stack, priority: 8}
      - {metric: cpi_completion, style: stack, priority: 8}
      - {metric: cpi_stall, style: stack, priority: 8}
      - {metric: cpi_thread, style: stack, priority: 8}
      - {metric: cpi_issue, style: stack, priority: 8}
      - {metric: cpi_empty, style: stack, priority: 8}
      - {metric: cpi_other, style: stack, priority: 8}
      - {metric: stall_pct, warn: 50, crit: 75, priority: 2}
      - {metric: empty_pct, warn: 25, crit: 45, priority: 1}
  - {kind: task, sort: cpu_pct, tree_roots: true, columns: *columns}
