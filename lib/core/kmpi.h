/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * kmpi.h: tagged messages between the ranks of a job.
 *
 * Calls return zero or a negative errno, and any thread may make any call at any time. An
 * operation advances whether or not the application calls again. These errors are common:
 *
 *   -EINVAL        a rank or argument is out of range
 *   -EMSGSIZE      the message was longer than the buffer, which holds its start
 *   -ECANCELED     kmpi_cancel() won
 *   -EFAULT        the buffer is not mapped
 *   -EHOSTUNREACH  the peer failed or left; kmpi_peer_failure() has the cause
 *   -ERANGE        a one-sided operation fell outside its window
 */
#ifndef KMPI_H
#define KMPI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define KMPI_VERSION "0.1.0"

#define KMPI_ANY_SOURCE (-1)
#define KMPI_ANY_TAG UINT64_MAX
/* KMPI_ANY_TAG never matches a tag with this bit, so a library can share a communicator. */
#define KMPI_TAG_PRIVATE (UINT64_C(1) << 63)

struct kmpi_context;
struct kmpi_comm;
struct kmpi_layout;

/*
 * `size` counts the bytes that travel. Without a layout they lie at `base`. With one, they are
 * gathered from consecutive elements that start there. The layout must outlive the operation.
 */
struct kmpi_data {
	void *base;
	uint64_t size;
	const struct kmpi_layout *layout;
};

struct kmpi_status {
	uint64_t tag;
	uint64_t size; /* bytes received; for a probe, the bytes of the message */
	int32_t source; /* the sender's rank in the communicator */
	int32_t error;
};

/* The job */

/* Joins the job. A process has one context; further calls count references to it. */
int kmpi_init(struct kmpi_context **context);
/* The last call waits for every living rank, drains what is in flight, and leaves the job. */
int kmpi_finalize(struct kmpi_context *context);
/* Ends the whole job with this exit status. `context` may be NULL. */
__attribute__((noreturn)) void kmpi_abort(struct kmpi_context *context, int status);

/* "module" or "embedded": the engine that serves peers over the network. */
const char *kmpi_engine_name(const struct kmpi_context *context);
/* The index of this rank's program on the launcher's command line. */
int kmpi_program_index(const struct kmpi_context *context);
/* Whether this node runs more ranks than it has processors for. Its ranks all agree. */
bool kmpi_is_crowded(const struct kmpi_context *context);

/* Peers are named by their rank in the job. */

/* Whether the peer shares memory with this rank. */
bool kmpi_peer_is_local(const struct kmpi_context *context, int peer);
/* A rank that names the peer's node: equal for peers that share memory. May ask the launcher. */
int kmpi_peer_node(struct kmpi_context *context, int peer);
/* NULL for a peer in good health, or else a sentence with its rank, its host and the cause. */
const char *kmpi_peer_failure(struct kmpi_context *context, int peer);
/* How many peers have failed so far: a cheap test before asking about each. */
unsigned int kmpi_failure_count(const struct kmpi_context *context);
/* Makes sure that this peer's failure is noticed, even if no message involves it. */
int kmpi_peer_watch(struct kmpi_context *context, int peer);
/* Waits until the peer has taken all that was sent to it, then closes its links for good. */
int kmpi_peer_disconnect(struct kmpi_context *context, int peer);

/*
 * Communicators
 *
 * Each rank chooses the id under which it receives, so creating a communicator needs no
 * agreement, only one exchange of ids. Messages that come before it exists wait for it.
 */

/* Ids below this one are never handed out: layers may agree on them in advance. 0 is the job's. */
#define KMPI_FIRST_FREE_ID 16

struct kmpi_member {
	int32_t peer;
	uint32_t id; /* the id that this peer receives under */
};

struct kmpi_comm *kmpi_world(struct kmpi_context *context);
uint32_t kmpi_comm_new_id(struct kmpi_context *context);
/*
 * `members` are the ranks that can be sent to and received from; they are copied. `rank` is the
 * source that they see. This rank need not be among them, which makes an intercommunicator.
 */
int kmpi_comm_create(struct kmpi_context *context, uint32_t id, int rank,
		     const struct kmpi_member *members, int size, struct kmpi_comm **comm);
/* Drops the messages that nobody received. Operations that have started still finish. */
void kmpi_comm_destroy(struct kmpi_comm *comm);
struct kmpi_context *kmpi_comm_context(const struct kmpi_comm *comm);
int kmpi_comm_rank(const struct kmpi_comm *comm);
int kmpi_comm_size(const struct kmpi_comm *comm);
int kmpi_comm_peer(const struct kmpi_comm *comm, int rank);

/* Requests */

struct kmpi_request;
/* Runs inside the library, on any thread. It may start and free requests, but must not wait. */
typedef void kmpi_callback(struct kmpi_request *request, void *argument);

/* The public head of a request. Requests come only from the library, and never move. */
struct kmpi_request {
	uint32_t done; /* read with kmpi_request_is_done() */
	uint32_t id; /* small and never 0; kmpi_request_find() leads back */
	struct kmpi_status status; /* valid once done */
	void *user[4]; /* the owner's own; zero at first */
};

