#ifndef PMTOP_APP_COMMAND_H
#define PMTOP_APP_COMMAND_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* The command after `--`. Zeroed, there is none. */
struct command {
	char **words;
	pid_t pid;
	int socket; /* to the child, until it has been released */
	bool released;
};

/* Forks. The child gives up what privilege pmtop was lent, and waits before its exec. */
int command_hold(struct command *command, char **words, bool stdout_is_taken, struct error *err);

/* Whether, going by its file, it will stay one task that a descriptor can count to its end. */
bool command_stays_alone(const char *name);

/* Returns once the exec has happened. On failure `*status` is what a shell would exit with. */
int command_release(struct command *command, int *status, struct error *err);

/* An ended command stays a zombie, so that /proc still tells of it. */
bool command_has_ended(const struct command *command);

/* Waits for it and returns its status; one that was never released does not run. */
int command_finish(struct command *command, int *signal);

/* Lets pmtop open as many descriptors as it may. Commands keep the caller's limit. */
void command_raise_own_file_limit(void);

#endif
