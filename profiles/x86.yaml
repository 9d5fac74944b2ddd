# Intel and AMD share no raw codes, so this level names the architectural events as the kernel does.
version: 1
name: x86
about: Any x86-64 processor, by its architectural events
extends: generic
match: {arch: x86_64}

metrics:
  # The kernel's cache events mean something else on each model.
  l1d_mpki: &model {unsupported: it has no architectural event; this model needs its own profile}
  dtlb_mpki: *model
  itlb_mpki: *model
  llc_mpki: *model
  llc_miss_pct: *model
  llc_miss_rate: *model
