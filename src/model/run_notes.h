#ifndef PMTOP_MODEL_RUN_NOTES_H
#define PMTOP_MODEL_RUN_NOTES_H

#include "model/snapshot.h"

#define RUN_NOTES_MAX 32

/* The different notes of a run. Those that differ only in digits are one. A zeroed one is ready. */
struct run_notes {
	struct snapshot_note items[RUN_NOTES_MAX];
	size_t count;
};

/* Keeps the latest wording, and returns whether the note is new and found room. */
bool run_notes_add(struct run_notes *notes, const struct snapshot_note *note);
void run_notes_free(struct run_notes *notes);

#endif
