// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Shared-memory links: making them on first use, polling the busy ones, waking, and peers' deaths. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/core/owner.h"
#include "lib/core/route.h"
#include "lib/link/shm_internal.h"

#define POOL_BYTES ((size_t)KMPI_SHM_CHUNKS * KMPI_SHM_CHUNK_BYTES)
/* Polling this few quiet rings costs less than their doorbells would. */
#define ALWAYS_HOT 4
#define SWEEP_NS (2 * NSEC_PER_MSEC)
#define ALARMS_PER_READ 16

/* A child of fork() must not keep its parent looking alive. */
static int *inherited_lifeline;

static size_t mailboxes_bytes(const struct kmpi_shm *shm)
{
	return (shm->count * sizeof(struct kmpi_mailbox) + 4095) / 4096 * 4096;
}

static struct kmpi_mailbox *mailbox_of(const struct kmpi_shm *shm, u32 slot)
{
	return (struct kmpi_mailbox *)shm->memory + slot;
}

static u8 *pool_of(const struct kmpi_shm *shm, u32 slot)
{
	return shm->memory + mailboxes_bytes(shm) + slot * POOL_BYTES;
}

static struct kmpi_channel *channel_of(const struct kmpi_shm *shm, u32 from, u32 to)
{
	return (struct kmpi_channel *)pool_of(shm, shm->count) + (size_t)to * shm->count + from;
}

void kmpi_shm_sound_alarm(struct kmpi_shm *shm, struct kmpi_mailbox *mailbox, u32 slot)
{
	struct sockaddr_un address;
	socklen_t length;

	if (!__atomic_exchange_n(&mailbox->sleep, KMPI_AWAKE, __ATOMIC_ACQ_REL))
		return;
	length = kmpi_node_address(shm->context->node, "alarm", slot, &address);
	sendto(shm->alarm.fd, "", 0, MSG_DONTWAIT, (struct sockaddr *)&address, length);
}

static void silence_alarm(struct kmpi_watch *alarm, u32 events)
{
	struct mmsghdr messages[ALARMS_PER_READ] = {};

	recvmmsg(alarm->fd, messages, ALARMS_PER_READ, MSG_DONTWAIT, NULL);
}

void kmpi_peer_wake(struct kmpi_context *context, int peer)
{
	u32 slot = context->routes[peer].slot;
	struct kmpi_mailbox *mailbox = mailbox_of(context->shm, slot);

	if (unlikely(kmpi_peek(&mailbox->sleep) >= KMPI_SLEEP_LIGHT))
		kmpi_shm_sound_alarm(context->shm, mailbox, slot);
}

void kmpi_shm_set_sleep(struct kmpi_shm *shm, enum kmpi_sleep level)
{
	if (level || kmpi_peek(&shm->mailbox->sleep))
		__atomic_exchange_n(&shm->mailbox->sleep, level, __ATOMIC_SEQ_CST);
}

bool kmpi_shm_is_asleep(const struct kmpi_shm *shm)
{
	return kmpi_peek(&shm->mailbox->sleep);
}

void kmpi_shm_set_waiting(struct kmpi_shm *shm, bool is_waiting)
{
	kmpi_poke(&shm->mailbox->is_waiting, is_waiting);
}

bool kmpi_peer_is_polling(const struct kmpi_context *context, int peer)
{
	const struct kmpi_mailbox *mailbox = mailbox_of(context->shm, context->routes[peer].slot);

	return !context->is_crowded && kmpi_peek(&mailbox->is_waiting) &&
	       !kmpi_peek(&mailbox->sleep);
}

void kmpi_shm_ring_doorbell(struct kmpi_shm_link *link)
{
	u32 slot = link->shm->slot;

	__atomic_fetch_or(&link->mailbox->doorbell[slot / 64], 1ULL << slot % 64, __ATOMIC_SEQ_CST);
	__atomic_fetch_or(&link->mailbox->rung, 1ULL << slot / 64, __ATOMIC_SEQ_CST);
}

void kmpi_shm_heat(struct kmpi_shm_link *link)
{
	link->was_active = true;
	if (!kmpi_peek(&link->in->is_polled))
		kmpi_poke(&link->in->is_polled, 1);
	if (link->is_hot)
		return;
	link->is_hot = true;
	link->shm->hot[link->shm->hot_count++] = link;
}

static void chill(struct kmpi_shm *shm, u32 index)
{
	shm->hot[index]->is_hot = false;
	shm->hot[index] = shm->hot[--shm->hot_count];
}

static void close_link(struct kmpi_link *engine_link, int error)
{
	struct kmpi_shm_link *link = engine_link->transport;
	struct kmpi_shm *shm = link->shm;

	kmpi_shm_pulls_abandon(link);
	kmpi_shm_pool_release(link);
	for (u32 i = 0; link->is_hot; i++)
		if (shm->hot[i] == link)
			chill(shm, i);
	if (link->lifeline.fd >= 0) {
		kmpi_watch_remove(&shm->context->loop, &link->lifeline);
		close(link->lifeline.fd);
	}
	shm->links[link->slot] = NULL;
	free(link);
}

