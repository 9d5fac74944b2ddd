#ifndef PMTOP_APP_APP_H
#define PMTOP_APP_APP_H

#include "app/options.h"
#include "config/config.h"
#include "model/setup.h"
#include "pmu/pmus.h"

#define EXIT_BAD_INPUT 2

/* What every action starts from. */
struct app {
	const struct options *options;
	struct pmus *pmus;
	struct machine *machine; /* this one, or the recorded one */
	struct config *config;
	struct config_host host;
	bool recorded;
};

/* Opens this machine, or with `recorded` takes that one's place and probes nothing. */
void app_open(struct app *app, const struct options *options, const struct machine *recorded);
void app_close(struct app *app);

/* The output that the options ask for, or NULL for none. Refuses to write over an input. */
int app_open_output(const struct options *options, struct output **out, struct error *err);

/* Prints "pmtop: text" on standard error, made safe for a terminal. It does not wait. */
void app_warn(const char *text);

/* Prints the error and returns `status`. */
int app_fail(const struct error *err, int status);

/* The actions that print and exit. Each returns the exit status. */
int list_run(struct app *app);
int explain_run(struct app *app);
int doctor_run(struct app *app);
int check_run(struct app *app);
int selftest_run(struct app *app);
int import_run(struct app *app);

#endif
