#include "app/app.h"

#include <stdio.h>

#include "base/text.h"

static int check_event(void *context, const char *spec, bool syntax_only, struct error *err)
{
	const struct app *app = context;

	return pmus_check_event(app->pmus, spec, syntax_only, NULL, err);
}

static bool has_smt(const struct machine *machine)
{
	for (size_t i = 0; i < machine->cpu_count; i++)
		if (machine->cpus[i].core >= 0 && machine->cpus[i].core != machine->cpus[i].cpu)
			return true;
	return false;
}

void app_open(struct app *app, const struct options *options, const struct machine *recorded)
{
	*app = (struct app){ .options = options, .pmus = pmus_discover() };
	app->machine = recorded ? machine_copy(recorded) : pmus_read_machine(app->pmus);
	app->config = config_new(&(struct config_host){
		.processor = &app->machine->processor,
		.has_core_pmu = recorded || pmus_have_core(app->pmus),
		.has_smt = has_smt(app->machine),
		.check_event = check_event,
		.context = app,
	});
}

void app_close(struct app *app)
{
	if (!app->pmus)
		return;
	config_free(app->config);
	machine_free(app->machine);
	pmus_free(app->pmus);
}

void app_warn(const char *text)
{
	char printable[ERROR_TEXT_SIZE];

	fprintf(stderr, "pmtop: %s\n", text_printable(text, printable, sizeof(printable)));
}

int app_fail(const struct error *err, int status)
{
	app_warn(err->text);
	return status;
}
