#include "config/emitter.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "config/node.h"

static void emit(struct emitter *emitter, int initialized, yaml_event_t *event)
{
	if (initialized && emitter->failed)
		yaml_event_delete(event);
	else if (!initialized || !yaml_emitter_emit(&emitter->yaml, event))
		emitter->failed = true;
}

static void emit_scalar(struct emitter *emitter, const char *text)
{
	size_t size;
	bool plain;
	char *safe;
	yaml_event_t event;

	if (!text)
		return;
	size = strlen(text) + 1;
	safe = text_printable(text, xcalloc(size, 1), size);
	plain = *safe && strcmp(safe, "null") != 0 && strcmp(safe, "~") != 0;
	emit(emitter,
	     yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)safe, -1, plain, true,
					  YAML_ANY_SCALAR_STYLE),
	     &event);
	free(safe);
}

void emitter_start(struct emitter *emitter, FILE *out)
{
	yaml_event_t event;

	emitter->failed = !yaml_emitter_initialize(&emitter->yaml);
	yaml_emitter_set_output_file(&emitter->yaml, out);
	yaml_emitter_set_unicode(&emitter->yaml, true);
	yaml_emitter_set_width(&emitter->yaml, -1);
	emit(emitter, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING), &event);
	emit(emitter, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true), &event);
	emitter_open_map(emitter, NULL, false);
	emitter_number(emitter, "version", NODE_FORMAT_VERSION);
}

int emitter_finish(struct emitter *emitter)
{
	yaml_event_t event;
	int status;

	emitter_close_map(emitter);
	emit(emitter, yaml_document_end_event_initialize(&event, true), &event);
	emit(emitter, yaml_stream_end_event_initialize(&event), &event);
	status = emitter->failed ? -(errno ?: EIO) : 0;
	yaml_emitter_delete(&emitter->yaml);
	return status;
}

void emitter_open_map(struct emitter *emitter, const char *key, bool one_line)
{
	yaml_mapping_style_t style = one_line ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE;
	yaml_event_t event;

	emit_scalar(emitter, key);
	emit(emitter, yaml_mapping_start_event_initialize(&event, NULL, NULL, true, style), &event);
}

void emitter_close_map(struct emitter *emitter)
{
	yaml_event_t event;

	emit(emitter, yaml_mapping_end_event_initialize(&event), &event);
}

void emitter_open_list(struct emitter *emitter, const char *key)
{
	yaml_event_t event;

	emit_scalar(emitter, key);
	emit(emitter,
	     yaml_sequence_start_event_initialize(&event, NULL, NULL, true,
						  YAML_BLOCK_SEQUENCE_STYLE),
	     &event);
}

void emitter_close_list(struct emitter *emitter)
{
	yaml_event_t event;

	emit(emitter, yaml_sequence_end_event_initialize(&event), &event);
}

void emitter_text(struct emitter *emitter, const char *key, const char *text)
{
	if (text)
		emit_scalar(emitter, key);
	emit_scalar(emitter, text);
}

void emitter_null(struct emitter *emitter, const char *key)
{
	yaml_event_t event;

	emit_scalar(emitter, key);
	emit(emitter,
	     yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)"null", -1, true,
					  false, YAML_PLAIN_SCALAR_STYLE),
	     &event);
}

void emitter_number(struct emitter *emitter, const char *key, double number)
{
	char text[32];

	if (isnan(number))
		return;
	snprintf(text, sizeof(text), "%.*g", DBL_DIG, number);
	if (strtod(text, NULL) != number)
		snprintf(text, sizeof(text), "%.*g", DBL_DECIMAL_DIG, number);
	emitter_text(emitter, key, text);
}
