// SPDX-License-Identifier: GPL-2.0 OR MIT
/* kmpictl top: each rank's rates between two samples, the busiest first. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tools/kmpictl/kmpictl.h"

#define CLEAR_SCREEN "\033[H\033[2J"

struct sample {
	json_t *ranks;
	double time_s;
};

static struct sample take_sample(const struct request *request)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (struct sample){ collect_ranks(request),
				(double)now.tv_sec + (double)now.tv_nsec / 1e9 };
}

/* A counter of the rank's, or else the sum of a member of all its links. */
static double total(json_t *rank, const char *key)
{
	double sum = (double)number_of(json_object_get(rank, "counters"), key);
	json_t *peer, *link;
	size_t i, j;

	json_array_foreach(json_object_get(rank, "peers"), i, peer) {
		json_array_foreach(json_object_get(peer, "links"), j, link)
			sum += (double)number_of(link, key);
	}
	return sum;
}

static json_t *find_process(json_t *ranks, long long pid)
{
	json_t *rank;
	size_t i;

	json_array_foreach(ranks, i, rank) {
		if (number_of(rank, "pid") == pid)
			return rank;
	}
	return NULL;
}

static json_t *rates_of(json_t *rank, json_t *earlier, double seconds)
{
	static const char *const keys[] = { "messages_sent", "messages_matched", "bytes_sent",
					    "bytes_received" };
	json_t *row = rank_excerpt(rank, NULL), *rates = json_object();

	for (size_t i = 0; i < sizeof(keys) / sizeof(*keys); i++) {
		/* A link that died takes its bytes out of the sum. */
		double change = total(rank, keys[i]) - total(earlier, keys[i]);

		json_object_set_new(rates, keys[i], json_real(change > 0 ? change / seconds : 0));
	}
	json_object_set_new(row, "per_second", rates);
	json_object_set(row, "posted", json_object_get(json_object_get(rank, "posted"), "count"));
	json_object_set(row, "unexpected",
			json_object_get(json_object_get(rank, "unexpected"), "count"));
	return row;
}

static double rate(json_t *row, const char *key)
{
	return json_real_value(json_object_get(json_object_get(row, "per_second"), key));
}

static json_t *compare_samples(const struct sample *before, const struct sample *now)
{
	json_t *rows = json_array(), *rank;
	size_t i;

	json_array_foreach(now->ranks, i, rank) {
		json_t *row = rates_of(rank, find_process(before->ranks, number_of(rank, "pid")),
				       now->time_s - before->time_s);
		size_t place = json_array_size(rows);

		while (place && rate(json_array_get(rows, place - 1), "messages_sent") <
					rate(row, "messages_sent"))
			place--;
		json_array_insert_new(rows, place, row);
	}
	return json_pack("{so}", "ranks", rows);
}

static void show(json_t *document)
{
	char sent[16], received[16];
	json_t *row;
	size_t i;

	printf("%s%-8s %6s %-15s %10s %10s %11s %11s %7s %10s\n",
	       isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "", "JOB", "RANK", "PROGRAM", "SENT/s",
	       "MATCHED/s", "NET OUT/s", "NET IN/s", "POSTED", "UNEXPECTED");
	json_array_foreach(json_object_get(document, "ranks"), i, row)
		printf("%-8s %6lld %-15s %10.0f %10.0f %11s %11s %7lld %10lld\n",
		       text_of(row, "job"), number_of(row, "rank"), text_of(row, "program"),
		       rate(row, "messages_sent"), rate(row, "messages_matched"),
		       human_bytes(sent, rate(row, "bytes_sent")),
		       human_bytes(received, rate(row, "bytes_received")), number_of(row, "posted"),
		       number_of(row, "unexpected"));
}

int command_top(const struct request *request)
{
	struct timespec interval = { .tv_sec = (time_t)request->interval_s };
	struct sample before = take_sample(request);

	interval.tv_nsec = (long)((request->interval_s - (double)interval.tv_sec) * 1e9);
	for (long shown = 0; !request->count || shown < request->count; shown++) {
		struct sample now;

		nanosleep(&interval, NULL);
		now = take_sample(request);
		emit(request, compare_samples(&before, &now), show);
		json_decref(before.ranks);
		before = now;
	}
	json_decref(before.ranks);
	return EXIT_SUCCESS;
}
