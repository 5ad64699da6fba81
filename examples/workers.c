// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Counts the primes below a million, and finishes even if workers are killed.
 *
 *	kmpirun -keep-going -n 4 workers [VICTIM...]
 *
 * Rank 0 hands out ranges, and waits for each worker's answer with a receive of its own. When such
 * a receive fails, the range goes to another worker. Each VICTIM is a rank that kills itself.
 */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define RANGES 100
#define RANGE_LENGTH 10000
#define NO_RANGE (-1)

struct worker {
	int range, answer;
	bool is_dead;
};

struct manager {
	int size;
	struct worker *workers; /* by rank, as are the requests */
	MPI_Request *answers;
	int undone[RANGES], undone_count;
};

static bool is_prime(int number)
{
	for (int divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return number > 1;
}

static void work(bool is_victim)
{
	int range;

	while (!MPI_Recv(&range, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) &&
	       range != NO_RANGE) {
		int primes = 0;

		if (is_victim)
			raise(SIGKILL);
		for (int i = 0; i < RANGE_LENGTH; i++)
			primes += is_prime(range * RANGE_LENGTH + i);
		MPI_Send(&primes, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
	}
}

/* A send to a dead worker may seem to succeed. The receive that follows it never does. */
static void hand_out(struct manager *manager)
{
	for (int rank = 1; rank < manager->size && manager->undone_count; rank++) {
		struct worker *worker = &manager->workers[rank];

		if (worker->is_dead || manager->answers[rank] != MPI_REQUEST_NULL)
			continue;
		worker->range = manager->undone[--manager->undone_count];
		MPI_Send(&worker->range, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
		MPI_Irecv(&worker->answer, 1, MPI_INT, rank, 0, MPI_COMM_WORLD,
			  &manager->answers[rank]);
	}
}

static void take_back(struct manager *manager, struct worker *worker, int error)
{
	char cause[MPI_MAX_ERROR_STRING];
	int length;

	MPI_Error_string(error, cause, &length);
	printf("range %d goes to another worker: %s\n", worker->range, cause);
	worker->is_dead = true;
	manager->undone[manager->undone_count++] = worker->range;
}

static int collect(struct manager *manager)
{
	for (int primes = 0, rank;;) {
		int error;

		hand_out(manager);
		error = MPI_Waitany(manager->size, manager->answers, &rank, MPI_STATUS_IGNORE);
		if (rank == MPI_UNDEFINED)
			return primes;
		if (error)
			take_back(manager, &manager->workers[rank], error);
		else
			primes += manager->workers[rank].answer;
	}
}

static int manage(int size)
{
	struct manager manager = { .size = size,
				   .workers = calloc(size, sizeof(struct worker)),
				   .answers = calloc(size, sizeof(MPI_Request)) };
	const int stop = NO_RANGE;
	int primes;

	if (!manager.workers || !manager.answers)
		exit(EXIT_FAILURE);
	for (int rank = 0; rank < size; rank++)
		manager.answers[rank] = MPI_REQUEST_NULL;
	for (; manager.undone_count < RANGES; manager.undone_count++)
		manager.undone[manager.undone_count] = manager.undone_count;
	primes = collect(&manager);
	for (int rank = 1; rank < size; rank++)
		MPI_Send(&stop, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
	if (manager.undone_count)
		printf("no worker is left, with %d ranges to do\n", manager.undone_count);
	else
		printf("%d primes below %d\n", primes, RANGES * RANGE_LENGTH);
	free(manager.workers);
	free(manager.answers);
	return manager.undone_count ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	int rank, size, status = EXIT_SUCCESS;
	bool is_victim = false;

	MPI_Init(&argc, &argv);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int i = 1; i < argc; i++)
		is_victim |= strtol(argv[i], NULL, 10) == rank;
	if (rank)
		work(is_victim);
	else
		status = manage(size);
	MPI_Finalize();
	return status;
}
