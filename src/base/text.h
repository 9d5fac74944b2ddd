#ifndef PMTOP_BASE_TEXT_H
#define PMTOP_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Copies untrusted bytes as valid UTF-8 that is safe on a terminal: control characters, direction
 * overrides and broken sequences each become '?'. Cuts at a whole character. Returns `out`.
 */
char *text_printable(const char *text, char *out, size_t size);

/* As text_printable, but keeps control characters, and mends with U+FFFD: for formats that quote.
 */
char *text_valid_utf8(const char *text, char *out, size_t size);

/* Reads one UTF-8 character and returns its length, or 0 for a bad byte. */
size_t text_decode(const char *text, uint32_t *code);

/* One copy of the text that lives as long as the process. For small sets, from any thread. */
const char *text_intern(const char *text);
const char *text_internf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* The whole text must be the number. Integers are decimal or 0x; doubles are finite. */
bool text_to_u64(const char *text, uint64_t *number);
bool text_to_double(const char *text, double *number);
/* The decimal number that follows the first `label`, or 0. */
uint64_t text_number_after(const char *text, const char *label);

#endif
