#include "app/report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/app.h"
#include "base/alloc.h"
#include "base/text.h"

#define MAX_COLUMNS 8

/* A longer cell pushes the rest of its own line aside, rather than every line. */
#define MAX_COLUMN_WIDTH 44

const char *report_text(const json_t *object, const char *key)
{
	static char texts[4][2 * ERROR_TEXT_SIZE];
	static size_t turn;
	const json_t *value = json_object_get(object, key);
	char *out = texts[turn++ % ARRAY_SIZE(texts)];

	if (json_is_integer(value)) {
		snprintf(out, sizeof(texts[0]), "%" JSON_INTEGER_FORMAT, json_integer_value(value));
		return out;
	}
	return json_is_string(value)
		       ? text_printable(json_string_value(value), out, sizeof(texts[0]))
		       : "";
}

void report_table(const json_t *rows, const char *indent, const char *const *keys)
{
	int widths[MAX_COLUMNS] = { 0 };

	for (size_t row = 0; row < json_array_size(rows); row++) {
		for (size_t i = 0; i < MAX_COLUMNS && keys[i]; i++) {
			int width = (int)strlen(report_text(json_array_get(rows, row), keys[i]));

			if (width > widths[i] && width <= MAX_COLUMN_WIDTH)
				widths[i] = width;
		}
	}
	for (size_t row = 0; row < json_array_size(rows); row++) {
		int padding = 0;

		fputs(indent, stdout);
		for (size_t i = 0; i < MAX_COLUMNS && keys[i]; i++) {
			const char *text = report_text(json_array_get(rows, row), keys[i]);
			int width = (int)strlen(text);

			if (width) {
				printf("%*s%s", padding, "", text);
				padding = 0;
			}
			if (width || widths[i])
				padding += 2 + (widths[i] > width ? widths[i] - width : 0);
		}
		putchar('\n');
	}
}

int report_finish(json_t *report, void (*print_text)(const json_t *report))
{
	struct error err;

	if (print_text) {
		print_text(report);
	} else {
		json_dumpf(report, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
		putchar('\n');
	}
	json_decref(report);
	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
		return EXIT_SUCCESS;
	error_from_errno(&err, "standard output");
	return app_fail(&err, EXIT_FAILURE);
}
