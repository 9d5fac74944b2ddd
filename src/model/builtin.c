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
	return BUILTIN_NONE;
}
