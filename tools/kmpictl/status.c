// SPDX-License-Identifier: GPL-2.0 OR MIT
/* kmpictl status and kmpictl peers. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/kmpictl/kmpictl.h"

static json_t *read_folder(const char *path)
{
	json_t *values = json_object();
	DIR *folder = opendir(path);
	const struct dirent *file;

	if (!folder)
		return values;
	while ((file = readdir(folder))) {
		if (*file->d_name != '.')
			json_object_set_new(values, file->d_name,
					    json_integer(read_number(path, file->d_name)));
	}
	closedir(folder);
	return values;
}

static void show_module(json_t *module)
{
	json_t *stats = json_object_get(module, "stats");
	char memory[16];

	if (!truth_of(module, "loaded")) {
		puts("module: not loaded, so jobs use the embedded engine");
		return;
	}
	printf("module: loaded, with %lld contexts, %lld links and %s; %lld failovers so far\n",
	       number_of(stats, "contexts"), number_of(stats, "links"),
	       human_bytes(memory, (double)number_of(stats, "memory_bytes")),
	       number_of(stats, "failovers"));
}

static void show_status(json_t *document)
{
	json_t *ranks = json_object_get(document, "ranks"), *rank;
	size_t i;

	show_module(json_object_get(document, "module"));
	if (!json_array_size(ranks))
		puts("no jobs");
	else
		printf("%-8s %11s %8s %-10s %-15s %-8s %s\n", "JOB", "RANK", "PID", "USER",
		       "PROGRAM", "ENGINE", "STATE");
	json_array_foreach(ranks, i, rank) {
		char place[48] = "?";

		if (number_of(rank, "size"))
			snprintf(place, sizeof(place), "%lld/%lld", number_of(rank, "rank"),
				 number_of(rank, "size"));
		printf("%-8s %11s %8lld %-10s %-15s %-8s ", text_of(rank, "job"), place,
		       number_of(rank, "pid"), text_of(rank, "user"), text_of(rank, "program"),
		       text_of(rank, "engine"));
		show_state(rank);
	}
}

int command_status(const struct request *request)
{
	json_t *ranks = collect_ranks(request), *excerpts = json_array(), *rank;
	size_t i;

	json_array_foreach(ranks, i, rank)
		json_array_append_new(
			excerpts, rank_excerpt(rank, "size", "user", "engine", "counters", NULL));
	json_decref(ranks);
	emit(request,
	     json_pack("{s{sb so so} so}", "module", "loaded", !access(MODULE_SYSFS, F_OK),
		       "tuning", read_folder(MODULE_SYSFS "/tuning"), "stats",
		       read_folder(MODULE_SYSFS "/stats"), "ranks", excerpts),
	     show_status);
	return EXIT_SUCCESS;
}

static void show_link(json_t *link)
{
	char sent[16], received[16], rate[16];

	if (has_text(link, "transport", "shm")) {
		puts("    shared memory");
		return;
	}
	printf("    %s", text_of(link, "transport"));
	if (json_is_string(json_object_get(link, "rail")))
		printf(" on %s", text_of(link, "rail"));
	printf("%s: sent %s, received %s", truth_of(link, "bulk") ? " for fragments" : "",
	       human_bytes(sent, (double)number_of(link, "bytes_sent")),
	       human_bytes(received, (double)number_of(link, "bytes_received")));
	if (number_of(link, "bytes_per_second"))
		printf(", %s/s when busy",
		       human_bytes(rate, (double)number_of(link, "bytes_per_second")));
	putchar('\n');
}

static void show_peer(json_t *peer)
{
	json_t *links = json_object_get(peer, "links"), *link;
	size_t i;

	printf("  rank %lld: %s", number_of(peer, "rank"), text_of(peer, "state"));
	if (json_is_string(json_object_get(peer, "error")))
		printf(" (%s)", text_of(peer, "error"));
	else if (!json_array_size(links) && has_text(peer, "state", "open"))
		printf(", no link now");
	printf(", %s engine, %lld failovers\n", text_of(peer, "engine"),
	       number_of(peer, "failovers"));
	json_array_foreach(links, i, link)
		show_link(link);
}

static void show_peers(json_t *document)
{
	json_t *ranks = json_object_get(document, "ranks"), *rank, *peer;
	size_t i, j;

	if (!json_array_size(ranks))
		puts("no jobs");
	json_array_foreach(ranks, i, rank) {
		show_heading(rank);
		json_array_foreach(json_object_get(rank, "peers"), j, peer)
			show_peer(peer);
	}
}

int command_peers(const struct request *request)
{
	json_t *ranks = collect_ranks(request), *excerpts = json_array(), *rank;
	size_t i;

	json_array_foreach(ranks, i, rank)
		json_array_append_new(excerpts, rank_excerpt(rank, "peers", NULL));
	json_decref(ranks);
	emit(request, json_pack("{so}", "ranks", excerpts), show_peers);
	return EXIT_SUCCESS;
}
