#ifndef PMTOP_RECORD_WORDS_H
#define PMTOP_RECORD_WORDS_H

#include "record/message.h"

/* The words that stand for the model's enums in a recording. None may ever change its meaning. */
extern const struct vocabulary builtin_words, column_source_words, column_style_words,
	counter_kind_words, frame_kind_words, includes_words, pane_kind_words, pmu_class_words,
	state_words, task_source_words, unwind_words, wait_words;

/* What a later version's word becomes where nothing can stand in for it. */
#define WORD_UNKNOWN (-1)

#endif
