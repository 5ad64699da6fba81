// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Nonblocking transfers. Long ones go to a thread, which starts with the first of them. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/io/transfer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>

/* Below this, waking the thread costs more than it hides. */
#define BACKGROUND_BYTES (UINT64_C(256) << 10)

struct job {
	struct kmpi_mpi_transfer transfer;
	struct kmpi_mpi_type *type;
	struct kmpi_mpi_type *tile;
	struct kmpi_request *request;
	STAILQ_ENTRY(job) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
/* Under `lock`. A job stays in the queue until it has ended. */
static STAILQ_HEAD(, job) queue = STAILQ_HEAD_INITIALIZER(queue);
static pthread_t thread;
static bool is_running;

static const struct kmpi_mpi_request_ops plain_ops;

static void complete(struct kmpi_request *request, uint64_t bytes, int error)
{
	request->status.size = bytes;
	request->status.error = error;
	kmpi_request_complete(kmpi_mpi_context, request);
}

int kmpi_mpi_transfer_report(struct kmpi_mpi_file *file, uint64_t bytes,
			     struct kmpi_request **request)
{
	int error = kmpi_mpi_request_create(&plain_ops, &file->object, NULL, request);

	if (!error)
		complete(*request, bytes, MPI_SUCCESS);
	return error;
}

static void run_job(struct job *job)
{
	int error = kmpi_mpi_transfer_run(&job->transfer);

	kmpi_mpi_object_put(&job->type->object);
	kmpi_mpi_object_put(&job->tile->object);
	complete(job->request, job->transfer.done, error);
}

static void *serve(void *unused)
{
	pthread_mutex_lock(&lock);
	while (is_running || !STAILQ_EMPTY(&queue)) {
		struct job *job = STAILQ_FIRST(&queue);

		if (!job) {
			pthread_cond_wait(&changed, &lock);
			continue;
		}
		pthread_mutex_unlock(&lock);
		run_job(job);
		pthread_mutex_lock(&lock);
		STAILQ_REMOVE_HEAD(&queue, link);
		free(job);
		pthread_cond_broadcast(&changed);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

/* The application's signals are for its own threads. */
static bool start_thread(void)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&thread, NULL, serve, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !error;
}

static bool hand_over(struct job *job)
{
	bool is_queued;

	pthread_mutex_lock(&lock);
	is_running = is_running || start_thread();
	is_queued = is_running;
	if (is_queued) {
		STAILQ_INSERT_TAIL(&queue, job, link);
		pthread_cond_broadcast(&changed);
	}
	pthread_mutex_unlock(&lock);
	return is_queued;
}

int kmpi_mpi_transfer_start(const struct kmpi_mpi_transfer *transfer, struct kmpi_mpi_type *type,
			    struct kmpi_request **request)
{
	struct kmpi_mpi_file *file = transfer->file;
	struct job *job = malloc(sizeof(*job));
	int error;

	if (!job)
		return kmpi_mpi_errno(-ENOMEM);
	error = kmpi_mpi_request_create(&plain_ops, &file->object, NULL, request);
	if (error) {
		free(job);
		return error;
	}
	*job = (struct job){ *transfer, type, file->view.tile, *request, { NULL } };
	kmpi_mpi_object_get(&job->type->object);
	kmpi_mpi_object_get(&job->tile->object);
	if (transfer->region.size < BACKGROUND_BYTES || file->is_atomic || !hand_over(job)) {
		run_job(job);
		free(job);
	}
	return MPI_SUCCESS;
}

void kmpi_mpi_transfer_drain(void)
{
	pthread_mutex_lock(&lock);
	while (!STAILQ_EMPTY(&queue))
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
}

static int stop_thread(void)
{
	bool was_running;

	pthread_mutex_lock(&lock);
	was_running = is_running;
	is_running = false;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	if (was_running)
		pthread_join(thread, NULL);
	return MPI_SUCCESS;
}

KMPI_MPI_HOOK(background, KMPI_MPI_STAGE_SERVICES, NULL, stop_thread)