static inline bool kmpi_request_is_done(const struct kmpi_request *request)
{
	return __atomic_load_n(&request->done, __ATOMIC_ACQUIRE);
}

/* The request with this id, or NULL if there is none or it was freed. */
struct kmpi_request *kmpi_request_find(struct kmpi_context *context, uint32_t id);
/* Every request is freed once. One that is not done goes on, callback included, and then goes. */
void kmpi_request_free(struct kmpi_context *context, struct kmpi_request *request);
/* Frees `count` requests, skipping NULL. */
void kmpi_request_free_all(struct kmpi_context *context, struct kmpi_request *const *requests,
			   size_t count);
/* Calls `callback` once, from a later progress step, even if the request is done already. */
void kmpi_request_notify(struct kmpi_context *context, struct kmpi_request *request,
			 kmpi_callback *callback, void *argument);
/* Asks for -ECANCELED. The request still has to be waited for, and may succeed instead. */
void kmpi_cancel(struct kmpi_context *context, struct kmpi_request *request);

/* A request for an operation of the caller's own, who fills its status and completes it. */
int kmpi_request_create(struct kmpi_context *context, struct kmpi_request **request);
void kmpi_request_complete(struct kmpi_context *context, struct kmpi_request *request);
/* Makes a created request that is done pending again. */
void kmpi_request_restart(struct kmpi_context *context, struct kmpi_request *request);

/* Messages */

/* The send completes only once a receive has matched it. */
#define KMPI_SYNC 1U
/* For kmpi_send(): where the send would need a request, it returns -EAGAIN and sends nothing. */
#define KMPI_AT_ONCE 2U

int kmpi_send(struct kmpi_comm *comm, int rank, uint64_t tag, const struct kmpi_data *data,
	      unsigned int flags);
int kmpi_isend(struct kmpi_comm *comm, int rank, uint64_t tag, const struct kmpi_data *data,
	       unsigned int flags, struct kmpi_request **request);
/* `status` may be NULL. Returns the status's error. */
int kmpi_recv(struct kmpi_comm *comm, int source, uint64_t tag, const struct kmpi_data *data,
	      struct kmpi_status *status);
int kmpi_irecv(struct kmpi_comm *comm, int source, uint64_t tag, const struct kmpi_data *data,
	       struct kmpi_request **request);

/* The probe returns -EAGAIN instead of waiting. */
#define KMPI_NOWAIT 2U

/* Describes the message that a receive would get. With `message`, also sets it aside. */
int kmpi_probe(struct kmpi_comm *comm, int source, uint64_t tag, unsigned int flags,
	       struct kmpi_status *status, uint64_t *message);
/* Receives a message that kmpi_probe() set aside. */
int kmpi_irecv_message(struct kmpi_context *context, uint64_t message, const struct kmpi_data *data,
		       struct kmpi_request **request);

/* Waiting: spins, then sleeps. Waits leave the request to be freed. */

/* One step of progress, for callers that poll. It yields an idle processor that others need. */
void kmpi_progress(struct kmpi_context *context);
/* Returns the status's error. */
int kmpi_wait(struct kmpi_context *context, struct kmpi_request *request);
/* Skips NULL entries. Returns the first error. */
int kmpi_wait_all(struct kmpi_context *context, struct kmpi_request *const *requests, size_t count);
/*
 * Makes progress until `holds`, which runs inside the library, returns true. It is asked again
 * after a request completes, a peer fails, or kmpi_peer_wake() names this rank.
 */
void kmpi_wait_until(struct kmpi_context *context, bool (*holds)(void *argument), void *argument);
/* The same, where only `peer` can end the wait, so that kmpictl names it. -1 names none. */
void kmpi_wait_for_peer(struct kmpi_context *context, int peer, bool (*holds)(void *argument),
			void *argument);

/* Waiting in an event loop of the application's own */

/* A nonblocking eventfd, which the caller polls and reads but never closes; or a negative errno. */
int kmpi_event_fd(struct kmpi_context *context);
/* Makes kmpi_event_fd() readable once the request is done. Replaces the request's callback. */
void kmpi_request_signal(struct kmpi_context *context, struct kmpi_request *request);
/*
 * The descriptor and `cmd_op` of an IORING_OP_URING_CMD that starts at once what is queued for the
 * module, which otherwise waits for the next call or a short timer. -ENODEV without the module.
 */
int kmpi_doorbell_get(const struct kmpi_context *context, int *fd, uint32_t *command);

/* Building on kmpi */

/*
 * Brackets code that shares data with callbacks, tasks or other threads. Brackets nest, and cost
 * no atomic operation while one thread alone uses the library. A wait inside lets others in.
 */
void kmpi_enter(struct kmpi_context *context);
void kmpi_leave(struct kmpi_context *context);

/* The task runs only within a call of the application, never on the library's own thread. */
#define KMPI_TASK_APPLICATION 1U

/*
 * A task runs inside the library at each progress step until it returns true, after which the
 * library does not touch it. It must not wait. A sleeping rank runs it after the same events that
 * end a kmpi_wait_until(); one that has more to do at once calls kmpi_task_yield().
 */
