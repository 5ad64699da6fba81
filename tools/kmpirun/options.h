/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* kmpirun's command line. */
#ifndef KMPIRUN_OPTIONS_H
#define KMPIRUN_OPTIONS_H

#include "tools/kmpirun/hosts.h"

#define EXIT_USAGE 2
/* The first argument of a kmpirun that serves one node of several. */
#define AGENT_OPTION "--agent"

/* Strings end to end, as <argz.h> and <envz.h> keep them. */
struct strings {
	char *bytes;
	size_t size;
};

/* One part of "A : B". */
struct program {
	char **argv;
	int rank_count; /* 0 until it is given or worked out */
	const char *directory;
	struct host_list hosts; /* if empty, it carries on along the first program's */
	struct strings variables;
};

struct options {
	struct program *programs;
	int program_count;
	struct strings variables;
	struct strings hydra_arguments;
	const char *bind_to;
	int ranks_per_node;
	int timeout_s;
	bool map_by_node;
	bool keep_going;
	bool preload;
	bool tag_output;
	bool report_bindings;
	bool is_agent; /* the host lists come from the kmpirun that the user ran */
};

/* Exits on a mistake. It cuts `argv` at each ":". */
void options_parse(struct options *options, int argc, char **argv);
void options_read_hostfile(struct host_list *list, const char *path);
void options_read_hosts(struct host_list *list, const char *origin, const char *text, size_t size);
void strings_add(struct strings *strings, const char *text);
/* An array with `spare` empty places before its closing NULL. The strings are not copied. */
char **strings_to_array(const struct strings *strings, size_t spare);

#endif
