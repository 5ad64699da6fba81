// SPDX-License-Identifier: GPL-2.0 OR MIT
/* kmpictl: shows what the jobs on this node are doing, and whether the node is set up for them. */
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/kmpictl/kmpictl.h"

#define EXIT_USAGE 2
#define INTERVAL_MAX_S 86400

static const char help[] =
	"Usage: kmpictl COMMAND [OPTION]...\n"
	"Shows your kmpi jobs on this node; root sees everyone's.\n"
	"\n"
	"  status   the module, and each rank\n"
	"  peers    each rank's peers and links\n"
	"  queues   what each rank waits for, its oldest messages, and any deadlock\n"
	"  top      each rank's traffic, as it happens\n"
	"  doctor   checks this node's set-up, and says how to fix it\n"
	"\n"
	"  --json              print JSON, one document a line\n"
	"  --job ID            show only this job\n"
	"  --interval SECONDS  between top's samples (default 1)\n"
	"  --count N           top's samples (default: no end on a terminal, or else 1)\n"
	"  --help, --version\n";

static const struct {
	const char *name;
	int (*run)(const struct request *request);
} commands[] = {
	{ "status", command_status }, { "peers", command_peers },   { "queues", command_queues },
	{ "top", command_top },	      { "doctor", command_doctor },
};

static void *allocate(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

static void apply(struct request *request, int option)
{
	char *end;

	switch (option) {
	case 'j':
		request->json = true;
		break;
	case 'J':
		request->job = optarg;
		break;
	case 'i':
		request->interval_s = strtod(optarg, &end);
		if (*end || !(request->interval_s > 0 && request->interval_s <= INTERVAL_MAX_S))
			errx(EXIT_USAGE, "--interval takes seconds, up to a day, not '%s'", optarg);
		break;
	case 'c':
		request->count = strtol(optarg, &end, 10);
		if (*end || request->count < 1)
			errx(EXIT_USAGE, "--count takes a number above 0, not '%s'", optarg);
		break;
	case 'h':
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	case 'V':
		puts("kmpictl (kmpi) " KMPI_RELEASE);
		exit(EXIT_SUCCESS);
	default:
		exit(EXIT_USAGE);
	}
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "job", required_argument, NULL, 'J' },
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{},
	};
	struct request request = { .interval_s = 1, .count = isatty(STDOUT_FILENO) ? 0 : 1 };
	const char *name;
	int option;

	json_set_alloc_funcs(allocate, free);
	while ((option = getopt_long(argc, argv, "h", options, NULL)) >= 0)
		apply(&request, option);
	if (argc - optind > 1)
		errx(EXIT_USAGE, "unexpected argument '%s'; see kmpictl --help", argv[optind + 1]);
	name = optind < argc ? argv[optind] : "status";
	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
		if (!strcmp(name, commands[i].name))
			return commands[i].run(&request);
	}
	errx(EXIT_USAGE, "unknown command '%s'; see kmpictl --help", name);
}
