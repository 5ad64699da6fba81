/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What each launcher protocol provides to launcher.c. Calls return zero or a negative errno. */
#ifndef KMPI_BOOT_LAUNCHER_CLIENT_H
#define KMPI_BOOT_LAUNCHER_CLIENT_H

#include "lib/boot/launcher.h"

struct kmpi_launcher_client {
	/* Prints the cause of a failure. Sets `can_rejoin` if a join may follow a leave. */
	int (*join)(struct kmpi_job *job, bool *can_rejoin);
	void (*leave)(void);
	/* Keys are unique in the job; `rank` only tells where to look. */
	int (*put)(const char *key, const char *value);
	int (*get)(int rank, const char *key, char value[KMPI_LAUNCHER_VALUE_MAX]);
	int (*barrier)(void);
	void (*abort)(int status);
};

extern const struct kmpi_launcher_client kmpi_pmi_client;
extern const struct kmpi_launcher_client kmpi_pmix_client;
extern const struct kmpi_launcher_client kmpi_singleton_client;

#endif
