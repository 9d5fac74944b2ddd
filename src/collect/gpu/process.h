#ifndef PMTOP_COLLECT_GPU_PROCESS_H
#define PMTOP_COLLECT_GPU_PROCESS_H

#include "collect/request.h"
#include "sys/task.h"

/* Never fails: one that /proc does not show is called "[unknown]". */
struct task_stat gpu_process_read(int pid);

/* A GPU's work belongs to no CPU and no thread: -C is ignored, and -t means the whole process. */
bool gpu_process_in_scope(const struct scope *scope, int pid);

#endif
