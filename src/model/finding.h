#ifndef PMTOP_MODEL_FINDING_H
#define PMTOP_MODEL_FINDING_H

#include "model/pane.h"

#define FINDINGS_MAX 8
#define FINDING_TEXT_SIZE 320

/* One thing that deserves attention: a verdict, or the CPUs as a whole being short. */
struct finding {
	const struct frame_pane *pane;
	const struct frame_row *row; /* the worst in the pane that has it, or the pane's total */
	int column;		     /* the evidence, or -1 if no column shows it */
	size_t others;		     /* how many more rows of that pane have it */
	const char *label;
	const char *advice; /* may be "" */
	/* "postgres 4711 (RUNQ% 61.2) and 7 more; gzip takes 98% of a CPU". Untrusted text. */
	char text[FINDING_TEXT_SIZE];
};

struct findings {
	struct finding items[FINDINGS_MAX]; /* the most important first */
	size_t count;
	bool checked; /* some rule could be judged, so that no finding means something */
};

/* Borrows the panes. Their order does not matter. */
void findings_collect(const struct frame_pane *const *panes, size_t pane_count,
		      struct findings *out);

#endif
