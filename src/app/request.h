#ifndef PMTOP_APP_REQUEST_H
#define PMTOP_APP_REQUEST_H

#include "app/app.h"

/* What the setup's panes and the options need from the collector. */
struct collect_request request_of_setup(const struct app *app, const struct setup *setup);

#endif
