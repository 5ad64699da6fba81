// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Solves the heat equation on a square plate whose edges are held at zero.
 *
 *	kmpirun -n 4 halo [POINTS_PER_SIDE [STEPS]]
 *
 * Each rank owns a band of rows. While it swaps the band's edges with its neighbours, it updates
 * the rows that do not need them. The plate starts as a sine wave, which each step scales by a
 * known factor, so every point of the result is checked against a formula.
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define DIFFUSION 0.2 /* per step; stable up to 0.25 */
#define TOLERANCE 1e-9
#define MAX_ARGUMENT 1000000

/* Rows 1 to `rows` are this rank's. They are framed by the neighbours' rows or the cold edge. */
struct band {
	int points; /* per side of the plate */
	int first; /* how many of the plate's rows lie above */
	int rows;
	int above, below; /* ranks */
	double *now, *next;
};

static double *row_of(const struct band *band, double *grid, int row)
{
	return grid + (size_t)row * (band->points + 2);
}

static double start_value(const struct band *band, int row, int column)
{
	double angle = M_PI / (band->points + 1);

	return sin(angle * (band->first + row)) * sin(angle * column);
}

static void band_init(struct band *band, int points, int rank, int ranks)
{
	size_t cells;

	band->points = points;
	band->first = (long long)points * rank / ranks;
	band->rows = (long long)points * (rank + 1) / ranks - band->first;
	band->above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
	band->below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;

	cells = (size_t)(band->rows + 2) * (points + 2);
	band->now = calloc(cells, sizeof(double));
	band->next = calloc(cells, sizeof(double));
	if (!band->now || !band->next) {
		perror("halo");
		exit(EXIT_FAILURE);
	}
	for (int row = 1; row <= band->rows; row++)
		for (int column = 1; column <= points; column++)
			row_of(band, band->now, row)[column] = start_value(band, row, column);
}

static void update_row(struct band *band, int row)
{
	const double *up = row_of(band, band->now, row - 1);
	const double *here = row_of(band, band->now, row);
	const double *down = row_of(band, band->now, row + 1);
	double *next = row_of(band, band->next, row);

	for (int i = 1; i <= band->points; i++) {
		double around = up[i] + down[i] + here[i - 1] + here[i + 1];

		next[i] = here[i] + DIFFUSION * (around - 4 * here[i]);
	}
}

static void start_swap(struct band *band, int neighbour, int edge, int halo, MPI_Request *pair)
{
	MPI_Irecv(row_of(band, band->now, halo) + 1, band->points, MPI_DOUBLE, neighbour, 0,
		  MPI_COMM_WORLD, &pair[0]);
	MPI_Isend(row_of(band, band->now, edge) + 1, band->points, MPI_DOUBLE, neighbour, 0,
		  MPI_COMM_WORLD, &pair[1]);
}

static void step(struct band *band)
{
	double *previous = band->now;
	MPI_Request requests[4];

	start_swap(band, band->above, 1, 0, &requests[0]);
	start_swap(band, band->below, band->rows, band->rows + 1, &requests[2]);
	for (int row = 2; row < band->rows; row++)
		update_row(band, row);
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	update_row(band, 1);
	update_row(band, band->rows);

	band->now = band->next;
	band->next = previous;
}

/* A sum, unlike a maximum, does not lose a NaN. */
static double distance_from_exact(const struct band *band, int steps)
{
	double factor = pow(1 - 4 * DIFFUSION * (1 - cos(M_PI / (band->points + 1))), steps);
	double squares = 0;

	for (int row = 1; row <= band->rows; row++) {
		const double *values = row_of(band, band->now, row);

		for (int column = 1; column <= band->points; column++)
			squares += pow(values[column] - factor * start_value(band, row, column), 2);
	}
	MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return sqrt(squares) / band->points;
}

static int solve(int points, int steps, int rank, int ranks)
{
	double seconds, error;
	struct band band;

	band_init(&band, points, rank, ranks);
	MPI_Barrier(MPI_COMM_WORLD);
	seconds = MPI_Wtime();
	for (int i = 0; i < steps; i++)
		step(&band);
	seconds = MPI_Wtime() - seconds;
	error = distance_from_exact(&band, steps);
	free(band.now);
	free(band.next);

	if (rank == 0)
		printf("halo: %d x %d points, %d steps, %d ranks, %.3f s, error %.1e: %s\n", points,
		       points, steps, ranks, seconds, error,
		       error < TOLERANCE ? "correct" : "WRONG");
	return error < TOLERANCE ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Returns 0 for anything but a positive number. */
static int parse_count(const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	return *end || value < 1 || value > MAX_ARGUMENT ? 0 : value;
}

int main(int argc, char **argv)
{
	int rank, ranks, points, steps, status = EXIT_FAILURE;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	points = argc > 1 ? parse_count(argv[1]) : 256;
	steps = argc > 2 ? parse_count(argv[2]) : 200;

	if (argc <= 3 && points >= ranks && steps)
		status = solve(points, steps, rank, ranks);
	else if (rank == 0)
		fprintf(stderr,
			"usage: halo [POINTS_PER_SIDE [STEPS]], with a row for each rank\n");
	MPI_Finalize();
	return status;
}
