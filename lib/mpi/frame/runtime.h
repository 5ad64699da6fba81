/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The library's life: joining the job for MPI_Init or a session, and what chapters do then. */
#ifndef KMPI_MPI_RUNTIME_H
#define KMPI_MPI_RUNTIME_H

#include "lib/core/kmpi.h"

/* NULL until the runtime starts, and after it stops. */
extern struct kmpi_context *kmpi_mpi_context __attribute__((visibility("hidden")));

bool kmpi_mpi_is_finalized(void);

/* A session holds the runtime. Once one has, the job is left only when the process exits. */
int kmpi_mpi_runtime_get(void);
void kmpi_mpi_runtime_put(void);

/* Hooks start in this order, and stop in reverse. */
enum kmpi_mpi_stage {
	KMPI_MPI_STAGE_BASE, /* with the runtime: needs only the context */
	KMPI_MPI_STAGE_SERVICES, /* with the runtime: may use what the base set up */
	KMPI_MPI_STAGE_WORLD, /* MPI_Init and MPI_Finalize: makes the predefined communicators */
	KMPI_MPI_STAGE_USER, /* likewise, while all still works: deletes MPI_COMM_SELF's attributes */
	KMPI_MPI_STAGES,
};

/* Both functions return an MPI code, and either may be NULL. */
struct kmpi_mpi_hook {
	int (*start)(void);
	int (*stop)(void);
	struct kmpi_mpi_hook *next;
};

void kmpi_mpi_hook_add(enum kmpi_mpi_stage stage, struct kmpi_mpi_hook *hook);

/* At file scope: KMPI_MPI_HOOK(world, KMPI_MPI_STAGE_WORLD, create_world, destroy_world) */
#define KMPI_MPI_HOOK(name, stage, start, stop)                           \
	__attribute__((constructor)) static void add_##name##_hook(void)  \
	{                                                                 \
		static struct kmpi_mpi_hook hook = { start, stop, NULL }; \
                                                                          \
		kmpi_mpi_hook_add(stage, &hook);                          \
	}

#endif