struct kmpi_task {
	bool (*run)(struct kmpi_task *task);
	unsigned int flags;
	struct kmpi_task *next; /* the library's */
};

void kmpi_task_start(struct kmpi_context *context, struct kmpi_task *task);
/* Starts the task when the next peer fails. A context has room for one such task. */
void kmpi_task_on_failure(struct kmpi_context *context, struct kmpi_task *task);
void kmpi_task_yield(struct kmpi_context *context);

/* Packs or unpacks `size` bytes of `data`, starting `offset` bytes into its packed form. */
void kmpi_data_pack(const struct kmpi_data *data, uint64_t offset, void *to, uint64_t size);
void kmpi_data_unpack(const struct kmpi_data *data, uint64_t offset, const void *from,
		      uint64_t size);
/* Copies the first `size` packed bytes. The buffers must not overlap. */
void kmpi_data_copy(const struct kmpi_data *to, const struct kmpi_data *from, uint64_t size);
/* The length and address of the contiguous bytes from `offset`, which is less than the size. */
uint64_t kmpi_data_run(const struct kmpi_data *data, uint64_t offset, uintptr_t *address);
/* Checks a layout of `bytes` that came from elsewhere. */
bool kmpi_layout_is_valid(const struct kmpi_layout *layout, uint64_t bytes);

/* Memory shared within a node */

/* Makes zeroed memory, which takes room only as it is touched. Local peers attach it by `key`. */
int kmpi_segment_create(struct kmpi_context *context, size_t size, uint64_t *key);
/* Returns NULL on failure. */
void *kmpi_segment_attach(struct kmpi_context *context, uint64_t key, size_t size);
void kmpi_segment_detach(void *memory, size_t size);
/* One rank gives the memory back, once nobody uses it. */
void kmpi_segment_destroy(struct kmpi_context *context, uint64_t key, size_t size);
/* Call after a store that a local peer may be waiting for. One load, unless the peer sleeps. */
void kmpi_peer_wake(struct kmpi_context *context, int peer);
/* A hint that a local peer spins in a wait, and so would answer sooner than a system call returns. */
bool kmpi_peer_is_polling(const struct kmpi_context *context, int peer);
/* Copy to or from a local peer's own memory. -EPERM where the system forbids that. */
int kmpi_peer_read(struct kmpi_context *context, int peer, void *to, uint64_t from, size_t size);
int kmpi_peer_write(struct kmpi_context *context, int peer, uint64_t to, const void *from,
		    size_t size);

/*
 * One-sided operations
 *
 * A window is reached by its key, a random number, so only ranks that were told it can reach it.
 * The target's engine serves operations in the order that one origin started them, except that
 * a get may read its bytes later. The target's application takes no part.
 */

enum kmpi_atomic_op {
	KMPI_ATOMIC_LOAD,
	KMPI_ATOMIC_SWAP,
	KMPI_ATOMIC_COMPARE_SWAP,
	KMPI_ATOMIC_ADD,
	KMPI_ATOMIC_AND,
	KMPI_ATOMIC_OR,
	KMPI_ATOMIC_XOR,
	KMPI_ATOMIC_MIN,
	KMPI_ATOMIC_MAX,
	KMPI_ATOMIC_UNSIGNED_MIN,
	KMPI_ATOMIC_UNSIGNED_MAX,
};

struct kmpi_target {
	int peer;
	uint64_t key;
	uint64_t offset;
};

int kmpi_window_expose(struct kmpi_context *context, void *base, uint64_t size, uint64_t *key);
/* Returns once no peer can touch the memory. */
int kmpi_window_conceal(struct kmpi_context *context, uint64_t key);
/* Completes when `data` may be reused. */
int kmpi_put(struct kmpi_context *context, const struct kmpi_target *target,
	     const struct kmpi_data *data, struct kmpi_request **request);
int kmpi_get(struct kmpi_context *context, const struct kmpi_target *target,
	     const struct kmpi_data *data, struct kmpi_request **request);
/*
 * Acts on an aligned integer of `width` 4 or 8 bytes, atomically also against the target's own
 * processors. The old value comes back in the status's `tag`.
 */
int kmpi_atomic(struct kmpi_context *context, const struct kmpi_target *target,
		enum kmpi_atomic_op op, unsigned int width, uint64_t operand, uint64_t compare,
		struct kmpi_request **request);
/* Completes once earlier puts to the peer have landed, with the error of any that was refused. */
int kmpi_flush(struct kmpi_context *context, int peer, struct kmpi_request **request);

/* Tunables and counters, numbered from 0. These calls return -ENOENT past the last. */

struct kmpi_variable {
	const char *name;
	const char *meaning;
	uint64_t value;
};

/* With a NULL context, a tunable has its default and a counter is 0. */
int kmpi_tunable_get(struct kmpi_context *context, unsigned int index, struct kmpi_variable *out);
int kmpi_counter_get(struct kmpi_context *context, unsigned int index, struct kmpi_variable *out);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
