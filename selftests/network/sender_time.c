// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The processor time, of all its threads, that rank 0 spends on each gigabyte that it sends to
 * rank 1. Plain MPI, so that any library can build it.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define WINDOW_BYTES (16 << 20)
#define WINDOWS 128
#define MAX_MESSAGES 16

static char buffer[WINDOW_BYTES];
static int rank;

static double processor_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void move_window(int messages)
{
	MPI_Request requests[MAX_MESSAGES];
	MPI_Status statuses[MAX_MESSAGES];
	int bytes = WINDOW_BYTES / messages;

	for (int i = 0; i < messages; i++) {
		char *start = buffer + i * bytes;

		if (rank)
			MPI_Irecv(start, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
		else
			MPI_Isend(start, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
	}
	MPI_Waitall(messages, requests, statuses);
}

static void measure(int messages)
{
	double gigabytes = (double)WINDOWS * WINDOW_BYTES / 1e9, start_s, start_ms;

	move_window(messages);
	MPI_Barrier(MPI_COMM_WORLD);
	start_s = MPI_Wtime();
	start_ms = processor_ms();
	for (int i = 0; i < WINDOWS; i++)
		move_window(messages);
	if (!rank)
		printf("%2d MiB messages: %.0f ms of processor time per GB, at %.1f GB/s\n",
		       WINDOW_BYTES / messages >> 20, (processor_ms() - start_ms) / gigabytes,
		       gigabytes / (MPI_Wtime() - start_s));
}

int main(void)
{
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	memset(buffer, 1, sizeof(buffer));
	for (int messages = MAX_MESSAGES; messages; messages /= 4)
		measure(messages);
	return MPI_Finalize();
}
