#ifndef PMTOP_CONFIG_PERF_NAME_H
#define PMTOP_CONFIG_PERF_NAME_H

#define PERF_NAME_SIZE 200

/*
 * One name for the many ways in which perf spells an event, fit for a profile:
 * "cpu/A.B,cmask=0x1/k" becomes "A.B:cmask:1:k", and "cpu_atom/A.B/" becomes "cpu_atom.A.B".
 * Compare them in any case.
 */
char *perf_name_of(const char *spelling, char out[PERF_NAME_SIZE]);

#endif
