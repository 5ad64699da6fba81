/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Batches: messages of operations from one origin to one target, which carries them out in order
 * and sends one reply. A batch is a head, then records, each with its operand padded to 8 bytes. A
 * reply is a head, then the bytes that the records fetched. A lock, what it guards and the unlock
 * can so take one round trip together.
 */
#ifndef KMPI_MPI_RMA_BATCH_H
#define KMPI_MPI_RMA_BATCH_H

#include <sys/param.h>

#include "lib/mpi/rma/access.h"

/* With its head, a batch or a reply is still sent eagerly. */
#define KMPI_RMA_BATCH_BYTES (64 * 1024 - 8)
#define KMPI_RMA_BATCH_FETCHES 256

struct kmpi_rma_record {
	struct kmpi_rma_action action;
	uint32_t size; /* of the packed bytes that this record acts on */
	uint64_t position; /* of the first of them */
	uint64_t offset; /* in the window; for a piece of a layout, the bytes of the whole */
};

static inline size_t kmpi_rma_record_bytes(struct kmpi_rma_action action, uint64_t size)
{
	return sizeof(struct kmpi_rma_record) + roundup(kmpi_rma_operand_size(action, size), 8);
}

/* Where the origin wants a record's part of the reply. */
struct kmpi_rma_fetch {
	struct kmpi_rma_buffer result; /* the type is held if there is a layout */
	uint64_t position;
	uint32_t size;
	struct kmpi_request *request;
};

/* Both ends keep a batch in one of these. Pages that a short one does not reach cost nothing. */
struct kmpi_rma_batch {
	struct kmpi_rma_batch *next;
	struct kmpi_rma_target *other; /* the target, or at the target the origin */
	unsigned int references;
	uint32_t record_bytes;
	uint32_t fetched_bytes;
	uint32_t fetch_count;
	struct {
		uint64_t flags;
		char records[KMPI_RMA_BATCH_BYTES];
	} message;
	struct {
		int32_t error;
		uint32_t lockless_widths;
		char fetched[KMPI_RMA_BATCH_BYTES];
	} reply;
	struct kmpi_rma_fetch fetches[KMPI_RMA_BATCH_FETCHES];
};

#define KMPI_RMA_HEAD_BYTES 8

/* These run within kmpi_enter(). A new batch is empty and has one reference. */
struct kmpi_rma_batch *kmpi_rma_batch_create(void);
void kmpi_rma_batch_put(struct kmpi_rma_batch *batch);
/* Sends the message or the reply to `batch->other`, and holds the batch meanwhile. */
int kmpi_rma_batch_transmit(struct kmpi_rma_batch *batch, enum kmpi_rma_tag tag,
			    const struct kmpi_data *data);

#endif
