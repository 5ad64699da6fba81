// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Many ranks on one node: a rank's memory follows the peers that it talks to, and not the job.
 *
 * test: ranks=128 on=shm alone timeout=180
 */
#include "selftests/core/support/job.h"

#define MAX_RANKS 256
#define BASE_KIB 4096
#define PEER_KIB 64
#define LARGEST (16 * KIB)

static uint8_t out[LARGEST], in[MAX_RANKS][LARGEST];

/* A page that several ranks map is split between them, so the shares add up to the whole. */
static long resident_kib(void)
{
	FILE *status = fopen("/proc/self/smaps_rollup", "re");
	char line[256];
	long total = 0;

	CHECK(status);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "Pss_Anon:", 9) || !strncmp(line, "Pss_Shmem:", 10))
			total += strtol(strchr(line, ':') + 1, NULL, 10);
	fclose(status);
	return total;
}

static void exchange(int reach, size_t size)
{
	struct kmpi_data data = paint(out, size, rank);
	struct kmpi_request *requests[MAX_RANKS];

	for (int step = 1; step <= reach; step++) {
		struct kmpi_data room = bytes_at(in[step], size);

		CHECK_OK(kmpi_irecv(world, (rank + step) % ranks, size, &room, &requests[step]));
	}
	for (int step = 1; step <= reach; step++)
		CHECK_OK(kmpi_send(world, (rank + ranks - step) % ranks, size, &data, 0));
	for (int step = 1; step <= reach; step++) {
		finish(requests[step]);
		CHECK(is_painted(in[step], size, (rank + step) % ranks));
	}
}

static void check_growth(long before, int peers)
{
	long grown = resident_kib() - before;

	if (rank == 0)
		printf("%ld KiB with %d peers\n", grown, peers);
	CHECK(grown < BASE_KIB + (long)PEER_KIB * peers);
}

int main(void)
{
	long before;

	memset(in, 1, sizeof(in));
	before = resident_kib();
	join();
	CHECK(ranks < MAX_RANKS);
	for (int round = 0; round < 20; round++)
		exchange(1, LARGEST);
	check_growth(before, 2);
	for (size_t size = 4; size <= LARGEST; size *= 8)
		exchange(ranks - 1, size);
	check_growth(before, ranks - 1);
	return kmpi_finalize(context);
}
