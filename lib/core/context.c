// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Joining the job in stages, and leaving it by undoing them in reverse. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/boot/net.h"
#include "lib/core/inspect.h"
#include "lib/core/node.h"
#include "lib/core/owner.h"
#include "lib/core/route.h"
#include "lib/core/worker.h"
#include "lib/link/shm.h"

#define TICK_NS (100 * NSEC_PER_MSEC)
#define RATIONED_SPIN_NS (30 * NSEC_PER_USEC)
#define WHY_BYTES 512

alignas(64) static struct kmpi_context the_context;
static unsigned int references;
static pthread_mutex_t references_lock = PTHREAD_MUTEX_INITIALIZER;
/* The sentence for a stage's failure, if its errno does not say enough. */
static char why[WHY_BYTES];

static int start_launcher(struct kmpi_context *context)
{
	return kmpi_launcher_init(&context->job);
}

static void stop_launcher(struct kmpi_context *context)
{
	kmpi_launcher_exit();
}

static int read_settings(struct kmpi_context *context)
{
	return kmpi_settings_read(&context->settings, why, sizeof(why));
}

static int start_loop(struct kmpi_context *context)
{
	return kmpi_loop_init(&context->loop);
}

static void stop_loop(struct kmpi_context *context)
{
	kmpi_loop_exit(&context->loop);
}

static int start_owner(struct kmpi_context *context)
{
	return kmpi_owner_init(&context->owner);
}

static void stop_owner(struct kmpi_context *context)
{
	kmpi_owner_exit(&context->owner);
}

static int start_waiting(struct kmpi_context *context)
{
	return kmpi_waiting_init(&context->waiting);
}

static void stop_waiting(struct kmpi_context *context)
{
	kmpi_waiting_exit(&context->waiting);
}

static int share_secret(struct kmpi_context *context)
{
	char text[KMPI_LAUNCHER_VALUE_MAX];
	int error = sodium_init() < 0 ? -EIO : 0;

	if (!error && context->job.rank == 0) {
		randombytes_buf(context->secret, sizeof(context->secret));
		sodium_bin2hex(text, sizeof(text), context->secret, sizeof(context->secret));
		error = kmpi_launcher_put("secret", text);
	}
	if (!error)
		error = kmpi_launcher_barrier();
	if (error || context->job.rank == 0)
		return error;
	error = kmpi_launcher_get(0, "secret", text);
	if (!error && sodium_hex2bin(context->secret, sizeof(context->secret), text, strlen(text),
				     NULL, NULL, NULL))
		return -EPROTO;
	return error;
}

static void *answer_door(void *argument)
{
	struct kmpi_context *context = argument;
	struct kmpi_nap nap = { .timeout_ns = NSEC_PER_SEC };

	while (!kmpi_acquire(&context->is_leaving)) {
		kmpi_nap(context, &nap, context->waiting.bell, true);
		kmpi_loop_poll(&context->loop);
	}
	return NULL;
}

/* The first rank of each node hands out the node's memory while it waits at the barrier. */
static int barrier_at_door(struct kmpi_context *context)
{
	pthread_t porter;
	int error;

	if (context->node->door.fd < 0 || context->job.size == 1)
		return kmpi_launcher_barrier();
	error = -pthread_create(&porter, NULL, answer_door, context);
	if (error)
		return error;
	error = kmpi_launcher_barrier();
	kmpi_release(&context->is_leaving, true);
	eventfd_write(context->waiting.bell, 1);
	pthread_join(porter, NULL);
	context->is_leaving = false;
	return error;
}

static void leave_node(struct kmpi_context *context)
{
	if (context->shm)
		kmpi_shm_destroy(context->shm);
	if (context->node)
		kmpi_node_leave(context->node);
}

static int join_node(struct kmpi_context *context)
{
	int error = kmpi_node_join(context);

	if (!error)
		error = kmpi_shm_create(context);
	if (!error)
		error = barrier_at_door(context);
	if (!error) {
		kmpi_node_close_door(context->node);
		error = kmpi_shm_map(context->shm);
	}
	if (error)
		leave_node(context);
	return error;
}

static bool has_remote_peers(const struct kmpi_context *context)
{
	const struct kmpi_node_header *header = context->node->header;

	return (header->shuns_shm ? 1 : (int)header->count) < context->job.size;
}

