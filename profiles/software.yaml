# What needs no core PMU. Every processor's profile extends it.
version: 1
name: software
about: What the kernel counts by itself, on any machine
extends: common
match: {}

events:
  msr_tsc: {event: msr/tsc/, optional: true, about: Ticks of the x86 time-stamp counter}
  msr_aperf: {event: msr/aperf/, optional: true, about: Ticks at the actual clock while not halted}
  msr_mperf: {event: msr/mperf/, optional: true, about: Ticks at a fixed rate while not halted}
  energy_pkg: {event: power/energy-pkg/, optional: true, about: Joules used by a package}
  energy_cores: {event: power/energy-cores/, optional: true, about: Joules used by its cores}
  energy_ram: {event: power/energy-ram/, optional: true, about: Joules used by its memory}
  energy_psys: {event: power/energy-psys/, optional: true, about: Joules used by the platform}

metrics:
  # Time
  cpu_pct:
    formula: 100 * os.cpu_ns / 1e9 / capacity_seconds
    unit: "%"
    label: CPU%
    about: Time spent running; for a task, 100 is one whole CPU
  cpu_s:
    formula: os.cpu_ns / 1e9
    unit: s
    label: CPU_TIME
    about: Time spent running, in seconds
  user_pct:
    formula: 100 * os.user_ns / 1e9 / capacity_seconds
    unit: "%"
    label: USR%
    about: Time in user mode
  system_pct:
    formula: 100 * os.system_ns / 1e9 / capacity_seconds
    unit: "%"
    label: SYS%
    about: Time in the kernel; for a CPU, outside interrupts
  irq_pct:
    formula: 100 * os.irq_ns / 1e9 / capacity_seconds
    unit: "%"
    label: IRQ%
    about: A CPU's time in hard and soft interrupts
  iowait_pct:
    formula: 100 * os.iowait_ns / 1e9 / capacity_seconds
    unit: "%"
    label: IOW%
    about: A CPU's idle time while one of its tasks waited for I/O
  steal_pct:
    formula: 100 * os.steal_ns / 1e9 / capacity_seconds
    unit: "%"
    label: STEAL%
    about: Time that the hypervisor kept from a CPU that had work

  # Waiting. With cpu_pct, the first three add up to 100 for each thread
  runq_pct:
    formula: 100 * os.runq_ns / 1e9 / capacity_seconds
    unit: "%"
    label: RUNQ%
    about: Time runnable but waiting for a CPU; for a CPU, the sum of the waits for it
  blocked_pct:
    formula: 100 * os.blocked_ns / 1e9 / capacity_seconds
    unit: "%"
    label: BLOCK%
    about: Time in uninterruptible sleep, which is mostly for storage
  sleep_pct:
    formula: 100 * os.sleep_ns / 1e9 / capacity_seconds
    unit: "%"
    label: SLEEP%
    about: Time in any other sleep, idle or waiting for another task
  disk_wait_pct:
    formula: 100 * os.disk_wait_ns / 1e9 / capacity_seconds
    unit: "%"
    label: DISK%
    about: Time off the CPU that was a wait for storage
  lock_wait_pct:
    formula: 100 * os.lock_wait_ns / 1e9 / capacity_seconds
    unit: "%"
    label: LOCK%
    about: Time off the CPU that was a wait for a lock
  runq_max_ns:
    formula: os.runq_max_ns
    unit: ns
    label: RUNQ_MAX
    about: The longest single wait for a CPU
  preempt_rate:
    formula: os.preemptions / seconds
    unit: /s
    label: PREEMPT/s
    about: Context switches that the task did not ask for

  # Memory and storage
  rss_bytes:
    formula: os.rss_bytes
    unit: B
    label: RSS
    about: A process's resident memory; shared pages count for each process
  rss_max_bytes:
    formula: os.rss_max_bytes
    unit: B
    label: RSS_MAX
    about: The peak of a process's resident memory
  rss_rate:
    formula: (os.rss_grown_bytes - os.rss_shrunk_bytes) / seconds
    unit: B/s
    label: RSS/s
    about: The change of resident memory
  rss_growing_s:
    formula: os.rss_growing_ns / 1e9
    unit: s
    label: GROWING
    about: For how long resident memory has kept reaching new peaks
  read_rate:
    formula: os.read_bytes / seconds
    unit: B/s
    label: DISK_R/s
    about: Bytes read from storage, not from the page cache
  write_rate:
    formula: os.write_bytes / seconds
    unit: B/s
    label: DISK_W/s
    about: Bytes written to storage, or dirtied for writing

  # Cgroups. A task shows its cgroup's
  quota_pct:
    formula: 100 * cgroup.quota_cpus
    unit: "%"
    label: QUOTA%
    about: The CPU time that the cgroup may use; 100 is one whole CPU
  throttled_pct:
    formula: 100 * cgroup.throttled_periods / max(cgroup.periods, 1)
    unit: "%"
    label: THROT%
    about: Share of the quota's periods in which the cgroup used it up and had to stop
  cpu_pressure_pct:
    formula: 100 * cgroup.cpu_pressure_ns / 1e9 / seconds
    unit: "%"
    label: CPU_PSI
    about: Time in which some of the cgroup's tasks waited for a CPU
  io_pressure_pct:
    formula: 100 * cgroup.io_pressure_ns / 1e9 / seconds
    unit: "%"
    label: IO_PSI
    about: Time in which some of the cgroup's tasks waited for I/O
  memory_pressure_pct:
    formula: 100 * cgroup.memory_pressure_ns / 1e9 / seconds
    unit: "%"
    label: MEM_PSI
    about: Time in which some of the cgroup's tasks waited for memory
  memory_bytes:
    formula: cgroup.memory_bytes
    unit: B
    label: MEMORY
    about: Memory charged to the cgroup and those below it, page cache included

  # Samples
  samples_pct:
    formula: 100 * os.samples / os.pane_samples
    unit: "%"
    label: SHARE%
    about: The row's share of its pane's samples
  wait_ns:
    formula: os.wait_ns
    unit: ns
    label: WAITED
    about: Time off the CPU that the row's samples stand for

  # Scheduling and paging
  switch_rate:
    formula: context-switches / seconds
    unit: /s
    label: CSW/s
    about: Context switches, voluntary or not
  slice_ns:
    formula: os.cpu_ns / context-switches
    unit: ns
    label: SLICE
    about: Mean time run between two context switches
  migration_rate:
    formula: cpu-migrations / seconds
    unit: /s
    label: MIGR/s
    about: Moves of a task to another CPU, each of which leaves its caches behind
  fault_rate:
    formula: page-faults / seconds
    unit: /s
    label: FAULT/s
    about: Page faults of any kind; most are first touches of new memory
  major_fault_rate:
    formula: major-faults / seconds
    unit: /s
    label: MAJFL/s
    about: Page faults that waited for a disk

  # Frequency, by turbostat's definitions
  tsc_mhz:
    formula: msr_tsc / counted_seconds / 1e6
    unit: MHz
    label: TSC_MHz
    about: Rate of the time-stamp counter, which does not follow the core's clock
  avg_mhz:
    formula: msr_aperf / counted_seconds / 1e6
    unit: MHz
    label: Avg_MHz
    about: Clock averaged over busy and idle time; a convention, as only aperf/mperf is architectural
  bzy_mhz:
    formula: tsc_mhz * msr_aperf / msr_mperf
    unit: MHz
    label: Bzy_MHz
    about: Clock while not halted; it takes mperf to tick at the TSC's rate, which is not architectural
  busy_pct:
    formula: 100 * msr_mperf / msr_tsc
    unit: "%"
    label: Busy%
    about: Time not halted; it takes mperf to tick at the TSC's rate, which is not architectural
  aperf_mperf:
    formula: msr_aperf / msr_mperf
    unit: ratio
    label: APF/MPF
    about: Actual over nominal clock while not halted; the one figure here that is architectural

  # Power, for each package
  package_watts:
    formula: energy_pkg / seconds
    unit: W
    label: PKG_W
    about: Power of the whole package, as RAPL reports it
  core_watts:
    formula: energy_cores / seconds
    unit: W
    label: CORE_W
    about: Power of the package's cores, as RAPL reports it
  dram_watts:
    formula: energy_ram / seconds
    unit: W
    label: DRAM_W
    about: Power of the package's memory, as RAPL reports it
  platform_watts:
    formula: energy_psys / seconds
    unit: W
    label: SYS_W
    about: Power of the whole platform, as RAPL reports it

  # GPUs
  gpu_busy_pct:
    formula: 100 * gpu.busy_ns / 1e9 / capacity_seconds
    unit: "%"
    label: GPU%
    about: Time that the GPU's busiest engine worked
  gpu_sleep_pct:
    formula: 100 * gpu.sleep_ns / 1e9 / capacity_seconds
    unit: "%"
    label: SLEEP%
    about: Time that the GPU spent in RC6 or C6, or suspended
  gpu_mhz:
    formula: gpu.mhz
    unit: MHz
    label: GPU_MHz
    about: The GPU's actual clock; Intel's counts as 0 while it sleeps
  gpu_requested_mhz:
    formula: gpu.requested_mhz
    unit: MHz
    label: REQ_MHz
    about: The clock that the driver asked for; well above the actual one, the GPU is throttled
  gpu_mem_mhz:
    formula: gpu.mem_mhz
    unit: MHz
    label: MEM_MHz
    about: The clock of the GPU's memory
  gpu_irq_rate:
    formula: gpu.interrupts / seconds
    unit: /s
    label: IRQ/s
    about: Interrupts that the GPU raised
  gpu_watts:
    formula: gpu.watts
    unit: W
    label: GPU_W
    about: The GPU's power; on an AMD APU it includes the CPU's
  gpu_joules:
    formula: gpu.joules
    unit: J
    label: GPU_J
    about: Energy that the GPU used
  gpu_mem_bytes:
    formula: gpu.mem_bytes
    unit: B
    label: GPU_MEM
    about: GPU memory in use; a buffer that processes share counts for each
  gpu_mem_total_bytes:
    formula: gpu.mem_total_bytes
    unit: B
    label: MEM_MAX
    about: The size of the GPU's own memory
  gpu_mem_pct:
    formula: 100 * gpu.mem_bytes / gpu.mem_total_bytes
    unit: "%"
    label: MEM%
    about: Share of the GPU's own memory that is in use
  gpu_celsius:
    formula: gpu.celsius
    unit: C
    label: TEMP_C
    about: The GPU's temperature
  engine_busy_pct:
    formula: 100 * gpu.busy_ns / 1e9 / capacity_seconds
    unit: "%"
    label: BUSY%
    about: Time that an engine worked; for a process, its busiest engine
  engine_wait_pct:
    formula: 100 * gpu.wait_ns / 1e9 / capacity_seconds
    unit: "%"
    label: WAIT%
    about: Time that an engine waited for an event, such as a scan line
  engine_sema_pct:
    formula: 100 * gpu.sema_ns / 1e9 / capacity_seconds
    unit: "%"
    label: SEMA%
    about: Time that an engine waited on a semaphore for another engine
  engine_queued_pct:
    formula: 100 * gpu.queued_ns / 1e9 / capacity_seconds
    unit: "%"
    label: QUEUE%
    about: Time that work stood in an engine's queue, where the kernel publishes it

