#include "app/app.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/spool.h"
#include "base/text.h"
#include "record/reader.h"

static int check_event(void *context, const char *spec, bool syntax_only, struct error *err)
{
	const struct app *app = context;

	/* Nothing is programmed for what perf stat printed, so its processor may be any. */
	return pmus_check_event(app->pmus, spec, syntax_only || app->options->pasted, NULL, err);
}

static bool has_smt(const struct machine *machine)
{
	for (size_t i = 0; i < machine->cpu_count; i++)
		if (machine->cpus[i].core >= 0 && machine->cpus[i].core != machine->cpus[i].cpu)
			return true;
	return false;
}

static void set_constants(void *context, struct profile *profile)
{
	const struct app *app = context;
	const struct machine *machine = app->machine;
	struct hash_index seen = { 0 };
	int cpus = 0, cores = 0, dies = 0, packages = 0;

	for (const struct cpu_place *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count;
	     cpu++) {
		uint64_t package = hash_word(1, (uint64_t)cpu->package);

		if (cpu->core < 0)
			continue;
		cpus++;
		cores += cpu->core == cpu->cpu;
		packages += hash_index_add(&seen, package);
		dies += hash_index_add(&seen, hash_word(package, (uint64_t)cpu->die));
	}
	hash_index_free(&seen);
	/* perf stat's output names no machine. */
	if (app->options->pasted)
		return;
	/* A row is a task or one CPU as often as a whole core, and the form for those suits all. */
	profile_set_constant(profile, "core_wide", 0);
	profile_set_constant(profile, "smt_on", has_smt(machine));
	if (cpus) {
		profile_set_constant(profile, "num_cpus", (double)machine->cpu_count);
		profile_set_constant(profile, "num_cpus_online", cpus);
		profile_set_constant(profile, "num_cores", cores);
		profile_set_constant(profile, "num_dies", dies);
		profile_set_constant(profile, "num_packages", packages);
	}
	if (!app->recorded)
		pmus_set_constants(app->pmus, &machine->processor, profile);
}

void app_open(struct app *app, const struct options *options, const struct machine *recorded)
{
	*app = (struct app){ .options = options,
			     .pmus = pmus_discover(),
			     .recorded = recorded != NULL };
	app->machine = recorded ? machine_copy(recorded) : pmus_read_machine(app->pmus);
	app->host = (struct config_host){
		.processor = &app->machine->processor,
		.has_core_pmu = recorded || pmus_have_core(app->pmus),
		.has_smt = has_smt(app->machine),
		.check_event = check_event,
		.context = app,
		.set_constants = set_constants,
	};
	app->config = config_new(&app->host);
}

void app_close(struct app *app)
{
	if (!app->pmus)
		return;
	config_free(app->config);
	machine_free(app->machine);
	pmus_free(app->pmus);
}

static bool is_same_file(const char *first, const char *second)
{
	struct stat a, b;

	return first && second && stat(first, &a) == 0 && stat(second, &b) == 0 &&
	       S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int app_open_output(const struct options *options, struct output **out, struct error *err)
{
	const char *path = text_equal(options->output.path, "-") ? NULL : options->output.path;
	const char *recordings[] = { text_equal(options->replay, "-") ? "/dev/stdin"
								      : options->replay,
				     options->record, options->diff[0], options->diff[1] };

	for (size_t i = 0; path && i < ARRAY_SIZE(recordings); i++)
		if (is_same_file(path, recordings[i]) || (!i && record_is_recording(path)))
			return error_set(err, EINVAL, "-o %s would overwrite the recording", path);
	if (is_same_file(path, options->view) || is_same_file(path, options->profile))
		return error_set(err, EINVAL, "-o %s would overwrite the %s", path,
				 is_same_file(path, options->view) ? "view" : "profile");
	if (options->record_only || (text_equal(options->record, "-") && !path))
		return 0;
	return output_open(&options->output, out, err);
}

void app_warn(const char *text)
{
	char printable[ERROR_TEXT_SIZE], line[ERROR_TEXT_SIZE + 16];

	snprintf(line, sizeof(line), "pmtop: %s\n",
		 text_printable(text, printable, sizeof(printable)));
	spool_write(spool_of_stderr(), line, strlen(line));
}

int app_fail(const struct error *err, int status)
{
	app_warn(err->text);
	return status;
}
