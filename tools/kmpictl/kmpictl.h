/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * kmpictl's parts. What is learnt is gathered as JSON, which each command trims and then either
 * prints or shows as text, so the two forms cannot differ.
 */
#ifndef KMPICTL_H
#define KMPICTL_H

#include <jansson.h>
#include <string.h>
#include <sys/types.h>

#include "uapi/netlink.h"

#define MODULE_SYSFS "/sys/class/misc/kmpi"

struct request {
	bool json;
	const char *job; /* NULL for all */
	double interval_s;
	long count; /* of top's samples; 0 for no end */
};

/* collect.c: the ranks that the caller may see, by job and then by rank. */
json_t *collect_ranks(const struct request *request);

/* records.c */
json_t *rank_create(pid_t pid, uid_t uid);
/* Says why the rank's state is unknown, unless a reason has been given. */
void rank_set_trouble(json_t *rank, const char *trouble);
/* `engine` is "module" or "embedded". `records` need not be aligned. */
void rank_add_records(json_t *rank, const char *engine, const void *records, size_t size);

/* cycles.c: gives each rank its "waits_for", and returns the cycles that those form. */
json_t *find_cycles(json_t *ranks);

/* The commands return the exit status. */
int command_status(const struct request *request);
int command_peers(const struct request *request);
int command_queues(const struct request *request);
int command_top(const struct request *request);
int command_doctor(const struct request *request);

/* output.c */

/* An object with these members of `from`, the list ending in NULL, and a rank's name and state. */
json_t *rank_excerpt(json_t *from, ...);
/* Prints `document` as JSON or through `show`, and frees it. */
void emit(const struct request *request, json_t *document, void (*show)(json_t *document));
/* Ends a line with what the rank is doing. */
void show_state(json_t *rank);
/* A line with the job, rank, program, process and state. */
void show_heading(json_t *rank);
/* As in "1.5 MiB". */
const char *human_bytes(char text[16], double bytes);
/* Puts the start of a file in `text`, which stays as it is on failure. */
void read_start(const char *path, char *text, size_t size);
/* The number that a small file starts with, or -1. */
long long read_number(const char *folder, const char *name);

/* A member that is absent or null reads as 0, "?" or false. */
static inline long long number_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "?";
}

static inline bool has_text(const json_t *object, const char *key, const char *text)
{
	return !strcmp(text_of(object, key), text);
}

static inline bool truth_of(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

#endif
