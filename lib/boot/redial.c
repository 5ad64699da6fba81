// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Decides when to call a peer, and when to give it up.
 *
 * A peer without a link is gone when it refuses calls, or after peer_timeout without a sign of
 * life. A call that its kernel has taken is such a sign, however long the answer takes.
 */
#include <stdio.h>

#include "lib/boot/net_state.h"

#define FIRST_BACKOFF_NS (50 * NSEC_PER_MSEC)
#define MAX_BACKOFF_NS NSEC_PER_SEC
/* For an extra rail that has never worked, and probably never will. */
#define MAX_HOPELESS_BACKOFF_NS (16 * NSEC_PER_SEC)
/* The best line's lead over the others in the first race. */
#define HEAD_START_NS (100 * NSEC_PER_MSEC)
/* A firewall refuses too, so the other lines get time for several tries. */
#define REFUSAL_GRACE_NS (600 * NSEC_PER_MSEC)
#define UNREACHABLE_REVIEW_NS (100 * NSEC_PER_MSEC)

static bool is_refusal(int error)
{
	return error == -ECONNREFUSED || error == -EBADMSG || error == -ESHUTDOWN ||
	       error == -EPROTONOSUPPORT || error == -EILSEQ;
}

/* The refusal that can be believed. An address that never answered may be another machine's. */
static const struct kmpi_line *find_refusal(const struct kmpi_remote *remote)
{
	const struct kmpi_line *proven = NULL, *direct = NULL;
	bool has_proven = false, is_unanimous = true;

	kmpi_for_each_line(line, remote) {
		has_proven |= line->is_proven;
		if (!is_refusal(line->error))
			is_unanimous = false;
		else if (line->is_proven)
			proven = line;
		else if (line->path.is_direct)
			direct = line;
	}
	if (is_unanimous)
		return proven ?: remote->lines;
	if (remote->silent_ns < REFUSAL_GRACE_NS)
		return NULL;
	return has_proven ? proven : direct;
}

void kmpi_remote_explain_card(const struct kmpi_remote *remote, char *text, size_t size)
{
	if (remote->card_error == -EPROTONOSUPPORT || remote->card_error == -EILSEQ)
		kmpi_card_explain(&remote->head, text, size);
	else
		snprintf(text, size, "the launcher did not give its addresses (%s)",
			 strerror(-remote->card_error));
}

static void explain_refusal(const struct kmpi_line *line, char cause[KMPI_CAUSE_MAX])
{
	char address[KMPI_ADDRESS_TEXT_MAX];

	if (line->error == -EPROTONOSUPPORT || line->error == -EILSEQ)
		kmpi_card_explain(&line->remote->head, cause, KMPI_CAUSE_MAX);
	else if (line->error == -ESHUTDOWN)
		snprintf(cause, KMPI_CAUSE_MAX, "it has given this rank up, or is leaving");
	else
		snprintf(cause, KMPI_CAUSE_MAX, "it has exited%s (%s port %d %s)",
			 line->is_proven ? "" : ", or a firewall is in the way",
			 kmpi_address_format(&line->path.remote, address),
			 ntohs(line->path.remote.port),
			 line->error == -EBADMSG ? "belongs to another program" :
						   "refuses connections");
}

static void explain_timeout(const struct kmpi_remote *remote, char cause[KMPI_CAUSE_MAX])
{
	const struct kmpi_line *line = remote->lines;
	char address[KMPI_ADDRESS_TEXT_MAX];

	snprintf(cause, KMPI_CAUSE_MAX, "no %slink for %llu s, the peer_timeout (%s port %d: %s)",
		 remote->transports & KMPI_TRANSPORT_TCP ? "" : "RDMA ",
		 (unsigned long long)remote->net->context->settings.tunables.peer_timeout,
		 kmpi_address_format(&line->path.remote, address), ntohs(line->path.remote.port),
		 strerror(line->error ? -line->error : ETIMEDOUT));
}

static bool shares_transport(const struct kmpi_remote *remote)
{
	for (int id = 0; id < KMPI_KIND_COUNT; id++)
		if (remote->transports & kmpi_link_kinds[id].transport)
			return true;
	return false;
}

