/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the jobs on kmpi.h share: joining, meeting, and messages that prove their own content. */
#ifndef KMPI_SELFTESTS_CORE_JOB_H
#define KMPI_SELFTESTS_CORE_JOB_H

#include <errno.h>
#include <time.h>

#include "lib/core/kmpi.h"
#include "selftests/check.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MEETING_TAG (KMPI_TAG_PRIVATE | 1)

static struct kmpi_context *context;
static struct kmpi_comm *world;
static int rank, ranks;

static inline void join(void)
{
	CHECK_OK(kmpi_init(&context));
	world = kmpi_world(context);
	rank = kmpi_comm_rank(world);
	ranks = kmpi_comm_size(world);
}

static inline struct kmpi_data bytes_at(void *base, size_t size)
{
	return (struct kmpi_data){ .base = base, .size = size };
}

static inline void meet(int peer)
{
	struct kmpi_data nothing = {};

	CHECK_OK(kmpi_send(world, peer, MEETING_TAG, &nothing, 0));
	CHECK_OK(kmpi_recv(world, peer, MEETING_TAG, &nothing, NULL));
}

static inline void finish(struct kmpi_request *request)
{
	CHECK_OK(kmpi_wait(context, request));
	kmpi_request_free(context, request);
}

static inline uint8_t pattern_at(size_t offset, uint64_t seed)
{
	return offset + offset / 251 + 37 * seed;
}

static inline struct kmpi_data paint(uint8_t *base, size_t size, uint64_t seed)
{
	for (size_t i = 0; i < size; i++)
		base[i] = pattern_at(i, seed);
	return bytes_at(base, size);
}

static inline bool is_painted(const uint8_t *base, size_t size, uint64_t seed)
{
	for (size_t i = 0; i < size; i++)
		if (base[i] != pattern_at(i, seed))
			return false;
	return true;
}

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
