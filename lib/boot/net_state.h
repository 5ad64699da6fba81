/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the files behind net.h share.
 *
 * listener.c answers calls and dialer.c makes them. remote.c records each peer's links, redial.c
 * decides when to call and when to give up, and link_kind.c turns finished calls into links.
 */
#ifndef KMPI_BOOT_NET_STATE_H
#define KMPI_BOOT_NET_STATE_H

#include "lib/boot/call.h"
#include "lib/boot/interfaces.h"
#include "lib/boot/path.h"
#include "lib/boot/rdma.h"
#include "lib/core/context.h"

#define KMPI_CARD_KEY "card"
#define KMPI_UNKNOWN_HOST "an unknown host"

struct kmpi_listener;
struct kmpi_remote;

struct kmpi_net {
	struct kmpi_context *context;
	struct kmpi_card card;
	struct kmpi_interfaces interfaces;
	u32 rdma_addresses; /* a bit for each of the card's that has a device */
	struct kmpi_listener *listener;
	struct kmpi_tcp *tcp;
	struct kmpi_remote **remotes; /* by rank; NULL until first needed */
};

enum kmpi_link_kind_id {
	KMPI_KIND_LEAD,
	KMPI_KIND_BULK,
	KMPI_KIND_RDMA_LEAD,
	KMPI_KIND_RDMA_BULK,
	KMPI_KIND_COUNT,
};

/* The place that a link fills. A peer needs one link in each place. */
struct kmpi_place {
	u8 kind;
	bool is_inbound; /* of a one-way kind, and dialed by the peer */
	u16 rail;
};

/* A path, and how calls on it have gone. */
struct kmpi_line {
	struct kmpi_remote *remote;
	struct kmpi_path path;
	struct kmpi_outgoing *outgoing; /* the call in progress, or NULL */
	u64 dialed_ns, next_call_ns, backoff_ns;
	int error; /* of the last call that ended */
	bool is_proven; /* the peer has answered here */
	struct kmpi_rdma_attempts rdma;
};

struct kmpi_held_link {
	u32 id;
	struct kmpi_place place;
	u8 interface; /* this end's */
	bool is_connecting; /* an RDMA link, until KMPI_EVENT_LINK_UP */
	u64 opened_ns;
	struct kmpi_list list;
};

struct kmpi_remote {
	struct kmpi_net *net;
	int rank;
	int node;
	int card_error;
	u8 transports; /* that both ends allow */
	char host[KMPI_HOST_MAX];
	struct kmpi_card_head head; /* the last that was refused */

	bool is_kept; /* connected, from now on */
	bool is_gone;
	bool wants_bulk;
	u32 next_link, newest_link; /* of this end's choosing, and of the peer's */
	struct kmpi_list links;

	struct kmpi_timer timer;
	u64 reviewed_ns;
	u64 silent_ns; /* for how long it has had neither a link nor a sign of life */
	int line_count;
	struct kmpi_line lines[];
};

/* A kind of link. A new transport is one more row of kmpi_link_kinds, which are called for in order. */
struct kmpi_link_kind {
	unsigned int transport;
	bool is_per_rail;
	bool is_bulk;
	bool is_one_way; /* each end dials its own, and sends on that */
	/* NULL, or whether this end should make such a link over this line, given a free place. */
	bool (*is_wanted)(const struct kmpi_line *line);
	/*
	 * NULL, or fills this end's terms, such as a token and addresses, before they are sent.
	 * `asked` is NULL at the dialer, and the dialer's terms at the answerer.
	 */
	int (*offer)(struct kmpi_call *call, const struct kmpi_link_config *config, const u8 *asked,
		     u8 terms[KMPI_TERMS_BYTES]);
	/*
	 * Makes the link; the other end's terms are in call->heard. After success, an event of the
	 * engine's must tell of the link's end. The call's socket is closed unless this takes it.
	 */
	int (*open)(struct kmpi_call *call, struct kmpi_link_config *config);
};

extern const struct kmpi_link_kind kmpi_link_kinds[KMPI_KIND_COUNT];

/* listener.c. Puts the addresses that it listens on in the card; a failure fills `cause`. */

int kmpi_listener_create(struct kmpi_net *net, const struct kmpi_ports *ports,
			 char cause[KMPI_CAUSE_MAX]);
void kmpi_listener_destroy(struct kmpi_listener *listener);

/* dialer.c */

/* Starts a call, in place of one that has not connected yet. */
void kmpi_line_dial(struct kmpi_line *line);
void kmpi_line_hang_up(struct kmpi_line *line);
/* Whether the peer's kernel has taken the line's call, which even a stopped rank's does. */
bool kmpi_line_is_connected(struct kmpi_line *line);
/* Whether a recent request for this place still waits for its verdict. */
bool kmpi_line_has_requested(const struct kmpi_line *line, struct kmpi_place place);

/* remote.c */

/* Without `card`, asks the launcher for it. Returns NULL when memory is short. */
struct kmpi_remote *kmpi_remote_get(struct kmpi_net *net, int rank, const struct kmpi_card *card);
/* Ends its calls and forgets its links, for good. */
void kmpi_remote_retire(struct kmpi_remote *remote);
bool kmpi_remote_has_link(const struct kmpi_remote *remote);
void kmpi_remote_event(struct kmpi_remote *remote, const struct kmpi_event *event);

struct kmpi_place kmpi_place_of(u8 kind, u8 local_interface, u8 remote_interface);
/* Finds a place that a call on this line should ask for. */
bool kmpi_line_find_place(const struct kmpi_line *line, struct kmpi_place *place);
enum kmpi_verdict kmpi_remote_judge(struct kmpi_remote *remote, struct kmpi_place place,
				    const struct kmpi_proposal *request);
/* Both ends, around the request and the verdict. `proposal` is what this end says. */
int kmpi_remote_offer(struct kmpi_remote *remote, struct kmpi_call *call, const u8 *asked,
		      struct kmpi_proposal *proposal);
int kmpi_remote_open(struct kmpi_remote *remote, struct kmpi_call *call, struct kmpi_place place,
		     u32 id, u8 interface);

/* redial.c */

/* Something has changed: dials what is missing, or gives the peer up. */
void kmpi_remote_review(struct kmpi_remote *remote);
/* A link has died, so what earlier calls found is out of date. */
void kmpi_remote_hurry(struct kmpi_remote *remote, u64 link_age_ns);
void kmpi_remote_explain_card(const struct kmpi_remote *remote, char *text, size_t size);

static inline bool kmpi_place_equals(struct kmpi_place a, struct kmpi_place b)
{
	return a.kind == b.kind && a.is_inbound == b.is_inbound && a.rail == b.rail;
}

#define kmpi_for_each_line(line, remote)                         \
	for (typeof(&(remote)->lines[0]) line = (remote)->lines; \
	     line < (remote)->lines + (remote)->line_count; line++)

#endif
