#include "base/alloc.h"
#include "fuzz/fuzz.h"
#include "pmu/event_list.h"
#include "pmu/pmus.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pmus *pmus;
	char *text = xstrndup((const char *)data, size);
	struct event_list list = { 0 };
	enum pmu_class class;
	struct error err;

	pmus = pmus ?: pmus_discover();
	if (event_list_parse(&list, text, &err) == 0)
		for (size_t i = 0; i < list.count; i++)
			pmus_check_event(pmus, list.items[i].spec, true, &class, &err);
	pmus_check_event(pmus, text, false, &class, NULL);
	event_list_free(&list);
	free(text);
	return 0;
}
