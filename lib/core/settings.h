/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The KMPI_ variables of the environment. */
#ifndef KMPI_CORE_SETTINGS_H
#define KMPI_CORE_SETTINGS_H

#include "kmpi_platform.h"
#include "uapi/tunables.h"

enum kmpi_engine_choice {
	KMPI_ENGINE_AUTO,
	KMPI_ENGINE_MODULE,
	KMPI_ENGINE_EMBEDDED,
};

#define KMPI_TRANSPORT_SHM 1U
#define KMPI_TRANSPORT_RDMA 2U
#define KMPI_TRANSPORT_TCP 4U

struct kmpi_settings {
	enum kmpi_engine_choice engine;
	unsigned int transports;
	bool verbose;
	const char *interfaces; /* as typed, or NULL */
	const char *ports; /* as typed, or NULL */
	union {
		struct kmpi_tunables tunables;
		u64 values[KMPI_TUNABLE_COUNT];
	};
	u64 overridden; /* a bit for each tunable, in the table's order, that the job set */
};

struct kmpi_tunable_row {
	const char *name;
	u64 lowest, highest, initial;
	const char *meaning;
};

extern const struct kmpi_tunable_row kmpi_tunable_rows[KMPI_TUNABLE_COUNT];

/* On failure `why` names the variable. */
int kmpi_settings_read(struct kmpi_settings *settings, char *why, size_t size);

/* Prints one line to standard error, after "kmpi: ". */
__attribute__((format(printf, 1, 2))) void kmpi_say(const char *format, ...);

#endif
