#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define MAX_REFERENCES_WITH_PACKS 36

/* Back-references let a short name expand for ever, so the demangler is left once this is full. */
struct sink {
	char *text;
	size_t length;
	jmp_buf full;
};

static void append(const char *text, size_t length, void *context)
{
	struct sink *sink = context;
	size_t room = SYMBOL_NAME_SIZE - 1 - sink->length;
	size_t taken = length < room ? length : room;

	memcpy(sink->text + sink->length, text, taken);
	sink->length += taken;
	sink->text[sink->length] = '\0';
	if (taken < length)
		longjmp(sink->full, 1);
}

/* The search for a parameter pack follows every back-reference and prints nothing meanwhile. */
static bool may_take_for_ever(const char *name)
{
	size_t references = 0;

	if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ"))
		return false;
	for (const char *at = name; (at = strchr(at, 'S')); at++)
		references += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
	return references > MAX_REFERENCES_WITH_PACKS;
}

static bool demangle_with(int (*demangler)(const char *, int, demangle_callbackref, void *),
			  const char *name, int options, char *out)
{
	struct sink sink = { .text = out };

	if (setjmp(sink.full))
		return true;
	return demangler(name, options, append, &sink) && sink.length > 0;
}

void symbol_demangle(const char *name, bool with_parameters, char out[SYMBOL_NAME_SIZE])
{
	/* pmtop's own: "@plt", or the number of a namesake. */
	const char *suffix = name + strcspn(name, "@#");
	char stem[SYMBOL_NAME_SIZE];

	snprintf(stem, sizeof(stem), "%.*s", (int)(suffix - name), name);
	/* Rust first: its older scheme is also valid C++. */
	if ((name[0] == '_' && demangle_with(rust_demangle_callback, stem, DMGL_NO_OPTS, out)) ||
	    (text_starts_with(name, "_Z") && !may_take_for_ever(name) &&
	     demangle_with(cplus_demangle_v3_callback, stem,
			   with_parameters && *suffix != '@' ? DMGL_PARAMS | DMGL_ANSI
							     : DMGL_NO_OPTS,
			   out)))
		snprintf(out + strlen(out), SYMBOL_NAME_SIZE - strlen(out), "%s", suffix);
	else
		snprintf(out, SYMBOL_NAME_SIZE, "%s", name);
}