static const struct kmpi_link_ops shm_ops = {
	.transmit = kmpi_shm_transmit,
	.close = close_link,
	.is_lossless = true,
	.inject = kmpi_shm_inject,
	.pull = kmpi_shm_pull,
};

/* What it wrote before it ended still counts. */
static void peer_ended(struct kmpi_watch *lifeline, u32 events)
{
	struct kmpi_shm_link *link = container_of(lifeline, struct kmpi_shm_link, lifeline);
	const struct kmpi_cell *cell;

	while ((cell = kmpi_shm_next_cell(link)) && !link->link->error)
		kmpi_shm_read(link, cell);
	kmpi_link_fail(link->link, -ECONNRESET);
}

/* The socket also tells the peer's pid, as this rank's pid namespace sees it. */
static int watch_peer(struct kmpi_shm_link *link)
{
	struct sockaddr_un address;
	socklen_t length =
		kmpi_node_address(link->shm->context->node, "life", link->slot, &address);
	struct ucred peer = {};
	socklen_t size = sizeof(peer);

	link->lifeline.ready = peer_ended;
	link->lifeline.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (link->lifeline.fd < 0 ||
	    connect(link->lifeline.fd, (struct sockaddr *)&address, length) ||
	    getsockopt(link->lifeline.fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return -errno;
	link->pid = peer.pid;
	return kmpi_watch_add(&link->shm->context->loop, &link->lifeline, EPOLLRDHUP);
}

static void start_link(struct kmpi_shm_link *link)
{
	int error = link->slot == link->shm->slot ? 0 : watch_peer(link);

	/* Taking turns on a processor, the two ends cannot overlap their copies. */
	link->link->pull_limit = KMPI_SHM_PULL_LIMIT / (link->shm->context->is_crowded ? 2 : 1);
	kmpi_shm_note_turns(link, true);
	link->shm->links[link->slot] = link;
	kmpi_route_linked(link->shm->context, link->link->peer->rank);
	kmpi_shm_heat(link);
	if (error == -ECONNREFUSED)
		peer_ended(&link->lifeline, 0);
	else if (error)
		kmpi_link_fail(link->link, error);
}

int kmpi_shm_connect(struct kmpi_shm *shm, u32 slot)
{
	struct kmpi_link_config config = { .peer = shm->context->node->header->ranks[slot] };
	struct kmpi_shm_link *link;
	int error;

	if (shm->links[slot])
		return 0;
	link = calloc(1, sizeof(*link));
	if (!link)
		return -ENOMEM;
	link->shm = shm;
	link->slot = slot;
	link->in = channel_of(shm, slot, shm->slot);
	link->out = channel_of(shm, shm->slot, slot);
	link->has_baton = shm->slot < slot;
	link->own_end = shm->slot < slot ? 1 : 2;
	link->peer_end = 3 - link->own_end;
	link->baton = shm->slot < slot ? &link->out->baton : &link->in->baton;
	link->mailbox = mailbox_of(shm, slot);
	link->pool = pool_of(shm, slot);
	link->lifeline.fd = -1;
	kmpi_list_init(&link->holding);
	kmpi_list_init(&link->pulls_waiting);
	error = kmpi_link_add(&shm->context->engine, &config, &shm_ops, link, &link->link);
	if (error) {
		free(link);
		return error == -EHOSTUNREACH ? 0 : error;
	}
	start_link(link);
	return 0;
}

static void answer_slot(struct kmpi_shm *shm, u32 slot)
{
	if (kmpi_shm_connect(shm, slot))
		kmpi_route_fail(shm->context, shm->context->node->header->ranks[slot],
				"no memory was left here for its link");
	else if (shm->links[slot])
		kmpi_shm_heat(shm->links[slot]);
}

static void answer_doorbell(struct kmpi_shm *shm)
{
	u64 words = __atomic_exchange_n(&shm->mailbox->rung, 0, __ATOMIC_SEQ_CST);

	for (; words; words &= words - 1) {
		u32 word = __builtin_ctzll(words);
		u64 bits = __atomic_exchange_n(&shm->mailbox->doorbell[word], 0, __ATOMIC_SEQ_CST);

		for (; bits; bits &= bits - 1)
			answer_slot(shm, 64 * word + __builtin_ctzll(bits));
	}
}

static int tend(struct kmpi_shm_link *link)
{
	int count = kmpi_shm_pull_step(link);

	link->was_active = true;
	if (link->is_blocked && kmpi_peek(&link->out->consumed) != link->consumed) {
		kmpi_link_wake(link->link);
		count++;
	}
	return count;
}

int kmpi_shm_poll(struct kmpi_shm *shm)
{
	int count = 0;

	if (unlikely(kmpi_peek(&shm->mailbox->rung)))
		answer_doorbell(shm);
	for (u32 i = 0; i < shm->hot_count; i++) {
		struct kmpi_shm_link *link = shm->hot[i];
		const struct kmpi_cell *cell = kmpi_shm_next_cell(link);

		if (cell)
			count += kmpi_shm_read(link, cell);
		if (unlikely(link->is_blocked || link->pulls_open || link->helps_open))
			count += tend(link);
	}
	return count;
}

void kmpi_shm_sweep(struct kmpi_shm *shm)
{
	u64 now;

	if (shm->hot_count <= ALWAYS_HOT)
		return;
	now = kmpi_clock_ns();
	if (now - shm->swept_ns < SWEEP_NS)
		return;
	shm->swept_ns = now;
	for (u32 i = shm->hot_count; i--;) {
		struct kmpi_shm_link *link = shm->hot[i];

		if (link->was_active || kmpi_shm_next_cell(link))
			kmpi_shm_heat(link);
		else if (!__atomic_exchange_n(&link->in->is_polled, 0, __ATOMIC_SEQ_CST))
			chill(shm, i);
		link->was_active = false;
	}
}

static int open_socket(struct kmpi_shm *shm, int type, const char *role)
{
	struct sockaddr_un address;
	socklen_t length = kmpi_node_address(shm->context->node, role, shm->slot, &address);
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), error;

	if (fd < 0)
		return -errno;
	if (!bind(fd, (struct sockaddr *)&address, length) &&
	    (type == SOCK_DGRAM || !listen(fd, KMPI_MAX_LOCAL_RANKS)))
		return fd;
	error = -errno;
	close(fd);
	return error;
}

static void drop_inherited_lifeline(void)
{
	if (!inherited_lifeline)
		return;
	close(*inherited_lifeline);
	*inherited_lifeline = -1;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, drop_inherited_lifeline);
}

