// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opening /dev/kmpi, and the requests that do not go through its rings. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/core/ring_state.h"

static void *map(const struct kmpi_ring *ring, size_t size, u64 offset)
{
	void *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->watch.fd, (off_t)offset);

	return memory == MAP_FAILED ? NULL : memory;
}

static void device_is_ready(struct kmpi_watch *watch, u32 events)
{
	kmpi_ring_poll(container_of(watch, struct kmpi_ring, watch));
}

static const char *cause_and_fix(int error)
{
	switch (error) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return "the module is not loaded; run modprobe kmpi";
	case EACCES:
	case EPERM:
		return "permission denied; make it readable and writable for this user";
	case ENOTTY:
	case EPROTONOSUPPORT:
		return "the module and the library are of different versions; install matching ones";
	case EMFILE:
		return "too many are open; raise user_contexts in /sys/class/misc/kmpi/tuning";
	case ENOMEM:
		return "out of memory; see the job's limit, and user_memory_percent in /sys/class/misc/kmpi/tuning";
	default:
		return strerror(error);
	}
}

/* On failure these two leave the cause in errno. */

static bool set_up(struct kmpi_ring *ring, struct kmpi_setup *setup)
{
	if (ioctl(ring->watch.fd, KMPI_IOC_VERSION, 0) != KMPI_UAPI_VERSION) {
		errno = EPROTONOSUPPORT;
		return false;
	}
	if (ioctl(ring->watch.fd, KMPI_IOC_SETUP, setup))
		return false;
	ring->shared = map(ring, sizeof(*ring->shared), 0);
	return ring->shared;
}

static bool attach(struct kmpi_ring *ring, struct kmpi_context *context)
{
	struct kmpi_setup setup = {
		.ranks = context->job.size,
		.wire_version = KMPI_WIRE_VERSION,
		.overridden = context->settings.overridden,
		.tunables = context->settings.tunables,
	};

	ring->context = context;
	kmpi_list_init(&ring->backlog);
	ring->watch.ready = device_is_ready;
	ring->watch.fd = open(KMPI_DEVICE, O_RDWR | O_CLOEXEC);
	if (ring->watch.fd < 0 || !set_up(ring, &setup))
		return false;
	errno = -kmpi_watch_add(&context->loop, &ring->watch, EPOLLIN);
	if (errno)
		return false;
	context->settings.tunables = setup.tunables;
	return true;
}

static void destroy(struct kmpi_ring *ring)
{
	for (u32 chunk = 0; chunk < KMPI_CLAIM_CHUNKS; chunk++)
		if (ring->claims[chunk])
			munmap(ring->claims[chunk], KMPI_CLAIM_WORDS(chunk) * sizeof(u64));
	if (ring->shared)
		munmap(ring->shared, sizeof(*ring->shared));
	if (ring->watch.fd >= 0)
		close(ring->watch.fd);
	free(ring);
}

int kmpi_ring_open(struct kmpi_context *context, struct kmpi_ring **ring, char *why, size_t size)
{
	struct kmpi_ring *created = calloc(1, sizeof(*created));
	int error;

	if (created && attach(created, context)) {
		*ring = created;
		return 0;
	}
	error = errno;
	snprintf(why, size, KMPI_DEVICE ": %s", cause_and_fix(error));
	if (created)
		destroy(created);
	return -error;
}

void kmpi_ring_close(struct kmpi_ring *ring)
{
	kmpi_watch_remove(&ring->context->loop, &ring->watch);
	destroy(ring);
}

u64 *kmpi_ring_claim_word(struct kmpi_ring *ring, u32 id)
{
	for (u32 chunk = 0; chunk < KMPI_CLAIM_CHUNKS; id -= KMPI_CLAIM_WORDS(chunk++)) {
		if (id >= KMPI_CLAIM_WORDS(chunk))
			continue;
		if (!ring->claims[chunk])
			ring->claims[chunk] = map(ring, KMPI_CLAIM_WORDS(chunk) * sizeof(u64),
						  KMPI_CLAIM_OFFSET(chunk));
		return ring->claims[chunk] ? ring->claims[chunk] + id : NULL;
	}
	return NULL;
}

int kmpi_ring_adopt(struct kmpi_ring *ring, int fd, const struct kmpi_link_config *config)
{
	struct kmpi_adoption adoption = { .fd = fd, .config = *config };
	int error = ioctl(ring->watch.fd, KMPI_IOC_ADOPT, &adoption) ? -errno : 0;

	if (adoption.fd >= 0)
		close(adoption.fd);
	return error;
}

int kmpi_ring_call_rdma(struct kmpi_ring *ring, u32 command, struct kmpi_rdma_request *request)
{
	struct kmpi_provider_call call = { KMPI_PROVIDER_RDMA, command, (uintptr_t)request };

	return ioctl(ring->watch.fd, KMPI_IOC_PROVIDER, &call) ? -errno : 0;
}

int kmpi_ring_stats(struct kmpi_ring *ring, struct kmpi_stats *stats)
{
	return ioctl(ring->watch.fd, KMPI_IOC_STATS, stats) ? -errno : 0;
}
