#ifndef PMTOP_RECORD_PACK_H
#define PMTOP_RECORD_PACK_H

#include <stdint.h>

#include "base/error.h"
#include "base/wire.h"
#include "record/layout.h"

/* Each appends to `out`. */
void pack_preamble(struct wire_buffer *out);

/* `setup_crc` is that of the last setup; packing a setup changes it. */
int pack_record(struct wire_buffer *out, enum record_type type, struct wire_span contents,
		uint32_t *setup_crc, struct error *err);

#endif
