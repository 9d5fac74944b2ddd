#ifndef PMTOP_CONFIG_DOCUMENT_H
#define PMTOP_CONFIG_DOCUMENT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"
#include "config/node.h"

#define DOCUMENT_MAX_BYTES (4 * 1024 * 1024)
#define DOCUMENT_MAX_DEPTH 16
#define DOCUMENT_MAX_ALIASES 4096
#define DOCUMENT_MAX_NODES 200000	    /* with aliases written out */
#define DOCUMENT_MAX_TEXT (8 * 1024 * 1024) /* likewise */

/* Reads a file or pipe of at most DOCUMENT_MAX_BYTES, and adds a NUL. The caller frees `*data`. */
int document_read(const char *path, char **data, size_t *size, struct error *err);

/*
 * Parses one YAML document, whose top is a mapping, into `arena`. With `head_only` it stops at the
 * first top-level key that opens a file's body. Borrows `path`, for the nodes' messages.
 */
int document_parse(const char *path, const char *data, size_t size, bool head_only,
		   struct arena *arena, const struct node **root, struct error *err);

#endif
