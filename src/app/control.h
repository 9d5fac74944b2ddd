#ifndef PMTOP_APP_CONTROL_H
#define PMTOP_APP_CONTROL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* perf stat's --control: a program turns counting on and off through a FIFO or a descriptor. */
struct control {
	int fd, ack_fd; /* -1 for none */
	bool opened;
	char text[256]; /* read, and not yet taken */
	size_t length;
};

enum control_command {
	CONTROL_NONE, /* for now */
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_OTHER, /* ping, and what only perf record acts on */
};

/* `spec` is "fifo:CTL[,ACK]" or "fd:CTL[,ACK]". NULL opens nothing. */
int control_open(struct control *control, const char *spec, struct error *err);
void control_close(struct control *control);

/* Never waits. Every command is to be acknowledged once it has taken effect. */
enum control_command control_next(struct control *control);
void control_acknowledge(const struct control *control);

#endif