# The most important first: a row gets the first that holds.
verdicts:
  - label: throttled
    when: [runq_pct > 2, throttled_pct > 20]
    about: Its cgroup uses up its CPU quota and has to stop; raise cpu.max, or use less
  - label: waits on disk
    when: [disk_wait_pct > 45]
    about: &disk It waits for storage; look for synchronous writes, or reads that miss the page cache
  - label: starved
    when: [runq_pct > 20]
    about: It is ready to run, but other tasks have its CPUs; move or renice them
  - label: waits on disk
    when: [disk_wait_pct > 10]
    about: *disk
  - label: waits on a lock
    when: [lock_wait_pct > 20]
    about: It waits for a lock that another task holds; its off-CPU stacks show which
  - label: growing
    when: [rss_growing_s > 1.5, rss_rate > 1e6]
    about: Its memory keeps rising and is not given back; the stacks of its faults show where
  - label: paging
    when: [major_fault_rate > 100]
    about: It waits for pages from a disk; look for a lack of memory, or for cold mapped files
  - label: page faults
    when: [cpu_pct > 10, fault_rate > 50000]
    about: It keeps touching new memory; reuse buffers, or try huge pages
  - label: switching
    when: [cpu_pct > 10, switch_rate > 10000, slice_ns < 20000]
    about: It runs only microseconds at a time; look for lock contention or tiny messages
  - label: stolen time
    when: [steal_pct > 10]
    about: The hypervisor gives this CPU's time to other guests
  - label: interrupts
    when: [irq_pct > 25]
    about: Interrupts take much of this CPU; see /proc/interrupts
  - label: I/O wait
    when: [iowait_pct > 30]
    about: This CPU is idle while its tasks wait for storage
  - label: stalled
    when: [cpu_pct > 25, ipc < 0.4]
    about: The core completes little for the cycles that it spends; the topdown view says why
