#ifndef PMTOP_CONFIG_EMITTER_H
#define PMTOP_CONFIG_EMITTER_H

#include <stdbool.h>
#include <stdio.h>
#include <yaml.h>

/* Writes one YAML file. A failure is remembered until emitter_finish(). */
struct emitter {
	yaml_emitter_t yaml;
	bool failed;
};

/* Opens the top mapping and writes its `version`. */
void emitter_start(struct emitter *emitter, FILE *out);

/* Returns 0 or -errno. */
int emitter_finish(struct emitter *emitter);

/* `key` is NULL inside a list. */
void emitter_open_map(struct emitter *emitter, const char *key, bool one_line);
void emitter_close_map(struct emitter *emitter);
void emitter_open_list(struct emitter *emitter, const char *key);
void emitter_close_list(struct emitter *emitter);

void emitter_null(struct emitter *emitter, const char *key);

/* NULL and NAN write nothing, not even the key. */
void emitter_text(struct emitter *emitter, const char *key, const char *text);
void emitter_number(struct emitter *emitter, const char *key, double number);

#endif
