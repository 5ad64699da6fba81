// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Large messages, copied once and by both ends at the same time. The receiver reads steps from
 * the front, and the sender writes them from the back. Each step is claimed, so an end that is
 * busy or asleep simply does fewer.
 */
#include <poll.h>
#include <sys/uio.h>

#include "lib/core/owner.h"
#include "lib/core/route.h"
#include "lib/link/shm_internal.h"

#define STEP_BYTES KMPI_KIB(256)
#define LONE_STEP_BYTES KMPI_MIB(2)
#define MAX_STEPS 0x8000U
#define PAGE_BYTES 4096U

static int copy(const struct kmpi_shm_link *link, u64 own, u64 other, u64 size, bool writes)
{
	struct iovec near = { (void *)(uintptr_t)own, size },
		     far = { (void *)(uintptr_t)other, size };

	if (link->slot == link->shm->slot) {
		memmove(writes ? far.iov_base : near.iov_base,
			writes ? near.iov_base : far.iov_base, size);
		return 0;
	}
	if (!link->pid)
		return -EPERM;
	while (near.iov_len) {
		ssize_t done = writes ? process_vm_writev(link->pid, &near, 1, &far, 1, 0) :
					process_vm_readv(link->pid, &near, 1, &far, 1, 0);

		if (done <= 0)
			return done && errno != ENOSYS ? -errno : -EPERM;
		near = (struct iovec){ (char *)near.iov_base + done, near.iov_len - done };
		far = (struct iovec){ (char *)far.iov_base + done, near.iov_len };
	}
	return 0;
}

static int copy_step(const struct kmpi_shm_link *link, const struct kmpi_help *job, u32 step,
		     bool is_sender)
{
	u64 offset = (u64)step * job->step, size = min((u64)job->step, job->length - offset);

	if (is_sender)
		return copy(link, job->source + offset, job->destination + offset, size, true);
	return copy(link, job->destination + offset, job->source + offset, size, false);
}

static u32 front_of(u64 claims)
{
	return (u16)(claims >> 16);
}

static u32 back_of(u64 claims)
{
	return (u16)claims;
}

/* Returns the step, or -1 when none is left. */
static int claim(struct kmpi_shared_pull *shared, u32 generation, bool is_sender)
{
	for (;;) {
		u64 claims = kmpi_acquire(&shared->claims);

		if (claims >> 32 != generation || front_of(claims) == back_of(claims))
			return -1;
		if (kmpi_word_swap(&shared->claims, claims,
				   is_sender ? claims - 1 : claims + (1U << 16)))
			return (int)(is_sender ? back_of(claims) - 1 : front_of(claims));
	}
}

