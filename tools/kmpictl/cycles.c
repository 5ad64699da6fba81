// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Finds deadlocks: cycles of ranks in which each is blocked on a message that only the next can
 * send or receive. Ranks are asked at slightly different moments, so short waits do not count.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "tools/kmpictl/kmpictl.h"

#define SHORTEST_WAIT_MS 200

enum mark {
	UNSEEN,
	ON_PATH,
	DONE
};

struct search {
	json_t *ranks;
	json_t *index_of; /* by "job rank" */
	json_t *cycles;
	enum mark *marks;
	json_t *path; /* of indices */
};

static json_t *oldest(json_t *rank, const char *queue)
{
	return json_object_get(json_object_get(rank, queue), "oldest");
}

/* An operation that has left its queue was matched, and only its bytes are still on their way. */
static bool is_unmatched(json_t *rank, json_t *operation)
{
	json_t *queue = oldest(rank, has_text(operation, "kind", "send") ? "sends" : "posted");
	json_t *entry;
	size_t i;

	if (has_text(operation, "kind", "collective"))
		return true;
	json_array_foreach(queue, i, entry) {
		if (json_equal(entry, operation))
			return true;
	}
	return json_array_size(queue) >= KMPI_INSPECT_OLDEST;
}

/* A collective waits for no operation of the application's, but for messages of its own. */
static void blame_internal(json_t *rank, const char *queue)
{
	json_t *entry;
	size_t i;

	json_array_foreach(oldest(rank, queue), i, entry) {
		if (truth_of(entry, "internal") && json_is_integer(json_object_get(entry, "peer")))
			json_array_append(json_object_get(rank, "blocked_on"), entry);
	}
}

static void list_awaited(json_t *rank)
{
	json_t *blocked_on = json_object_get(rank, "blocked_on"), *awaited = json_array();
	json_t *operation;
	size_t i;

	json_object_set_new(rank, "waits_for", awaited);
	if (number_of(rank, "waiting_ms") < SHORTEST_WAIT_MS)
		return;
	if (!json_array_size(blocked_on)) {
		blame_internal(rank, "posted");
		blame_internal(rank, "sends");
	}
	json_array_foreach(blocked_on, i, operation) {
		json_t *peer = json_object_get(operation, "peer");
		size_t known = 0;

		while (known < json_array_size(awaited) &&
		       !json_equal(peer, json_array_get(awaited, known)))
			known++;
		if (known == json_array_size(awaited) && json_is_integer(peer) &&
		    is_unmatched(rank, operation))
			json_array_append(awaited, peer);
	}
}

static const char *rank_key(char key[64], json_t *job_member, long long number)
{
	snprintf(key, 64, "%s %s %lld", text_of(job_member, "job"), text_of(job_member, "user"),
		 number);
	return key;
}

/* The index of a rank that `rank` waits for, or NULL if that one is on another node. */
static json_t *find_peer(const struct search *search, json_t *rank, json_t *peer)
{
	char key[64];

	return json_object_get(search->index_of, rank_key(key, rank, json_integer_value(peer)));
}

/* A rank that finalizes waits for all others. Only those that wait for it can close a cycle. */
static void add_waits_of_finalizing(const struct search *search, json_t *rank)
{
	json_t *peer;
	size_t i;

	json_array_foreach(json_object_get(rank, "waits_for"), i, peer) {
		json_t *found = find_peer(search, rank, peer);
		json_t *awaited = json_array_get(search->ranks, json_integer_value(found));

		if (found && truth_of(awaited, "finalizing") && !truth_of(rank, "finalizing"))
			json_array_append(json_object_get(awaited, "waits_for"),
					  json_object_get(rank, "rank"));
	}
}

static void note_cycle(struct search *search, size_t first)
{
	json_t *members = json_array(), *step;
	size_t i;

	json_array_foreach(search->path, i, step) {
		size_t index = json_integer_value(step);

		if (index == first || json_array_size(members))
			json_array_append(
				members,
				json_object_get(json_array_get(search->ranks, index), "rank"));
	}
	json_array_append_new(search->cycles,
			      json_pack("{ss so}", "job",
					text_of(json_array_get(search->ranks, first), "job"),
					"ranks", members));
}

/* Each rank closes at most one cycle, or an all-to-all deadlock would list thousands. */
static void visit(struct search *search, size_t index)
{
	json_t *rank = json_array_get(search->ranks, index), *peer;
	bool closed_cycle = false;
	size_t i;

	search->marks[index] = ON_PATH;
	json_array_append_new(search->path, json_integer((json_int_t)index));
	json_array_foreach(json_object_get(rank, "waits_for"), i, peer) {
		json_t *found = find_peer(search, rank, peer);
		size_t next = json_integer_value(found);

		if (found && search->marks[next] == UNSEEN) {
			visit(search, next);
		} else if (found && search->marks[next] == ON_PATH && !closed_cycle) {
			note_cycle(search, next);
			closed_cycle = true;
		}
	}
	json_array_remove(search->path, json_array_size(search->path) - 1);
	search->marks[index] = DONE;
}

json_t *find_cycles(json_t *ranks)
{
	struct search search = {
		.ranks = ranks,
		.index_of = json_object(),
		.cycles = json_array(),
		.marks = calloc(json_array_size(ranks) + 1, sizeof(*search.marks)),
		.path = json_array(),
	};
	json_t *rank;
	char key[64];
	size_t i;

	if (!search.marks)
		errx(EXIT_FAILURE, "out of memory");
	json_array_foreach(ranks, i, rank) {
		list_awaited(rank);
		json_object_set_new(search.index_of, rank_key(key, rank, number_of(rank, "rank")),
				    json_integer((json_int_t)i));
	}
	json_array_foreach(ranks, i, rank)
		add_waits_of_finalizing(&search, rank);
	for (i = 0; i < json_array_size(ranks); i++) {
		if (search.marks[i] == UNSEEN)
			visit(&search, i);
	}
	json_decref(search.index_of);
	json_decref(search.path);
	free(search.marks);
	return search.cycles;
}
