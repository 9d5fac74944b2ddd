version: 1
name: papi
about: PAPI's common presets, as counts for each interval
order: 130
panes:
  - kind: cpu
    columns: &columns
      - {metric: cpu_pct, priority: 9}
      - {metric: PAPI_TOT_CYC, priority: 8}
      - {metric: PAPI_TOT_INS, priority: 8}
      - {metric: PAPI_L1_DCM, priority: 7}
      - {metric: PAPI_L2_LDM, priority: 5}
      - {metric: PAPI_L3_LDM, priority: 4}
      - {metric: PAPI_BR_INS, priority: 3}
      - {metric: PAPI_BR_MSP, priority: 6}
      - {metric: PAPI_FP_OPS, priority: 2}
  - {kind: task, sort: cpu_pct, columns: *columns}
