#include "record/words.h"

#include "base/alloc.h"
#include "model/plan.h"
#include "model/snapshot.h"
#include "model/view.h"

#define VOCABULARY(name, stand_in, ...)                                                            \
	static const char *const name##_list[] = { __VA_ARGS__ };                                  \
	const struct vocabulary name##_words = { name##_list, ARRAY_SIZE(name##_list), (stand_in) }

static const char *const builtin_list[] = {
	"",
#define BUILTIN(id, name, ...) name,
#include "model/builtin.def"
#undef BUILTIN
};

const struct vocabulary builtin_words = { builtin_list, BUILTIN_COUNT, BUILTIN_NONE };

VOCABULARY(column_source, COLUMN_METRIC, [COLUMN_METRIC] = "metric", [COLUMN_EVENT] = "event",
	   [COLUMN_FORMULA] = "formula");

VOCABULARY(column_style, STYLE_NUMBER, [STYLE_NUMBER] = "number", [STYLE_BAR] = "bar",
	   [STYLE_SPARK] = "spark", [STYLE_STACK] = "stack");

VOCABULARY(counter_kind,
	   WORD_UNKNOWN, [COUNTER_INCREASE] = "increase", [COUNTER_LEVEL_SUM] = "level_sum",
	   [COUNTER_LEVEL_MEAN] = "level_mean", [COUNTER_MAXIMUM] = "maximum");

VOCABULARY(includes, INCLUDES_CHILDREN, [INCLUDES_NOTHING] = "nothing",
	   [INCLUDES_THREADS] = "threads", [INCLUDES_CHILDREN] = "children");

const struct vocabulary pane_kind_words = { &row_kinds[0].name, PANE_KIND_COUNT, WORD_UNKNOWN,
					    sizeof(row_kinds[0]) };

const struct vocabulary unwind_words = { row_unwind_words, ARRAY_SIZE(row_unwind_words),
					 UNWIND_CUT };
const struct vocabulary wait_words = { row_wait_words, ARRAY_SIZE(row_wait_words), WAIT_SLEEP };

VOCABULARY(frame_kind, STACK_FRAME_NATIVE, [STACK_FRAME_NATIVE] = "native",
	   [STACK_FRAME_INLINED] = "inlined", [STACK_FRAME_KERNEL] = "kernel",
	   [STACK_FRAME_INTERPRETED] = "interpreted", [STACK_FRAME_JIT] = "jit");

VOCABULARY(pmu_class, PMU_DEVICE, [PMU_BUILTIN] = "builtin", [PMU_SOFTWARE] = "software",
	   [PMU_CORE] = "core", [PMU_DEVICE] = "device");

VOCABULARY(state, VALUE_UNSUPPORTED, [VALUE_EXACT] = "exact", [VALUE_SCALED] = "scaled",
	   [VALUE_ESTIMATED] = "estimated", [VALUE_UNDEFINED] = "undefined",
	   [VALUE_NOT_COUNTED] = "not_counted", [VALUE_OFFLINE] = "offline",
	   [VALUE_DENIED] = "denied", [VALUE_UNSUPPORTED] = "unsupported");

VOCABULARY(task_source, TASKS_NONE, [TASKS_NONE] = "none", [TASKS_BPF] = "bpf",
	   [TASKS_DESCRIPTORS] = "descriptors", [TASKS_PROC] = "proc");

_Static_assert(ARRAY_SIZE(state_list) == VALUE_STATE_COUNT, "a state has no word");
