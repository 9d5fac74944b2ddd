#ifndef PMTOP_COLLECT_COUNT_BPF_CONFIG_H
#define PMTOP_COLLECT_COUNT_BPF_CONFIG_H

#include "collect/count/slice_counts.h"
#include "collect/request.h"
#include "collect/scope.h"
#include "sys/tracer.h"

/* What the switch hook must do for a scope and a view. */
struct tracer_config bpf_config_make(const struct plan *plan, const struct scope *scope,
				     const struct collect_request *request,
				     const struct slice_counts_map *counts, bool btf);

/* A program that does more than is needed costs little more, and far less than loading another. */
bool bpf_config_serves(const struct tracer_config *loaded, const struct tracer_config *needed);

/* Fails where the program without BTF could not tell which tasks are in scope. */
int bpf_config_check_without_btf(const struct scope *scope, struct error *err);

#endif
