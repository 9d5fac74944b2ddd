#include "model/builtin.h"

#include <string.h>

const struct builtin builtins[BUILTIN_COUNT] = {
#define BUILTIN(id, name, owner, kind, scale, unit, about)                                         \
	[BUILTIN_##id] = { name, OWNER_##owner, COUNTER_##kind, scale, unit, about },
#include "model/builtin.def"
#undef BUILTIN
};

enum builtin_id builtin_find(const char *name)
{
	for (int id = BUILTIN_NONE + 1; id < BUILTIN_COUNT; id++)
		if (strcmp(builtins[id].name, name) == 0)
			return id;
	/* perf stat's names for them. */
	if (strcmp(name, "user_time") == 0 || strcmp(name, "system_time") == 0)
		return *name == 'u' ? BUILTIN_OS_USER_NS : BUILTIN_OS_SYSTEM_NS;
	return BUILTIN_NONE;
}
