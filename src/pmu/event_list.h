#ifndef PMTOP_PMU_EVENT_LIST_H
#define PMTOP_PMU_EVENT_LIST_H

#include <stddef.h>

#include <stdbool.h>

#include "base/error.h"

struct event_list_item {
	char *name; /* as typed, or from `name=` */
	char *spec; /* one event, with its group's modifiers */
	int group;  /* its {} group, numbered from 1 through the whole list, or 0 */
};

struct event_list {
	struct event_list_item *items;
	size_t count;
	bool blames_event; /* the parser's own */
};

/* Appends the events of one -e argument. Checks punctuation, not names. */
int event_list_parse(struct event_list *list, const char *text, struct error *err);
void event_list_free(struct event_list *list);

#endif
