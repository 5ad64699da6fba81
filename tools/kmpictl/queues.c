// SPDX-License-Identifier: GPL-2.0 OR MIT
/* kmpictl queues: why a job is stuck. */
#include <stdlib.h>

#include "tools/kmpictl/kmpictl.h"

static void show_message(const char *label, json_t *message)
{
	char size[16];

	if (has_text(message, "kind", "collective")) {
		printf("  %-11s rank %lld, in a collective\n", label, number_of(message, "peer"));
		return;
	}
	printf("  %-11s %s ", label, has_text(message, "kind", "send") ? "to" : "from");
	if (json_is_null(json_object_get(message, "peer")))
		printf("any rank");
	else
		printf("rank %lld", number_of(message, "peer"));
	if (truth_of(message, "internal"))
		printf(", in a collective or other library call");
	else if (json_is_null(json_object_get(message, "tag")))
		printf(", any tag");
	else
		printf(", tag %lld", number_of(message, "tag"));
	printf(", comm %lld, %s\n", number_of(message, "comm"),
	       human_bytes(size, (double)number_of(message, "bytes")));
}

static void show_queue(const char *label, json_t *queue)
{
	json_t *oldest = json_object_get(queue, "oldest"), *message;
	long long more = number_of(queue, "count") - (long long)json_array_size(oldest);
	size_t i;

	json_array_foreach(oldest, i, message)
		show_message(label, message);
	if (more > 0)
		printf("  %-11s %lld in all\n", label, number_of(queue, "count"));
}

static void show_rank(json_t *rank)
{
	json_t *message;
	size_t i;

	show_heading(rank);
	json_array_foreach(json_object_get(rank, "blocked_on"), i, message)
		show_message("blocked on", message);
	show_queue("posted", json_object_get(rank, "posted"));
	show_queue("unexpected", json_object_get(rank, "unexpected"));
	show_queue("sending", json_object_get(rank, "sends"));
}

static void show_cycle(json_t *cycle)
{
	json_t *members = json_object_get(cycle, "ranks"), *member;
	size_t i;

	printf("deadlock in job %s, a cycle of waits:", text_of(cycle, "job"));
	json_array_foreach(members, i, member)
		printf(" rank %lld ->", json_integer_value(member));
	printf(" rank %lld\n", json_integer_value(json_array_get(members, 0)));
}

static void show(json_t *document)
{
	json_t *ranks = json_object_get(document, "ranks"), *entry;
	size_t i;

	if (!json_array_size(ranks))
		puts("no jobs");
	json_array_foreach(ranks, i, entry)
		show_rank(entry);
	json_array_foreach(json_object_get(document, "cycles"), i, entry)
		show_cycle(entry);
}

int command_queues(const struct request *request)
{
	json_t *ranks = collect_ranks(request), *cycles = find_cycles(ranks);
	json_t *excerpts = json_array(), *rank;
	size_t i;

	json_array_foreach(ranks, i, rank)
		json_array_append_new(excerpts,
				      rank_excerpt(rank, "waits_for", "blocked_on", "posted",
						   "unexpected", "sends", NULL));
	json_decref(ranks);
	emit(request, json_pack("{so so}", "ranks", excerpts, "cycles", cycles), show);
	return EXIT_SUCCESS;
}
