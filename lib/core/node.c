// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Joining the node's memory, and handing out segments of it. */
#include "lib/core/node.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* Part of the node's name. Change it with any shared structure, and other builds use the network. */
#define LAYOUT "node 3"
#define SEGMENT_ALIGNMENT KMPI_KIB(64)
#define LARGEST_SEGMENT (1ULL << 46)
/* The first rank may have bound the door, and not yet be listening. */
#define KNOCKS 10000
#define KNOCK_PAUSE_US 500

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static u64 rounded(u64 size)
{
	return (size + SEGMENT_ALIGNMENT - 1) / SEGMENT_ALIGNMENT * SEGMENT_ALIGNMENT;
}

socklen_t kmpi_node_address(const struct kmpi_node_memory *node, const char *role, u32 slot,
			    struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "kmpi-node/%s/%s/%u",
			node->name, role, slot);
}

/* Anyone can see and reach an abstract socket. */
static bool is_same_user(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

int kmpi_pass_descriptor(int socket, int *fd, bool sends)
{
	union descriptor_message control = {
		.header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS },
	};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ (char[1]){ 0 }, 1 },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t size;

	memcpy(CMSG_DATA(&control.header), fd, sizeof(int));
	size = TEMP_FAILURE_RETRY(sends ? sendmsg(socket, &message, MSG_NOSIGNAL) :
					  recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
	if (size < 0)
		return -errno;
	if (!size || !message.msg_controllen)
		return -ECONNRESET;
	memcpy(fd, CMSG_DATA(&control.header), sizeof(int));
	return 0;
}

static void answer_door(struct kmpi_watch *door, u32 events)
{
	struct kmpi_node_memory *node = container_of(door, struct kmpi_node_memory, door);
	int guest = accept4(door->fd, NULL, NULL, SOCK_CLOEXEC);

	if (guest < 0)
		return;
	if (is_same_user(guest))
		kmpi_pass_descriptor(guest, &node->fd, true);
	close(guest);
}

static int open_door(struct kmpi_node_memory *node, int fd)
{
	node->door = (struct kmpi_watch){ fd, answer_door };
	node->fd = memfd_create("kmpi", MFD_CLOEXEC);
	if (node->fd < 0 || ftruncate(node->fd, sizeof(*node->header)) ||
	    fcntl(fd, F_SETFL, O_NONBLOCK) || listen(fd, KMPI_MAX_LOCAL_RANKS))
		return -errno;
	return kmpi_watch_add(&node->context->loop, &node->door, EPOLLIN);
}

static int knock(struct kmpi_node_memory *node, int fd, const struct sockaddr_un *address,
		 socklen_t length)
{
	for (int tries = 1; connect(fd, (const struct sockaddr *)address, length); tries++) {
		if (tries == KNOCKS || (errno != ECONNREFUSED && errno != EINTR))
			return -errno;
		usleep(KNOCK_PAUSE_US);
	}
	return is_same_user(fd) ? kmpi_pass_descriptor(fd, &node->fd, false) : -EACCES;
}

static int find_memory(struct kmpi_node_memory *node)
{
	struct sockaddr_un address;
	socklen_t length = kmpi_node_address(node, "door", 0, &address);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), error;

	if (fd < 0)
		return -errno;
	if (!bind(fd, (struct sockaddr *)&address, length))
		return open_door(node, fd);
	error = errno == EADDRINUSE ? knock(node, fd, &address, length) : -errno;
	close(fd);
	return error;
}

static int sign_in(struct kmpi_node_memory *node)
{
	struct kmpi_node_header *header = node->header;

	node->slot = __atomic_fetch_add(&header->count, 1, __ATOMIC_RELAXED);
	if (node->slot >= KMPI_MAX_LOCAL_RANKS)
		return -EUSERS;
	header->ranks[node->slot] = node->context->job.rank;
	if (!(node->context->settings.transports & KMPI_TRANSPORT_SHM))
		kmpi_poke(&header->shuns_shm, 1);
	kmpi_node_offer_processors(node);
	return 0;
}

int kmpi_node_join(struct kmpi_context *context)
{
	struct kmpi_node_memory *node = malloc(sizeof(*node));
	u8 digest[crypto_generichash_BYTES_MIN];
	int error;

	if (!node)
		return -ENOMEM;
	*node = (struct kmpi_node_memory){ .context = context, .fd = -1, .door.fd = -1 };
	context->node = node;
	crypto_generichash(digest, sizeof(digest), (const u8 *)LAYOUT, strlen(LAYOUT),
			   context->secret, sizeof(context->secret));
	sodium_bin2hex(node->name, sizeof(node->name), digest, KMPI_NODE_NAME_BYTES);
	error = find_memory(node);
	if (error)
		return error;
	node->header = kmpi_segment_attach(context, 0, sizeof(*node->header));
	return node->header ? sign_in(node) : -ENOMEM;
}

void kmpi_node_close_door(struct kmpi_node_memory *node)
{
	if (node->door.fd < 0)
		return;
	kmpi_watch_remove(&node->context->loop, &node->door);
	close(node->door.fd);
	node->door.fd = -1;
}

void kmpi_node_leave(struct kmpi_node_memory *node)
{
	kmpi_node_close_door(node);
	if (node->header)
		kmpi_segment_detach(node->header, sizeof(*node->header));
	if (node->fd >= 0)
		close(node->fd);
	free(node);
}

/* Keys are offsets in the file, and are never used twice. */
int kmpi_segment_create(struct kmpi_context *context, size_t size, uint64_t *key)
{
	struct kmpi_node_memory *node = context->node;
	u64 room = rounded(size + 1);

	if (size > LARGEST_SEGMENT)
		return -ENOMEM;
	*key = rounded(sizeof(*node->header)) +
	       __atomic_fetch_add(&node->header->end, room, __ATOMIC_RELAXED);
	/* Unlike ftruncate(), this never shrinks the file when ranks race. */
	return TEMP_FAILURE_RETRY(fallocate(node->fd, 0, (off_t)(*key + room - 1), 1)) ? -errno : 0;
}

void *kmpi_segment_attach(struct kmpi_context *context, uint64_t key, size_t size)
{
	void *memory = mmap(NULL, max(size, (size_t)1), PROT_READ | PROT_WRITE, MAP_SHARED,
			    context->node->fd, (off_t)key);

	return memory == MAP_FAILED ? NULL : memory;
}

void kmpi_segment_detach(void *memory, size_t size)
{
	munmap(memory, max(size, (size_t)1));
}

void kmpi_segment_destroy(struct kmpi_context *context, uint64_t key, size_t size)
{
	fallocate(context->node->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)key,
		  (off_t)rounded(size + 1));
}
