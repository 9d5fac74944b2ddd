version: 1
name: skylake-smt
about: Intel Skylake-SP and Cascade Lake, with SMT
extends: skylake
match: {vendor: GenuineIntel, family: 6, models: [0x55], smt: true}

constants: {smt_on: 1}