int kmpi_shm_create(struct kmpi_context *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct kmpi_shm *shm = calloc(1, sizeof(*shm));

	if (!shm)
		return -ENOMEM;
	context->shm = shm;
	shm->context = context;
	shm->slot = context->node->slot;
	shm->lifeline = open_socket(shm, SOCK_STREAM, "life");
	shm->alarm = (struct kmpi_watch){ open_socket(shm, SOCK_DGRAM, "alarm"), silence_alarm };
	if (shm->lifeline < 0 || shm->alarm.fd < 0)
		return min(shm->lifeline, shm->alarm.fd);
	inherited_lifeline = &shm->lifeline;
	pthread_once(&once, watch_forks);
	/* Under Yama, this lets the launcher's other children copy to and from this rank. */
	if (context->job.size > 1)
		prctl(PR_SET_PTRACER, getppid());
	return kmpi_watch_add(&context->loop, &shm->alarm, EPOLLIN);
}

/* Every rank makes a segment, which costs nothing untouched, and the first one counts. */
static int agree_on_memory(struct kmpi_shm *shm, u64 *key)
{
	u64 *agreed = &shm->context->node->header->links;
	uint64_t own;
	int error;

	*key = kmpi_acquire(agreed);
	if (*key)
		return 0;
	error = kmpi_segment_create(shm->context, shm->memory_bytes, &own);
	if (error)
		return error;
	kmpi_word_swap(agreed, 0, own);
	*key = kmpi_acquire(agreed);
	return 0;
}

int kmpi_shm_map(struct kmpi_shm *shm)
{
	size_t count = shm->context->node->header->count;
	u64 key;
	int error;

	shm->count = count;
	shm->memory_bytes = mailboxes_bytes(shm) + count * POOL_BYTES +
			    count * count * sizeof(struct kmpi_channel);
	error = agree_on_memory(shm, &key);
	if (error)
		return error;
	shm->memory = kmpi_segment_attach(shm->context, key, shm->memory_bytes);
	shm->links = calloc(count, sizeof(struct kmpi_shm_link *));
	shm->hot = calloc(count, sizeof(struct kmpi_shm_link *));
	if (!shm->memory || !shm->links || !shm->hot)
		return -ENOMEM;
	/* A core dump would otherwise fill in every hole. */
	madvise(shm->memory, shm->memory_bytes, MADV_DONTDUMP);
	shm->mailbox = mailbox_of(shm, shm->slot);
	shm->pool = pool_of(shm, shm->slot);
	kmpi_shm_pool_init(shm);
	return 0;
}

void kmpi_shm_destroy(struct kmpi_shm *shm)
{
	inherited_lifeline = NULL;
	if (shm->alarm.fd >= 0) {
		kmpi_watch_remove(&shm->context->loop, &shm->alarm);
		close(shm->alarm.fd);
	}
	if (shm->lifeline >= 0)
		close(shm->lifeline);
	if (shm->memory)
		kmpi_segment_detach(shm->memory, shm->memory_bytes);
	free(shm->links);
	free(shm->hot);
	free(shm);
}
