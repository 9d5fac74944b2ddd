#ifndef PMTOP_BASE_ERROR_H
#define PMTOP_BASE_ERROR_H

#define ERROR_TEXT_SIZE 1024

/* Why a call failed, as one sentence for the user, without "pmtop: " or a newline. */
struct error {
	char text[ERROR_TEXT_SIZE];
};

void error_format(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fills `err`, which may be NULL or appear among the arguments, and yields -code. */
#define error_set(err, code, ...) (error_format((err), __VA_ARGS__), -(code))

/* Puts context in front of the text: "context: text". */
void error_prefix(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets "context: strerror(errno)" and returns -errno. */
int error_from_errno(struct error *err, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
