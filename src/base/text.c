#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/error.h"

/* mbrtowc() would follow the user's locale; names are UTF-8 in any. */
size_t text_decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;
	length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static bool steers_terminal(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static char *copy_mended(const char *text, char *out, size_t size, bool printable)
{
	size_t used = 0;

	while (*text >= ' ' && *text <= '~' && used + 1 < size)
		out[used++] = *text++;
	while (*text) {
		uint32_t code;
		size_t length = text_decode(text, &code);
		const char *piece = text;
		size_t piece_length = length;

		if (!length || (printable && steers_terminal(code))) {
			piece = printable ? "?" : "\xef\xbf\xbd";
			piece_length = strlen(piece);
		}
		if (used + piece_length >= size)
			break;
		memcpy(out + used, piece, piece_length);
		used += piece_length;
		text += length ? length : 1;
	}
	out[used] = '\0';
	return out;
}

char *text_printable(const char *text, char *out, size_t size)
{
	return copy_mended(text, out, size, true);
}

char *text_valid_utf8(const char *text, char *out, size_t size)
{
	return copy_mended(text, out, size, false);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *text_intern(const char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static void *tree;
	char *const *node;

	if (!text)
		return NULL;
	pthread_mutex_lock(&lock);
	node = tfind(text, &tree, compare_texts);
	if (!node)
		node = tsearch(xstrdup(text), &tree, compare_texts);
	text = node ? *node : "out of memory";
	pthread_mutex_unlock(&lock);
	return text;
}

const char *text_internf(const char *format, ...)
{
	char text[ERROR_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return text_intern(text);
}

bool text_equal(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char *text_trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		text[--length] = '\0';
	return text;
}

bool text_to_u64(const char *text, uint64_t *number)
{
	bool hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*number = strtoull(text, &end, hex ? 16 : 10);
	return !errno && !*end;
}

bool text_to_double(const char *text, double *number)
{
	char *end;

	*number = strtod(text, &end);
	return end != text && !*end && isfinite(*number);
}

uint64_t text_number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}
