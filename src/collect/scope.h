#ifndef PMTOP_COLLECT_SCOPE_H
#define PMTOP_COLLECT_SCOPE_H

#include <stdbool.h>

#include "base/error.h"
#include "collect/wants.h"

/* Whether it lists tasks or follows a command, as opposed to filtering the whole machine. */
bool scope_names_tasks(const struct scope *scope);

bool scope_has_pid(const struct scope *scope, int pid);

/* Whether -p and -t, if given, take in this thread. */
bool scope_has_thread(const struct scope *scope, int pid, int tid);

/* Fails when a listed task or CPU does not exist. */
int scope_check(const struct scope *scope, struct error *err);

/* Whether tasks are listed and all of them have exited. */
bool scope_has_ended(const struct scope *scope);

#endif
