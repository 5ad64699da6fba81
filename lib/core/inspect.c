// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Answers kmpictl from the loop, so a rank that is stuck in a wait answers as well as one that
 * computes. The answer is a file in memory: writing it cannot block, however slow the reader.
 */
#include "lib/core/inspect.h"

#include <sodium.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kmod/engine/describe.h"
#include "lib/boot/net.h"
#include "lib/core/node.h"
#include "lib/core/progress.h"
#include "lib/core/request.h"

#define BACKLOG 1024
#define JOB_ID_DIGITS 8

static struct kmpi_waiter *waiter_of(struct kmpi_list *entry)
{
	return container_of(entry, struct kmpi_waiter, stalled);
}

static bool put(int answer, const struct kmpi_record *records, u32 count)
{
	ssize_t size = (ssize_t)(count * sizeof(*records));

	return write(answer, records, size) == size;
}

static bool put_rank(struct kmpi_context *context, int answer)
{
	struct kmpi_list *stalled = &context->waiting.stalled;
	struct kmpi_record record = { .kind = KMPI_RECORD_RANK, .peer = context->job.rank };

	record.rank.version = KMPI_INSPECT_VERSION;
	record.rank.size = context->job.size;
	record.flags = (context->ring ? KMPI_RECORD_F_MODULE : 0) |
		       (context->is_leaving ? KMPI_RECORD_F_LEAVING : 0);
	if (!kmpi_list_is_empty(stalled)) {
		record.flags |= KMPI_RECORD_F_WAITING;
		record.rank.waiting_ms =
			(kmpi_clock_ns() - waiter_of(stalled->next)->since_ns) / NSEC_PER_MSEC;
	}
	return put(answer, &record, 1);
}

static const struct kmpi_work *awaited_message(const struct kmpi_waiter *waiter)
{
	const struct kmpi_call *call = waiter->request ? kmpi_call_of(waiter->request) : NULL;

	if (!call || call->request.done ||
	    !(call->flags & (KMPI_CALL_ENGINE | KMPI_CALL_MODULE | KMPI_CALL_TWINS)))
		return NULL;
	return call->work.op.code <= KMPI_OP_PROBE ? &call->work : NULL;
}

static bool put_wait(const struct kmpi_waiter *waiter, int answer)
{
	const struct kmpi_work *work = awaited_message(waiter);
	struct kmpi_record record = { .kind = KMPI_RECORD_WAIT_FOR_PEER, .peer = waiter->peer };

	if (work) {
		record.kind = KMPI_RECORD_WAIT;
		record.flags = work->op.code == KMPI_OP_SEND ? KMPI_RECORD_F_SEND : 0;
		record.peer = work->op.peer;
		record.message.envelope = work->op.envelope;
		record.message.size = work->buffer.size;
	}
	return (!work && waiter->peer < 0) || put(answer, &record, 1);
}

static bool put_all(struct kmpi_context *context, int answer)
{
	struct kmpi_record records[KMPI_DESCRIBE_BATCH];
	u32 cursor = 0, count;

	if (!put_rank(context, answer))
		return false;
	kmpi_list_for_each(entry, &context->waiting.stalled) {
		if (!put_wait(waiter_of(entry), answer))
			return false;
	}
	for (int peer = 0; context->net && peer < context->job.size; peer++) {
		count = kmpi_net_list_rails(context->net, peer, records, KMPI_DESCRIBE_BATCH);
		if (count && !put(answer, records, count))
			return false;
	}
	while ((count = kmpi_engine_describe(&context->engine, &cursor, records))) {
		if (!put(answer, records, count))
			return false;
	}
	return true;
}

/* Anyone can see and reach an abstract socket. */
static bool may_look(int caller)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (!peer.uid || peer.uid == geteuid());
}

static void answer_caller(struct kmpi_context *context, int caller)
{
	int answer = memfd_create("kmpi-inspect", MFD_CLOEXEC);

	if (answer < 0)
		return;
	if (put_all(context, answer))
		kmpi_pass_descriptor(caller, &answer, true);
	close(answer);
}

/* Edge-triggered, since a call that cannot be taken for lack of descriptors stays pending. */
static void answer_calls(struct kmpi_watch *watch, u32 events)
{
	struct kmpi_context *context = container_of(watch, struct kmpi_context, inspection);

	for (int i = 0; i <= BACKLOG; i++) {
		int caller = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (caller < 0)
			return;
		if (may_look(caller))
			answer_caller(context, caller);
		close(caller);
	}
}

/* The node's name is a hash of the job's secret, and so the same on every node. */
static int listen_for_calls(struct kmpi_context *context)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = context->inspection.fd, length;
	unsigned long long random;

	randombytes_buf(&random, sizeof(random));
	length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s%u-%.*s-%d-%llx",
			  KMPI_INSPECT_SOCKET, geteuid(), JOB_ID_DIGITS, context->node->name,
			  context->job.rank, random);
	if (bind(fd, (struct sockaddr *)&address,
		 offsetof(struct sockaddr_un, sun_path) + 1 + length) ||
	    listen(fd, BACKLOG))
		return -errno;
	return kmpi_watch_add(&context->loop, &context->inspection, EPOLLIN | EPOLLET);
}

int kmpi_inspect_init(struct kmpi_context *context)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), error;

	if (fd < 0)
		return -errno;
	context->inspection = (struct kmpi_watch){ fd, answer_calls };
	error = listen_for_calls(context);
	if (error)
		close(fd);
	return error;
}

/* A forked child may keep the socket open, and would never answer. */
void kmpi_inspect_exit(struct kmpi_context *context)
{
	kmpi_watch_remove(&context->loop, &context->inspection);
	shutdown(context->inspection.fd, SHUT_RDWR);
	close(context->inspection.fd);
}
