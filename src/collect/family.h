#ifndef PMTOP_COLLECT_FAMILY_H
#define PMTOP_COLLECT_FAMILY_H

#include "collect/pauses.h"
#include "collect/request.h"
#include "model/snapshot.h"

/* A launched command and its descendants as one row, from inherited descriptors or /proc. */
struct family;

/* Borrows both. Counting starts at the command's exec. Troubles become states. */
struct family *family_open(const struct plan *plan, const struct scope *scope);
void family_read(struct family *family, struct snapshot *snapshot);
void family_add_pauses(struct family *family, struct pauses *pauses);
void family_close(struct family *family);

#endif