/* Fills `cause` if the peer, which cannot be reached now, never will be. */
static bool is_lost(const struct kmpi_remote *remote, char cause[KMPI_CAUSE_MAX])
{
	u64 timeout_ns = remote->net->context->settings.tunables.peer_timeout * NSEC_PER_SEC;
	const struct kmpi_line *refusal = find_refusal(remote);

	if (remote->card_error)
		kmpi_remote_explain_card(remote, cause, KMPI_CAUSE_MAX);
	else if (!shares_transport(remote))
		snprintf(cause, KMPI_CAUSE_MAX, "KMPI_TRANSPORTS allows no link that reaches it");
	else if (!remote->line_count)
		snprintf(cause, KMPI_CAUSE_MAX,
			 "none of its addresses can be reached from here; check KMPI_INTERFACES");
	else if (refusal)
		explain_refusal(refusal, cause);
	else if (remote->silent_ns >= timeout_ns)
		explain_timeout(remote, cause);
	else
		return false;
	return true;
}

/* Time for which this rank was itself stopped is not held against the peer. */
static void count_silence(struct kmpi_remote *remote, u64 now_ns)
{
	u64 elapsed_ns = remote->reviewed_ns ? now_ns - remote->reviewed_ns : 0;

	remote->silent_ns += min(elapsed_ns, 2 * UNREACHABLE_REVIEW_NS);
	remote->reviewed_ns = now_ns;
	kmpi_for_each_line(line, remote) {
		if (!kmpi_line_is_connected(line))
			continue;
		line->error = 0;
		/* A call that is taken and dropped at once, again and again, is no sign of life. */
		if (now_ns - line->dialed_ns >= UNREACHABLE_REVIEW_NS)
			remote->silent_ns = 0;
	}
}

static void dial(struct kmpi_line *line, bool is_reachable, u64 now_ns)
{
	u64 limit_ns = is_reachable && !line->is_proven ? MAX_HOPELESS_BACKOFF_NS : MAX_BACKOFF_NS;

	line->backoff_ns = min(max(line->backoff_ns * 2, FIRST_BACKOFF_NS), limit_ns);
	line->next_call_ns = now_ns + line->backoff_ns;
	line->dialed_ns = now_ns;
	kmpi_line_dial(line);
}

/* Most peers are reached at the first try, and then one socket is all that it costs. */
static bool must_yield(const struct kmpi_line *line, bool is_reachable, u64 now_ns)
{
	const struct kmpi_line *best = line->remote->lines;

	return !is_reachable && line != best && !best->is_proven && !best->error &&
	       !line->remote->newest_link && now_ns - best->dialed_ns < HEAD_START_NS;
}

/* Returns when the line next needs attention, or U64_MAX. */
static u64 review_line(struct kmpi_line *line, bool is_reachable, u64 now_ns)
{
	struct kmpi_place place;

	if (kmpi_line_is_connected(line))
		return now_ns + (is_reachable ? MAX_BACKOFF_NS : UNREACHABLE_REVIEW_NS);
	if (!kmpi_line_find_place(line, &place) || must_yield(line, is_reachable, now_ns)) {
		kmpi_line_hang_up(line);
		return line->rdma.next_ns > now_ns ? line->rdma.next_ns : U64_MAX;
	}
	if (now_ns >= line->next_call_ns)
		dial(line, is_reachable, now_ns);
	return line->next_call_ns;
}

/* A link that died young does not restart the back-off, or a bad rail would be called in a loop. */
void kmpi_remote_hurry(struct kmpi_remote *remote, u64 link_age_ns)
{
	u64 soon_ns = kmpi_clock_ns() + (link_age_ns < FIRST_BACKOFF_NS ? FIRST_BACKOFF_NS : 0);

	kmpi_for_each_line(line, remote) {
		line->backoff_ns = 0;
		line->next_call_ns = soon_ns;
		if (is_refusal(line->error))
			line->error = -ETIMEDOUT;
	}
}

void kmpi_remote_review(struct kmpi_remote *remote)
{
	struct kmpi_context *context = remote->net->context;
	bool is_reachable = kmpi_remote_has_link(remote);
	u64 now_ns = kmpi_clock_ns(), next_ns = U64_MAX;
	char cause[KMPI_CAUSE_MAX];

	if (remote->is_gone || !remote->is_kept)
		return;
	if (is_reachable) {
		remote->silent_ns = 0;
		remote->reviewed_ns = 0;
	} else {
		count_silence(remote, now_ns);
		next_ns = now_ns + UNREACHABLE_REVIEW_NS;
	}
	if (!is_reachable && is_lost(remote, cause)) {
		kmpi_remote_retire(remote);
		kmpi_route_fail(context, remote->rank, cause);
		return;
	}
	kmpi_for_each_line(line, remote) {
		u64 due_ns = review_line(line, is_reachable, now_ns);

		next_ns = min(next_ns, due_ns);
	}
	if (next_ns == U64_MAX)
		kmpi_timer_stop(&remote->timer);
	else
		kmpi_timer_start(&context->loop, &remote->timer, next_ns - now_ns);
}
