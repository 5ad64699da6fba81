/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The client of the module's rings. Every call is made with the context held. */
#ifndef KMPI_CORE_RING_H
#define KMPI_CORE_RING_H

#include "kmod/engine/engine.h"

struct kmpi_context;
struct kmpi_rdma_request;
struct kmpi_ring;

/*
 * Opens /dev/kmpi, adds it to the context's loop, and replaces the settings' tunables with those
 * in force. On failure `why` has the cause and its fix, and nothing has been printed.
 */
int kmpi_ring_open(struct kmpi_context *context, struct kmpi_ring **ring, char *why, size_t size);
void kmpi_ring_close(struct kmpi_ring *ring);

/*
 * Queues a work in order, and never fails or waits; the engine's part of the work is the ring's
 * to use. A later kmpi_ring_poll() fills the result and calls kmpi_host_complete(), as it calls
 * kmpi_host_event(), with the context's own engine. kmpi_work_id() names the work meanwhile.
 */
void kmpi_ring_submit(struct kmpi_ring *ring, struct kmpi_work *work);
/* As kmpi_engine_send_now(): queues a copy of a small standard send, or returns -EAGAIN. */
int kmpi_ring_send_now(struct kmpi_ring *ring, s32 peer, const struct kmpi_envelope *envelope,
		       const struct kmpi_buffer *buffer);
void kmpi_ring_cancel(struct kmpi_ring *ring, struct kmpi_work *work);
/* The claim word of this id, which the module can reach too. NULL when memory is short. */
u64 *kmpi_ring_claim_word(struct kmpi_ring *ring, u32 id);

/* Rings the doorbell if anything is queued. */
void kmpi_ring_flush(struct kmpi_ring *ring);
/* Flushes, drives the module if it has work, and reaps. Idle, it only reads memory and returns 0. */
int kmpi_ring_poll(struct kmpi_ring *ring);
/* After this the descriptor becomes ready for any news. Returns false if there is some already. */
bool kmpi_ring_prepare_sleep(struct kmpi_ring *ring);
void kmpi_ring_end_sleep(struct kmpi_ring *ring);

/*
 * Hands a connected, authenticated socket to the module, and closes `fd` whatever happens. After
 * success, KMPI_EVENT_LINK_DOWN or KMPI_EVENT_PEER_GONE tells of its end.
 */
int kmpi_ring_adopt(struct kmpi_ring *ring, int fd, const struct kmpi_link_config *config);
/* A command of uapi/rdma.h. -ENODEV when kmpi_rdma.ko is not loaded. */
int kmpi_ring_call_rdma(struct kmpi_ring *ring, u32 command, struct kmpi_rdma_request *request);
int kmpi_ring_stats(struct kmpi_ring *ring, struct kmpi_stats *stats);

#endif
