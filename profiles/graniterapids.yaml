version: 1
name: graniterapids
about: Intel Granite Rapids
extends: sapphirerapids
match: {vendor: GenuineIntel, family: 6, models: [0xad, 0xae]}

events:
  UNC_M_CAS_COUNT_SCH0.RD:
    event: uncore_imc/event=0x5,umask=0xcf/
    optional: true
    about: Lines of 64 bytes read on sub-channel 0
  UNC_M_CAS_COUNT_SCH0.WR:
    event: uncore_imc/event=0x5,umask=0xf0/
    optional: true
    about: Lines of 64 bytes written on sub-channel 0
  UNC_M_CAS_COUNT_SCH1.RD:
    event: uncore_imc/event=0x6,umask=0xcf/
    optional: true
    about: Lines of 64 bytes read on sub-channel 1
  UNC_M_CAS_COUNT_SCH1.WR:
    event: uncore_imc/event=0x6,umask=0xf0/
    optional: true
    about: Lines of 64 bytes written on sub-channel 1

metrics:
  mem_read_rate: 64 * (UNC_M_CAS_COUNT_SCH0.RD + UNC_M_CAS_COUNT_SCH1.RD) / seconds
  mem_write_rate: 64 * (UNC_M_CAS_COUNT_SCH0.WR + UNC_M_CAS_COUNT_SCH1.WR) / seconds