static int find_local_peers(struct kmpi_context *context)
{
	const struct kmpi_node_header *header = context->node->header;

	context->node_name = header->shuns_shm ? context->job.rank : header->ranks[0];
	for (u32 slot = 0; slot < header->count; slot++) {
		struct kmpi_route *route = &context->routes[header->ranks[slot]];

		route->is_local = !header->shuns_shm || slot == context->node->slot;
		route->slot = slot;
	}
	if (!has_remote_peers(context) || context->settings.transports != KMPI_TRANSPORT_SHM)
		return 0;
	snprintf(why, sizeof(why), "KMPI_TRANSPORTS allows only shm, but the job spans nodes");
	return -ENETUNREACH;
}

static int open_module(struct kmpi_context *context)
{
	enum kmpi_engine_choice choice = context->settings.engine;
	char cause[WHY_BYTES / 2] = "";
	int error;

	if (choice == KMPI_ENGINE_EMBEDDED ||
	    (choice == KMPI_ENGINE_AUTO && !has_remote_peers(context)))
		return 0;
	error = kmpi_ring_open(context, &context->ring, cause, sizeof(cause));
	if (!error)
		return 0;
	context->ring = NULL;
	if (choice == KMPI_ENGINE_AUTO)
		return 0;
	snprintf(why, sizeof(why), "KMPI_ENGINE=module, but %s", cause);
	return error;
}

static void close_module(struct kmpi_context *context)
{
	if (context->ring)
		kmpi_ring_close(context->ring);
	context->ring = NULL;
}

static int choose_patience(struct kmpi_context *context)
{
	struct kmpi_waiting *waiting = &context->waiting;
	bool is_rationed;

	context->is_crowded =
		context->node->header->count > kmpi_node_processors(context->node, &is_rationed);
	waiting->spin_ns = context->settings.tunables.poll_us * NSEC_PER_USEC;
	/* Yielding to nobody would still use up the quota. */
	if (context->is_crowded && is_rationed)
		waiting->spin_ns = min(waiting->spin_ns, RATIONED_SPIN_NS);
	return 0;
}

static void tick(struct kmpi_timer *timer)
{
	struct kmpi_context *context = container_of(timer, struct kmpi_context, tick);
	bool is_needed = context->net && !context->ring;

	kmpi_engine_tick(&context->engine);
	kmpi_timer_start(&context->loop, timer, is_needed ? TICK_NS : 10 * TICK_NS);
}

static int start_engine(struct kmpi_context *context)
{
	u64 secret[2];

	randombytes_buf(secret, sizeof(secret));
	context->tick.expired = tick;
	kmpi_timer_start(&context->loop, &context->tick, TICK_NS);
	return kmpi_engine_init(&context->engine, context->job.size, &context->settings.tunables,
				secret);
}

/* Links go before the net that made them. */
static void stop_engines(struct kmpi_context *context)
{
	context->is_leaving = true;
	kmpi_timer_stop(&context->tick);
	kmpi_engine_exit(&context->engine);
	if (context->net)
		kmpi_net_destroy(context->net);
	context->net = NULL;
}

static int start_net(struct kmpi_context *context)
{
	int error;

	if (!has_remote_peers(context))
		return 0;
	error = kmpi_net_create(context, &context->net);
	if (error) {
		context->net = NULL;
		return error;
	}
	error = kmpi_launcher_barrier();
	return error ? error : kmpi_net_check(context->net);
}

static int create_world(struct kmpi_context *context)
{
	struct kmpi_member *members = calloc(context->job.size, sizeof(*members));
	int error;

	if (!members)
		return -ENOMEM;
	for (int rank = 0; rank < context->job.size; rank++)
		members[rank].peer = rank;
	context->next_comm_id = KMPI_FIRST_FREE_ID;
	error = kmpi_comm_create(context, 0, context->job.rank, members, context->job.size,
				 &context->world);
	free(members);
	return error;
}

static void destroy_world(struct kmpi_context *context)
{
	kmpi_comm_destroy(context->world);
}

