// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An MPI job of two ranks on two nodes, which ends with one of them killed in mid-transfer. With
 * --mixed, rank 1 does without the module.
 *
 * links: selftests/guest/support/ends.c
 */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>

#include "selftests/guest/support/ends.h"

#define BIG (4 << 20)
#define BIG_COUNT 2
#define WORLD MPI_COMM_WORLD

static u8 *expected, *buffer;
static bool has_module;
static int rank;

static void first_send_arrives_while_its_sender_computes(void)
{
	MPI_Request request;
	char *mark, *draft;

	CHECK(asprintf(&mark, "%s/arrived", getenv("VM_SHARED")) > 0);
	CHECK(asprintf(&draft, "%s.draft", mark) > 0);
	if (rank == 0) {
		MPI_Isend(expected, 100000, MPI_BYTE, 1, 0, WORLD, &request);
		AWAIT(!unlink(mark), usleep(20000));
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	} else {
		MPI_Recv(buffer, 100000, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
		CHECK_OK(memcmp(buffer, expected, 100000));
		/* Over 9P, creat() fails if the other node removes the file before it returns. */
		CHECK_OK(close(creat(draft, 0666)));
		CHECK_OK(rename(draft, mark));
	}
	free(draft);
	free(mark);
}

static void pass(int from, int size)
{
	if (rank == from) {
		MPI_Send(expected, size, MPI_BYTE, !rank, 1, WORLD);
		return;
	}
	memset(buffer, 0, size);
	MPI_Recv(buffer, size, MPI_BYTE, !rank, 1, WORLD, MPI_STATUS_IGNORE);
	CHECK_OK(memcmp(buffer, expected, size));
}

static struct kmpi_stats read_counters(void)
{
	return (struct kmpi_stats){
		.messages_matched = read_number(SYSFS "stats/messages_matched"),
		.match_acks = read_number(SYSFS "stats/match_acks"),
		.bytes_spliced = read_number(SYSFS "stats/bytes_spliced"),
	};
}

static void module_matches_acks_and_splices_long_messages(void)
{
	struct kmpi_stats before = read_counters(), after;

	for (int i = 0; i < BIG_COUNT; i++)
		pass(0, BIG);
	after = read_counters();

	if (rank == 0) {
		CHECK(after.bytes_spliced - before.bytes_spliced > 0.98 * BIG_COUNT * BIG);
	} else if (has_module) {
		CHECK_EQ(after.messages_matched - before.messages_matched, BIG_COUNT);
		CHECK_EQ(after.match_acks - before.match_acks, BIG_COUNT);
	} else {
		CHECK_EQ(after.messages_matched, before.messages_matched);
	}
}

static void every_size_goes_both_ways(void)
{
	for (int size = 1; size < BIG / 4; size = 3 * size + 1) {
		pass(0, size);
		pass(1, size);
	}
}

static void survivor_of_a_kill_gets_an_error(void)
{
	MPI_Request request;

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	if (rank == 0) {
		AWAIT(MPI_Send(expected, BIG, MPI_BYTE, 1, 2, WORLD), (void)0);
		return;
	}
	memset(buffer, 0, BIG);
	MPI_Irecv(buffer, BIG, MPI_BYTE, 0, 2, WORLD, &request);
	AWAIT(!memcmp(buffer + BIG / 8, expected + BIG / 8, 8), usleep(1000));
	raise(SIGKILL);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	const char *launched_as = getenv("PMI_RANK");

	CHECK(launched_as);
	has_module = argc == 1 || !strcmp(launched_as, "0");
	setenv("KMPI_ENGINE", has_module ? "module" : "embedded", 1);
	expected = map_bytes(BIG, 1);
	buffer = map_bytes(BIG, 0);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);

	first_send_arrives_while_its_sender_computes();
	module_matches_acks_and_splices_long_messages();
	every_size_goes_both_ways();
	survivor_of_a_kill_gets_an_error();

	puts("survived");
	return 0;
}
