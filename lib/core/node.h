/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The memory that a node's ranks share: one sparse memfd, so nothing is left after a crash. The
 * ranks find each other by abstract Unix sockets, which reach exactly one network namespace of
 * one kernel.
 */
#ifndef KMPI_CORE_NODE_H
#define KMPI_CORE_NODE_H

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/core/context.h"

#define KMPI_MAX_LOCAL_RANKS 4096
#define KMPI_NODE_NAME_BYTES 12

struct kmpi_node_header {
	u32 count;
	u32 shuns_shm; /* some rank's KMPI_TRANSPORTS leaves it out */
	u32 has_complained; /* some rank has said why the network cannot start */
	u64 end; /* of what has been handed out */
	u64 links; /* the key of the links' memory, made by whoever comes first */
	u64 cpus[CPU_SETSIZE / 64]; /* where any of the ranks may run */
	s32 ranks[KMPI_MAX_LOCAL_RANKS]; /* by slot, in the order of joining */
	float quotas[KMPI_MAX_LOCAL_RANKS]; /* in processors, by slot */
};

struct kmpi_node_memory {
	struct kmpi_context *context;
	struct kmpi_node_header *header;
	int fd;
	u32 slot;
	struct kmpi_watch door; /* where the first rank hands out the memfd */
	char name[2 * KMPI_NODE_NAME_BYTES + 1];
};

/* Once every rank has joined and a barrier has passed, the header is complete. */
int kmpi_node_join(struct kmpi_context *context);
void kmpi_node_close_door(struct kmpi_node_memory *node);
void kmpi_node_leave(struct kmpi_node_memory *node);
/* The address of a socket that belongs to this job and node. Returns its length. */
socklen_t kmpi_node_address(const struct kmpi_node_memory *node, const char *role, u32 slot,
			    struct sockaddr_un *address);
/* Sends `*fd` over a Unix socket, or receives it. */
int kmpi_pass_descriptor(int socket, int *fd, bool sends);

/* Enters what this rank may use in the header. */
void kmpi_node_offer_processors(struct kmpi_node_memory *node);
/* How many processors the node's ranks have, and whether a CPU quota is what limits them. */
double kmpi_node_processors(const struct kmpi_node_memory *node, bool *is_rationed);

#endif
