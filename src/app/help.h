#ifndef PMTOP_APP_HELP_H
#define PMTOP_APP_HELP_H

extern const char help_text[];

#endif
