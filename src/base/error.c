#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Goes through a copy, since the arguments may point into the error itself. */
static void write_text(struct error *err, const char *suffix, const char *format, va_list args)
{
	struct error fresh;
	size_t length;

	vsnprintf(fresh.text, sizeof(fresh.text), format, args);
	length = strlen(fresh.text);
	if (suffix)
		snprintf(fresh.text + length, sizeof(fresh.text) - length, ": %.*s",
			 (int)sizeof(fresh.text) - 3, suffix);
	*err = fresh;
}

void error_format(struct error *err, const char *format, ...)
{
	va_list args;

	if (!err)
		return;
	va_start(args, format);
	write_text(err, NULL, format, args);
	va_end(args);
}

void error_prefix(struct error *err, const char *format, ...)
{
	va_list args;

	if (!err)
		return;
	va_start(args, format);
	write_text(err, err->text, format, args);
	va_end(args);
}

int error_from_errno(struct error *err, const char *format, ...)
{
	int code = errno > 0 ? errno : EIO;
	va_list args;

	va_start(args, format);
	if (err)
		write_text(err, strerror(code), format, args);
	va_end(args);
	return -code;
}