/* With help, an even number of equal steps, so that two ends of equal speed finish together. */
static u32 step_for(u64 length, bool is_alone)
{
	u64 steps = is_alone ? (length + LONE_STEP_BYTES - 1) / LONE_STEP_BYTES :
			       2 * ((length + 2 * STEP_BYTES - 1) / (2 * STEP_BYTES));

	steps = min(steps, (u64)MAX_STEPS);
	return ((length + steps - 1) / steps + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

/* The sender has a message of ours to copy, or probably no processor. */
static bool is_alone(const struct kmpi_shm_link *link)
{
	const struct kmpi_context *context = link->shm->context;

	return link->link->peer->sends_open ||
	       (context->is_crowded && !context->waiting.has_processor);
}

static void start(struct kmpi_shm_link *link, struct kmpi_work *work, u32 index)
{
	struct kmpi_shared_pull *shared = &link->in->pulls[index];
	struct kmpi_pull *pull = &link->pulls[index];

	pull->work = work;
	pull->error = 0;
	pull->job = (struct kmpi_help){
		.source = work->remote_address,
		.destination = work->buffer.address,
		.length = work->length,
		.step = step_for(work->length, is_alone(link)),
		.generation = ++link->generation,
	};
	pull->steps = (work->length + pull->job.step - 1) / pull->job.step;
	kmpi_poke(&shared->helped, 0);
	kmpi_poke(&shared->has_failed, 0);
	kmpi_release(&shared->claims, (u64)link->generation << 32 | pull->steps);
	link->pulls_open |= 1U << index;
	if (link->slot != link->shm->slot && pull->steps > 1)
		kmpi_shm_ask_for_help(link, index);
}

static void start_waiting(struct kmpi_shm_link *link)
{
	while (link->pulls_open != (1U << KMPI_SHM_PULLS) - 1 &&
	       !kmpi_list_is_empty(&link->pulls_waiting)) {
		struct kmpi_work *work =
			kmpi_list_first(&link->pulls_waiting, struct kmpi_work, queue);

		kmpi_list_remove(&work->queue);
		start(link, work, __builtin_ctz(~link->pulls_open));
	}
}

void kmpi_shm_pull(struct kmpi_link *engine_link, struct kmpi_work *work)
{
	struct kmpi_shm_link *link = engine_link->transport;

	kmpi_list_append(&link->pulls_waiting, &work->queue);
	start_waiting(link);
	kmpi_shm_heat(link);
}

static void finish(struct kmpi_shm_link *link, u32 index, int error)
{
	link->pulls_open &= ~(1U << index);
	kmpi_link_pulled(link->link, link->pulls[index].work, error);
}

/* Even after an error, the buffer is not given back while the sender may be writing to it. */
static bool finish_if_done(struct kmpi_shm_link *link, u32 index)
{
	const struct kmpi_shared_pull *shared = &link->in->pulls[index];
	const struct kmpi_pull *pull = &link->pulls[index];
	u64 claims = kmpi_acquire(&shared->claims);

	if (front_of(claims) != back_of(claims) ||
	    kmpi_acquire(&shared->helped) != pull->steps - back_of(claims))
		return false;
	finish(link, index, pull->error || kmpi_peek(&shared->has_failed) ? -EIO : 0);
	return true;
}

static int finish_done(struct kmpi_shm_link *link)
{
	int count = 0;

	for (u32 open = link->pulls_open; open; open &= open - 1)
		count += finish_if_done(link, __builtin_ctz(open));
	start_waiting(link);
	return count;
}

static bool is_older(const struct kmpi_help *job, const struct kmpi_help *other)
{
	return (s32)(job->generation - other->generation) < 0;
}

static const struct kmpi_help *job_at(const struct kmpi_shm_link *link, u32 index, bool is_sender)
{
	return is_sender ? &link->helps[index] : &link->pulls[index].job;
}

static u32 oldest(const struct kmpi_shm_link *link, u32 open, bool is_sender)
{
	u32 best = __builtin_ctz(open);

	for (; open; open &= open - 1)
		if (is_older(job_at(link, __builtin_ctz(open), is_sender),
			     job_at(link, best, is_sender)))
			best = __builtin_ctz(open);
	return best;
}

static bool pull_one(struct kmpi_shm_link *link)
{
	for (u32 open = link->pulls_open; open;) {
		u32 index = oldest(link, open, false);
		struct kmpi_pull *pull = &link->pulls[index];
		int step = claim(&link->in->pulls[index], pull->job.generation, false);

		open &= ~(1U << index);
		if (step < 0)
			continue;
		if (!pull->error)
			pull->error = copy_step(link, &pull->job, step, false);
		if (pull->error == -EPERM)
			kmpi_poke(&link->in->cannot_pull, 1);
		return true;
	}
	return false;
}

static bool help_one(struct kmpi_shm_link *link)
{
	while (link->helps_open) {
		u32 index = oldest(link, link->helps_open, true);
		struct kmpi_shared_pull *shared = &link->out->pulls[index];
		int step = claim(shared, link->helps[index].generation, true);

		if (step < 0) {
			link->helps_open &= ~(1U << index);
			continue;
		}
		if (copy_step(link, &link->helps[index], step, true)) {
			kmpi_poke(&shared->has_failed, 1);
			link->cannot_help = true;
			link->helps_open = 0;
		}
		__atomic_fetch_add(&shared->helped, 1, __ATOMIC_SEQ_CST);
		kmpi_shm_wake(link, KMPI_SLEEP_DEEP);
		return true;
	}
	return false;
}

int kmpi_shm_pull_step(struct kmpi_shm_link *link)
{
	int count = finish_done(link);

	if (count)
		return count;
	return pull_one(link) ? 1 + finish_done(link) : help_one(link);
}

/* A peer that still lives could be in the middle of a step, but can claim no other. */
static void stop_helper(struct kmpi_shm_link *link, u32 index)
{
	struct kmpi_shared_pull *shared = &link->in->pulls[index];
	u32 claimed = link->pulls[index].steps -
		      back_of(__atomic_exchange_n(&shared->claims, 0, __ATOMIC_SEQ_CST));
	struct pollfd lifeline = { link->lifeline.fd, POLLRDHUP, 0 };

	while (kmpi_acquire(&shared->helped) != claimed && poll(&lifeline, 1, 1) <= 0)
		continue;
}

void kmpi_shm_pulls_abandon(struct kmpi_shm_link *link)
{
	while (link->pulls_open) {
		stop_helper(link, __builtin_ctz(link->pulls_open));
		finish(link, __builtin_ctz(link->pulls_open), -ECONNRESET);
	}
	kmpi_list_for_each(entry, &link->pulls_waiting) {
		kmpi_list_remove(entry);
		kmpi_link_pulled(link->link, container_of(entry, struct kmpi_work, queue),
				 -ECONNRESET);
	}
}

static int copy_with_peer(struct kmpi_context *context, int peer, u64 own, u64 other, u64 size,
			  bool writes)
{
	const struct kmpi_shm_link *link;
	int error;

	if (!kmpi_peer_is_local(context, peer))
		return -EINVAL;
	kmpi_hold(context);
	error = kmpi_route_ready(context, peer);
	link = context->shm->links[context->routes[peer].slot];
	if (!error)
		error = link ? copy(link, own, other, size, writes) : -EHOSTUNREACH;
	kmpi_drop(context);
	return error == -ESRCH ? -EHOSTUNREACH : error;
}

int kmpi_peer_read(struct kmpi_context *context, int peer, void *to, uint64_t from, size_t size)
{
	return copy_with_peer(context, peer, (uintptr_t)to, from, size, false);
}

int kmpi_peer_write(struct kmpi_context *context, int peer, uint64_t to, const void *from,
		    size_t size)
{
	return copy_with_peer(context, peer, (uintptr_t)from, to, size, true);
}