static int introduce(struct kmpi_context *context)
{
	char network[WHY_BYTES] = "";

	if (!context->settings.verbose)
		return 0;
	if (context->net)
		kmpi_net_describe(context->net, network, sizeof(network));
	kmpi_say("rank %d of %d: %s engine; shared memory with %u other ranks%s%s",
		 context->job.rank, context->job.size, kmpi_engine_name(context),
		 context->node->header->shuns_shm ? 0 : context->node->header->count - 1,
		 context->net ? "; " : "", network);
	return 0;
}

/* A stage with no task has printed its own complaint. */
static const struct stage {
	const char *task;
	int (*start)(struct kmpi_context *context);
	void (*stop)(struct kmpi_context *context);
} stages[] = {
	{ NULL, start_launcher, stop_launcher },
	{ "read the settings", read_settings, NULL },
	{ "create a descriptor", start_loop, stop_loop },
	{ "create a descriptor", start_waiting, stop_waiting },
	{ "set up threads", start_owner, stop_owner },
	{ "allocate routes", kmpi_routes_init, kmpi_routes_exit },
	{ "meet the other ranks", share_secret, NULL },
	{ "share memory within the node", join_node, leave_node },
	{ "reach the other ranks", find_local_peers, NULL },
	{ "allocate requests", kmpi_requests_init, kmpi_requests_exit },
	{ "open the module", open_module, close_module },
	{ "count processors", choose_patience, NULL },
	{ "start the engine", start_engine, stop_engines },
	{ NULL, start_net, NULL },
	{ "create the job's communicator", create_world, destroy_world },
	{ "listen for kmpictl", kmpi_inspect_init, kmpi_inspect_exit },
	{ NULL, introduce, NULL },
	{ "start the worker thread", kmpi_worker_start, kmpi_worker_stop },
};

static void stop_stages(struct kmpi_context *context, size_t count, size_t keep)
{
	while (count-- > keep)
		if (stages[count].stop)
			stages[count].stop(context);
}

/* Usually every rank has the same complaint. The launcher ends the others once rank 0 has made it. */
static void complain(const struct kmpi_context *context, const struct stage *stage, int error)
{
	if (!stage->task)
		return;
	if (*why && context->job.rank)
		sleep(2); /* NOLINT(clang-analyzer-unix.BlockInCriticalSection): nothing has started */
	if (*why)
		kmpi_say("%s", why);
	else
		kmpi_say("rank %d cannot %s: %s", context->job.rank, stage->task, strerror(-error));
}

static int start(struct kmpi_context *context)
{
	memset(context, 0, sizeof(*context));
	why[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		int error = stages[i].start(context);

		if (error) {
			complain(context, &stages[i], error);
			/* The launcher is not told goodbye, so that it counts this as a failure. */
			stop_stages(context, i, 1);
			return error;
		}
	}
	return 0;
}

int kmpi_init(struct kmpi_context **context)
{
	int error = 0;

	pthread_mutex_lock(&references_lock);
	if (!references)
		error = start(&the_context);
	if (!error) {
		references++;
		*context = &the_context;
	}
	pthread_mutex_unlock(&references_lock);
	return error;
}

/* After the barrier no rank starts anything, so sends that are still unmatched never will be. */
static int stop(struct kmpi_context *context)
{
	int error;

	kmpi_hold(context);
	context->is_leaving = true;
	kmpi_drop(context);
	kmpi_worker_hand_over(context);
	error = kmpi_launcher_barrier();
	kmpi_hold(context);
	kmpi_routes_close(context);
	kmpi_drop(context);
	stop_stages(context, ARRAY_SIZE(stages), 0);
	return error;
}

int kmpi_finalize(struct kmpi_context *context)
{
	int error = 0;

	pthread_mutex_lock(&references_lock);
	if (context != &the_context || !references)
		error = -EINVAL;
	else if (!--references)
		error = stop(context);
	pthread_mutex_unlock(&references_lock);
	return error;
}

void kmpi_abort(struct kmpi_context *context, int status)
{
	kmpi_launcher_abort(status);
}

const char *kmpi_engine_name(const struct kmpi_context *context)
{
	return context->ring ? "module" : "embedded";
}

int kmpi_program_index(const struct kmpi_context *context)
{
	return context->job.program_index;
}

bool kmpi_is_crowded(const struct kmpi_context *context)
{
	return context->is_crowded;
}
