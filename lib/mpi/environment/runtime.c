// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Joining and leaving the job: MPI_Init, MPI_Finalize, MPI_Abort, and the hold of sessions. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/mpi/frame/frame.h"
#include "lib/mpi/pt2pt/bsend.h"
#include "lib/mpi/request/orphans.h"

enum world_state {
	WORLD_UNBORN,
	WORLD_RUNNING,
	WORLD_FINALIZED
};

struct kmpi_context *kmpi_mpi_context;

static struct kmpi_mpi_hook *hooks[KMPI_MPI_STAGES];
static enum world_state world_state;
static int thread_level = MPI_THREAD_MULTIPLE;
static pthread_t main_thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Under the lock. */
static unsigned int holders;
static bool has_left;
static pid_t leaves_at_exit; /* not a child that it forks */

void kmpi_mpi_hook_add(enum kmpi_mpi_stage stage, struct kmpi_mpi_hook *hook)
{
	hook->next = hooks[stage];
	hooks[stage] = hook;
}

static int start_stage(enum kmpi_mpi_stage stage)
{
	int error = MPI_SUCCESS;

	for (const struct kmpi_mpi_hook *hook = hooks[stage]; hook && !error; hook = hook->next)
		error = hook->start ? hook->start() : MPI_SUCCESS;
	return error;
}

/* Runs every hook, and returns the first error, which may be the `earlier` one. */
static int stop_stage(enum kmpi_mpi_stage stage, int earlier)
{
	for (const struct kmpi_mpi_hook *hook = hooks[stage]; hook; hook = hook->next) {
		int error = hook->stop ? hook->stop() : MPI_SUCCESS;

		earlier = earlier ?: error;
	}
	return earlier;
}

static int join_job(void)
{
	int error;

	if (has_left)
		return kmpi_mpi_error(MPI_ERR_OTHER, "this process left its job in MPI_Finalize");
	error = kmpi_init(&kmpi_mpi_context);
	if (error) {
		kmpi_mpi_context = NULL;
		return kmpi_mpi_error(MPI_ERR_OTHER, "cannot join the job: %s", strerror(-error));
	}
	return start_stage(KMPI_MPI_STAGE_BASE) ?: start_stage(KMPI_MPI_STAGE_SERVICES);
}

static int leave_job(void)
{
	int error = stop_stage(KMPI_MPI_STAGE_BASE, stop_stage(KMPI_MPI_STAGE_SERVICES, 0));
	int result = kmpi_finalize(kmpi_mpi_context);

	kmpi_mpi_context = NULL;
	has_left = true;
	if (!error && result)
		return kmpi_mpi_error(MPI_ERR_OTHER, "cannot leave the job: %s", strerror(-result));
	return error;
}

/* A process that exits in mid-session has failed, and must not wait for its peers. */
static void leave_at_exit(void)
{
	if (leaves_at_exit == getpid() && !holders && kmpi_mpi_context)
		leave_job();
}

static int hold(bool by_session)
{
	int error;

	pthread_mutex_lock(&lock);
	error = kmpi_mpi_context ? MPI_SUCCESS : join_job();
	holders += !error;
	if (!error && by_session && !leaves_at_exit && !atexit(leave_at_exit))
		leaves_at_exit = getpid();
	pthread_mutex_unlock(&lock);
	return error;
}

static int let_go(bool by_session)
{
	bool stays, ends_orphans;
	int error;

	pthread_mutex_lock(&lock);
	stays = --holders || leaves_at_exit;
	ends_orphans = stays && (!by_session || !holders);
	error = stays ? MPI_SUCCESS : leave_job();
	pthread_mutex_unlock(&lock);
	/* Leaving the job would have drained them. */
	if (ends_orphans)
		kmpi_mpi_orphans_wait(&kmpi_mpi_sessionless_orphans);
	return error;
}

int kmpi_mpi_runtime_get(void)
{
	return hold(true);
}

void kmpi_mpi_runtime_put(void)
{
	let_go(true);
}

static enum world_state read_world_state(void)
{
	return __atomic_load_n(&world_state, __ATOMIC_ACQUIRE);
}

bool kmpi_mpi_is_finalized(void)
{
	return read_world_state() == WORLD_FINALIZED;
}

static bool is_thread_level(int level)
{
	return level == MPI_THREAD_SINGLE || level == MPI_THREAD_FUNNELED ||
	       level == MPI_THREAD_SERIALIZED || level == MPI_THREAD_MULTIPLE;
}

/* Every level costs the same, so a program gets the one that it asks for. */
int kmpi_call_init_thread(int *argc, char ***argv, int required, int *provided)
{
	int error;

	if (read_world_state() != WORLD_UNBORN)
		return kmpi_mpi_error(MPI_ERR_OTHER, "MPI can be initialised only once");
	if (!is_thread_level(required))
		return kmpi_mpi_error(MPI_ERR_ARG, "required is %d, which is no thread level",
				      required);
	thread_level = required;
	main_thread = pthread_self();
	error = hold(false)				  ?:
			start_stage(KMPI_MPI_STAGE_WORLD) ?:
							    start_stage(KMPI_MPI_STAGE_USER);
	if (error)
		return error;
	*provided = required;
	__atomic_store_n(&world_state, WORLD_RUNNING, __ATOMIC_RELEASE);
	return MPI_SUCCESS;
}

int kmpi_call_init(int *argc, char ***argv)
{
	int provided;

	return kmpi_call_init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int kmpi_call_finalize(void)
{
	int error;

	if (read_world_state() != WORLD_RUNNING)
		return kmpi_mpi_error(MPI_ERR_OTHER, "called without MPI_Init, or twice");
	error = stop_stage(KMPI_MPI_STAGE_USER, MPI_SUCCESS);
	/* The user's handlers are about to go with their communicators. */
	if (error)
		kmpi_mpi_raise(NULL, error, "MPI_Finalize");
	kmpi_mpi_bsend_release(&kmpi_mpi_process_bsend);
	error = stop_stage(KMPI_MPI_STAGE_WORLD, MPI_SUCCESS);
	error = let_go(false) ?: error;
	__atomic_store_n(&world_state, WORLD_FINALIZED, __ATOMIC_RELEASE);
	return error;
}

int kmpi_call_initialized(int *flag)
{
	*flag = read_world_state() != WORLD_UNBORN;
	return MPI_SUCCESS;
}

int kmpi_call_finalized(int *flag)
{
	*flag = kmpi_mpi_is_finalized();
	return MPI_SUCCESS;
}

int kmpi_call_query_thread(int *provided)
{
	*provided = thread_level;
	return MPI_SUCCESS;
}

int kmpi_call_is_thread_main(int *flag)
{
	*flag = !!pthread_equal(main_thread, pthread_self());
	return MPI_SUCCESS;
}

void kmpi_mpi_abort(int status, const char *message)
{
	fflush(stdout);
	if (kmpi_mpi_context)
		fprintf(stderr, "kmpi: rank %d: %s\n", kmpi_comm_rank(kmpi_world(kmpi_mpi_context)),
			message);
	else
		fprintf(stderr, "kmpi: %s\n", message);
	/* An exit status has eight bits, and a failure must not read as success. */
	kmpi_abort(kmpi_mpi_context, status & 0xff ?: !!status);
}

int kmpi_call_abort(struct kmpi_mpi_comm *comm, int errorcode)
{
	char message[64];

	snprintf(message, sizeof(message), "MPI_Abort was called with code %d", errorcode);
	kmpi_mpi_abort(errorcode, message);
}
