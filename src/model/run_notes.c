#include "model/run_notes.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define DIGITS "0123456789"

static bool same_but_for_digits(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, DIGITS);
		b += strspn(b, DIGITS);
		if (!*a || *a != *b)
			return *a == *b;
	}
}

bool run_notes_add(struct run_notes *notes, const struct snapshot_note *note)
{
	size_t at = 0;
	bool is_new;

	while (at < notes->count && !same_but_for_digits(notes->items[at].text, note->text))
		at++;
	if (at == RUN_NOTES_MAX)
		return false;
	is_new = at == notes->count;
	notes->count += is_new;
	free((char *)notes->items[at].text);
	notes->items[at] = (struct snapshot_note){ note->kind, xstrdup(note->text) };
	return is_new;
}

void run_notes_free(struct run_notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		free((char *)notes->items[i].text);
	*notes = (struct run_notes){ 0 };
}
