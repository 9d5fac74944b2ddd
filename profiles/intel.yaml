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

metrics:
  llc_mpki: 1000 * LONGEST_LAT_CACHE.MISS / instructions
  llc_miss_pct: 100 * LONGEST_LAT_CACHE.MISS / LONGEST_LAT_CACHE.REFERENCE
  llc_miss_rate: LONGEST_LAT_CACHE.MISS / seconds
  PAPI_L3_TCM: LONGEST_LAT_CACHE.MISS
  PAPI_L3_TCA: LONGEST_LAT_CACHE.REFERENCE

  mem_read_rate: 1048576 * imc_reads / seconds
  mem_write_rate: 1048576 * imc_writes / seconds
  core_c6_pct: 100 * core_c6 / core_tsc
  package_c2_pct: 100 * package_c2 / package_tsc
  package_c6_pct: 100 * package_c6 / package_tsc
