/* The run's stacks as flamegraph.pl reads them: "comm;root;...;leaf COUNT". */

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/flame.h"
#include "output/comparison.h"
#include "output/fields.h"
#include "output/format.h"

static void put_path(FILE *file, const struct flame_node *node)
{
	const struct flame_node **path = NULL;
	char name[NAME_SIZE];
	size_t depth = 0;

	for (; node->parent; node = node->parent)
		*ARRAY_PUSH(path, depth) = node;
	while (depth--) {
		for (char *c = text_printable(path[depth]->symbol, name, sizeof(name)); *c; c++)
			putc(*c == ';' ? ':' : *c, file);
		putc(depth ? ';' : ' ', file);
	}
	free(path);
}

static void write_total(struct printer *printer, const struct frame *frame)
{
	const struct frame_pane *pane = frame_find_pane(frame, ROW_HAS_STACK);
	struct flame_options options = { .weight = FLAME_BY_SAMPLES };
	struct flame *flame;

	if (!pane)
		return;
	if (frame_pane_is_off_cpu(pane))
		options = (struct flame_options){ .weight = FLAME_BY_SECONDS, .factor = 1e6 };
	flame = flame_new();
	flame_add(flame, pane, &options);
	for (const struct flame_node *node = flame_finish(flame); node; node = flame_next(node)) {
		if (!node->parent || round(node->self) < 1)
			continue;
		put_path(printer->file, node);
		fprintf(printer->file, "%.0f\n", round(node->self));
	}
	flame_free(flame);
}

const struct format_ops folded_format = { .name = "folded",
					  .whole_run = true,
					  .write = write_total,
					  .write_comparison = comparison_write_folded };
