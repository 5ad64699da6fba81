// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A match examines no more entries among a million than among a thousand, whatever the tags.
 * Rank 1 sends and rank 0 counts. The argument stands for the million, where that takes too long.
 *
 * test: on=shm timeout=300
 * test: on=6.12 args=20000
 */
#include "lib/core/kmpi.h"
#include "selftests/check.h"

#define FEW 1000
/* Only this many are matched and counted at a time, so that the table stays full. */
#define SAMPLE 1000
#define SIGNAL_TAG (KMPI_TAG_PRIVATE | 1)

static struct kmpi_context *context;
static struct kmpi_comm *world;
static const struct kmpi_data nothing;

/* Every pattern of tags is in the table at once, and each is counted alone. */
enum pattern {
	CONSECUTIVE,
	HIGH_BITS,
	PRIME_STEPS,
	ALL_EQUAL,
	PATTERN_COUNT
};

static uint64_t tag_of(uint64_t index)
{
	switch (index % PATTERN_COUNT) {
	case CONSECUTIVE:
		return index / PATTERN_COUNT + 1;
	case HIGH_BITS:
		return index << 36;
	case PRIME_STEPS:
		return (1ULL << 62) + index * 65537;
	default:
		return 0;
	}
}

static int source_of(uint64_t index)
{
	return index / PATTERN_COUNT % 2 ? KMPI_ANY_SOURCE : 1;
}

static uint64_t entries_examined(void)
{
	struct kmpi_variable counter;

	for (unsigned int i = 0;; i++) {
		CHECK_OK(kmpi_counter_get(context, i, &counter));
		if (!strcmp(counter.name, "entries_examined"))
			return counter.value;
	}
}

/* Returns once all that the other rank sent before has arrived. */
static void meet(void)
{
	int peer = !kmpi_comm_rank(world);

	CHECK_OK(kmpi_send(world, peer, SIGNAL_TAG, &nothing, 0));
	CHECK_OK(kmpi_recv(world, peer, SIGNAL_TAG, &nothing, NULL));
}

static struct kmpi_request *start(uint64_t index)
{
	struct kmpi_request *request;

	if (kmpi_comm_rank(world))
		CHECK_OK(kmpi_isend(world, 0, tag_of(index), &nothing, 0, &request));
	else
		CHECK_OK(kmpi_irecv(world, source_of(index), tag_of(index), &nothing, &request));
	return request;
}

/* The rank `first` fills its queue, and the other then takes from the young end of it. */
static void measure(uint64_t count, int first, double means[PATTERN_COUNT])
{
	struct kmpi_request **requests = calloc(count, sizeof(struct kmpi_request *));
	bool is_first = kmpi_comm_rank(world) == first;

	CHECK(requests);
	for (uint64_t i = 0; is_first && i < count; i++)
		requests[i] = start(i);
	meet();
	for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
		uint64_t before = entries_examined(), matches = SAMPLE / PATTERN_COUNT;

		meet();
		for (uint64_t i = count - SAMPLE + pattern; !is_first && i < count;
		     i += PATTERN_COUNT)
			requests[i] = start(i);
		meet();
		means[pattern] = (double)(entries_examined() - before) / (double)matches;
		meet();
	}
	for (uint64_t i = 0; !is_first && i < count - SAMPLE; i++)
		requests[i] = start(i);
	CHECK_OK(kmpi_wait_all(context, requests, count));
	kmpi_request_free_all(context, requests, count);
	free(requests);
	meet();
}

/* The hash has a random key. Many tags average that out, but one tag meets one chain each time. */
static double slack_for(enum pattern pattern)
{
	return pattern == ALL_EQUAL ? 12 : 1;
}

int main(int argc, char **argv)
{
	uint64_t many = argc > 1 ? strtoull(argv[1], NULL, 0) : 1000000;
	double among_few[2][PATTERN_COUNT], among_many[PATTERN_COUNT];

	CHECK(many >= FEW + SAMPLE && many % PATTERN_COUNT == 0);
	CHECK_OK(kmpi_init(&context));
	world = kmpi_world(context);
	/* The first use of a wildcard files what waits, which is no part of a match. */
	measure(FEW + SAMPLE, 1, among_few[1]);
	for (int first = 0; first < 2; first++)
		measure(FEW + SAMPLE, first, among_few[first]);
	for (int first = 0; first < 2; first++) {
		measure(many, first, among_many);
		for (int pattern = 0; !kmpi_comm_rank(world) && pattern < PATTERN_COUNT;
		     pattern++) {
			printf("%s, pattern %d: %.2f entries a match among few, %.2f among many\n",
			       first ? "unexpected" : "posted", pattern, among_few[first][pattern],
			       among_many[pattern]);
			CHECK(among_many[pattern] < among_few[first][pattern] + slack_for(pattern));
		}
	}
	return kmpi_finalize(context);
}
