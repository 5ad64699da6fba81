/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The link between ranks of one node. Callers hold the context. */
#ifndef KMPI_LINK_SHM_H
#define KMPI_LINK_SHM_H

#include "lib/core/context.h"

enum kmpi_sleep {
	KMPI_AWAKE,
	KMPI_SLEEP_DEEP, /* wake it only for what a sender has to wait for */
	KMPI_SLEEP_LIGHT, /* wake it for anything */
};

/* Opens this rank's sockets, before the barrier that completes the node. Sets context->shm. */
int kmpi_shm_create(struct kmpi_context *context);
/* Maps the rings, after that barrier. */
int kmpi_shm_map(struct kmpi_shm *shm);
/* The engine has closed its links by now. */
void kmpi_shm_destroy(struct kmpi_shm *shm);
int kmpi_shm_connect(struct kmpi_shm *shm, u32 slot);

/* Returns 0 when nothing happened. Its cost does not grow with idle peers. */
int kmpi_shm_poll(struct kmpi_shm *shm);
/* Call now and then: stops polling the peers that have gone quiet. */
void kmpi_shm_sweep(struct kmpi_shm *shm);
/* Poll once more after announcing a sleep. A peer that wakes this rank sets it back to awake. */
void kmpi_shm_set_sleep(struct kmpi_shm *shm, enum kmpi_sleep level);
bool kmpi_shm_is_asleep(const struct kmpi_shm *shm);
/* For kmpi_peer_is_polling(). */
void kmpi_shm_set_waiting(struct kmpi_shm *shm, bool is_waiting);

#endif
