version: 1
name: intel
about: Any Intel x86-64 processor, by its architectural events and what sysfs names
extends: x86
match: {vendor: GenuineIntel}

events:
  # The kernel's names for two architectural events. On AMD the same names mean level 2.
  LONGEST_LAT_CACHE.MISS: {event: cache-misses, about: Requests that missed the last-level cache}
  LONGEST_LAT_CACHE.REFERENCE: {event: cache-references, about: Requests to the last-level cache}

  imc_reads: {event: uncore_imc/cas_count_read/, optional: true, about: MiB read from memory}
  imc_writes: {event: uncore_imc/cas_count_write/, optional: true, about: MiB written to memory}
  core_c6: {event: cstate_core/c6-residency/, optional: true, about: TSC ticks of a core in C6}
  package_c2: {event: cstate_pkg/c2-residency/, optional: true, about: TSC ticks of a package in C2}
  package_c6: {event: cstate_pkg/c6-residency/, optional: true, about: TSC ticks of a package in C6}
  core_tsc: {event: msr/tsc/, optional: true, about: TSC ticks read beside each core's residency}
  package_tsc: {event: msr/tsc/, optional: true, about: TSC ticks read beside each package's}
  # The manual's names for the fixed counters. libpfm gives some of them another event's code.
  INST_RETIRED.ANY: {event: instructions, about: Instructions retired}
  CPU_CLK_UNHALTED.THREAD: {event: cycles, about: Cycles in which the thread was not halted}
  CPU_CLK_UNHALTED.CORE: {event: cycles, about: Cycles in which the core was not halted}
  CPU_CLK_UNHALTED.REF_TSC: {event: ref-cycles, about: TSC ticks while not halted}
  core_c7: {event: cstate_core/c7-residency/, optional: true, about: TSC ticks of a core in C7}
  # A client's memory controller has one of these two pairs.
  imc_data_reads: {event: uncore_imc/data_reads/, optional: true, about: MiB read from memory}
  imc_data_writes: {event: uncore_imc/data_writes/, optional: true, about: MiB written to memory}
  imc_free_reads:
    event: uncore_imc_free_running/data_read/
    optional: true
    about: MiB read from memory
  imc_free_writes:
    event: uncore_imc_free_running/data_write/
    optional: true
    about: MiB written to memory

metrics:
  llc_mpki: 1000 * LONGEST_LAT_CACHE.MISS / instructions
  llc_miss_pct: 100 * LONGEST_LAT_CACHE.MISS / LONGEST_LAT_CACHE.REFERENCE
  llc_miss_rate: LONGEST_LAT_CACHE.MISS / seconds
  PAPI_L3_TCM: LONGEST_LAT_CACHE.MISS
  PAPI_L3_TCA: LONGEST_LAT_CACHE.REFERENCE

  mem_read_rate: >-
    1048576 * (imc_data_reads if has_event(imc_data_reads) else imc_free_reads
    if has_event(imc_free_reads) else imc_reads) / seconds
  mem_write_rate: >-
    1048576 * (imc_data_writes if has_event(imc_data_writes) else imc_free_writes
    if has_event(imc_free_writes) else imc_writes) / seconds
  core_c6_pct: 100 * (core_c6 + (core_c7 if has_event(core_c7) else 0)) / core_tsc
  package_c2_pct: 100 * package_c2 / package_tsc
  package_c6_pct: 100 * package_c6 / package_tsc
