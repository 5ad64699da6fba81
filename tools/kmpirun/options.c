// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reads the command line. Options take one dash or two, since the peers' users type either. */
#include "tools/kmpirun/options.h"

#include <argz.h>
#include <envz.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "lib/boot/pmi_line.h"
#include "tools/kmpirun/memory.h"

#define HOSTFILE_MAX_MIB 16

static const char help[] =
	"Usage: kmpirun [OPTION]... PROGRAM [ARGUMENT]... [: [OPTION]... PROGRAM [ARGUMENT]...]...\n"
	"Starts an MPI job. Options take one dash or two.\n"
	"\n"
	"For each program:\n"
	"  -n, -np N            start N ranks (default: one per slot of the hosts, or 1)\n"
	"  -hosts A,B:4         run on these hosts; ':4' gives a host 4 ranks at a turn\n"
	"  -f, -hostfile FILE   read the hosts from lines like 'host:4' or 'host slots=4'\n"
	"  -wdir FOLDER         run in this folder\n"
	"  -env NAME VALUE      set a variable\n"
	"\n"
	"For the job:\n"
	"  -ppn N               give each host N ranks at a turn\n"
	"  -genv NAME VALUE, -x NAME=VALUE\n"
	"                       set a variable; ranks get kmpirun's own variables anyway\n"
	"  -preload             run programs that were built for MPICH on kmpi\n"
	"  -keep-going          let the other ranks carry on when one fails\n"
	"  -bind-to WHAT[:N]    none, hwthread, core, l3cache, numa or socket, N of them a rank\n"
	"                       (default: an equal share of the cores, if there are enough)\n"
	"  -report-bindings     print each rank's processors\n"
	"  -l, -tag-output      start each line of output with its rank\n"
	"  -timeout SECONDS     end the job after this long, with status 124\n"
	"  -launcher NAME, -launcher-exec PATH, -iface NAME\n"
	"                       tell Hydra how to reach other hosts\n"
	"  -help, -version\n"
	"\n"
	"The exit status is that of the first rank to fail. See kmpirun(1).\n";

enum option_id {
	RANKS = 256,
	HOSTS,
	HOSTFILE,
	DIRECTORY,
	ENV,
	GLOBAL_ENV,
	EXPORT,
	PER_NODE,
	ONE_PER_NODE,
	MAP_BY,
	BIND_TO,
	REPORT_BINDINGS,
	PRELOAD,
	KEEP_GOING,
	TAG_OUTPUT,
	TIMEOUT,
	FOR_HYDRA,
	HARMLESS,
	HARMLESS_PAIR,
	HELP,
	VERSION,
};

static const struct option known_options[] = {
	{ "n", required_argument, NULL, RANKS },
	{ "np", required_argument, NULL, RANKS },
	{ "c", required_argument, NULL, RANKS },
	{ "hosts", required_argument, NULL, HOSTS },
	{ "host", required_argument, NULL, HOSTS },
	{ "hostlist", required_argument, NULL, HOSTS },
	{ "H", required_argument, NULL, HOSTS },
	{ "f", required_argument, NULL, HOSTFILE },
	{ "hostfile", required_argument, NULL, HOSTFILE },
	{ "machinefile", required_argument, NULL, HOSTFILE },
	{ "wdir", required_argument, NULL, DIRECTORY },
	{ "wd", required_argument, NULL, DIRECTORY },
	{ "env", required_argument, NULL, ENV },
	{ "genv", required_argument, NULL, GLOBAL_ENV },
	{ "x", required_argument, NULL, EXPORT },
	{ "ppn", required_argument, NULL, PER_NODE },
	{ "perhost", required_argument, NULL, PER_NODE },
	{ "npernode", required_argument, NULL, PER_NODE },
	{ "N", required_argument, NULL, PER_NODE },
	{ "pernode", no_argument, NULL, ONE_PER_NODE },
	{ "map-by", required_argument, NULL, MAP_BY },
	{ "bind-to", required_argument, NULL, BIND_TO },
	{ "report-bindings", no_argument, NULL, REPORT_BINDINGS },
	{ "preload", no_argument, NULL, PRELOAD },
	{ "keep-going", no_argument, NULL, KEEP_GOING },
	{ "disable-auto-cleanup", no_argument, NULL, KEEP_GOING },
	{ "l", no_argument, NULL, TAG_OUTPUT },
	{ "prepend-rank", no_argument, NULL, TAG_OUTPUT },
	{ "tag-output", no_argument, NULL, TAG_OUTPUT },
	{ "timeout", required_argument, NULL, TIMEOUT },
	{ "launcher", required_argument, NULL, FOR_HYDRA },
	{ "launcher-exec", required_argument, NULL, FOR_HYDRA },
	{ "bootstrap", required_argument, NULL, FOR_HYDRA },
	{ "bootstrap-exec", required_argument, NULL, FOR_HYDRA },
	{ "iface", required_argument, NULL, FOR_HYDRA },
	{ "localhost", required_argument, NULL, FOR_HYDRA },
	{ "allow-run-as-root", no_argument, NULL, HARMLESS },
	{ "oversubscribe", no_argument, NULL, HARMLESS },
	{ "use-hwthread-cpus", no_argument, NULL, HARMLESS },
	{ "envall", no_argument, NULL, HARMLESS },
	{ "genvall", no_argument, NULL, HARMLESS },
	{ "envlist", required_argument, NULL, HARMLESS },
	{ "genvlist", required_argument, NULL, HARMLESS },
	{ "disable-x", no_argument, NULL, HARMLESS },
	{ "q", no_argument, NULL, HARMLESS },
	{ "quiet", no_argument, NULL, HARMLESS },
	{ "v", no_argument, NULL, HARMLESS },
	{ "verbose", no_argument, NULL, HARMLESS },
	{ "display-map", no_argument, NULL, HARMLESS },
	{ "display-allocation", no_argument, NULL, HARMLESS },
	{ "print-all-exitcodes", no_argument, NULL, HARMLESS },
	{ "prefix", required_argument, NULL, HARMLESS },
	{ "rank-by", required_argument, NULL, HARMLESS },
	{ "mca", required_argument, NULL, HARMLESS_PAIR },
	{ "gmca", required_argument, NULL, HARMLESS_PAIR },
	{ "prtemca", required_argument, NULL, HARMLESS_PAIR },
	{ "pmixmca", required_argument, NULL, HARMLESS_PAIR },
	{ "h", no_argument, NULL, HELP },
	{ "help", no_argument, NULL, HELP },
	{ "V", no_argument, NULL, VERSION },
	{ "version", no_argument, NULL, VERSION },
	{},
};

/* The part of the command line between two colons. */
struct segment {
	int argc;
	char **argv;
	const char *option; /* the name of the one in hand */
};

void strings_add(struct strings *strings, const char *text)
{
	if (argz_add(&strings->bytes, &strings->size, text))
		allocated(NULL);
}

char **strings_to_array(const struct strings *strings, size_t spare)
{
	size_t count = argz_count(strings->bytes, strings->size);
	char **array = allocated(calloc(count + spare + 1, sizeof(*array)));

	argz_extract(strings->bytes, strings->size, array);
	return array;
}

void options_read_hosts(struct host_list *list, const char *origin, const char *text, size_t size)
{
	const char *complaint = host_list_parse(list, text, size);

	if (complaint)
		errx(EXIT_USAGE, "%s: %s", origin, complaint);
}

void options_read_hostfile(struct host_list *list, const char *path)
{
	size_t limit = (size_t)HOSTFILE_MAX_MIB << 20, size = 0;
	char *text = allocated(malloc(limit + 1));
	FILE *file = fopen(path, "re");

	if (file)
		size = fread(text, 1, limit + 1, file);
	if (!file || ferror(file))
		err(EXIT_USAGE, "%s", path);
	if (size > limit)
		errx(EXIT_USAGE, "%s: a hostfile is at most %d MiB", path, HOSTFILE_MAX_MIB);
	fclose(file);
	options_read_hosts(list, path, text, size);
	free(text);
}

static int positive_number(const struct segment *segment, const char *text, int limit)
{
	int number;

	if (kmpi_parse_int(text, &number) || number < 1 || number > limit)
		errx(EXIT_USAGE, "-%s takes a number from 1 to %d, not '%s'", segment->option,
		     limit, text);
	return number;
}

static const char *second_argument(const struct segment *segment)
{
	if (optind == segment->argc)
		errx(EXIT_USAGE, "-%s %s lacks its value", segment->option, optarg);
	return segment->argv[optind++];
}

/* Takes "NAME=VALUE" or "NAME VALUE". */
static void add_variable(struct strings *variables, const struct segment *segment)
{
	size_t length = strcspn(optarg, "=");
	char *name = allocated(strndup(optarg, length));

	if (!length)
		errx(EXIT_USAGE, "-%s '%s' names no variable", segment->option, optarg);
	if (envz_add(&variables->bytes, &variables->size, name,
		     optarg[length] ? optarg + length + 1 : second_argument(segment)))
		allocated(NULL);
	free(name);
}

/* Of Open MPI's mappings, these two choose nodes. The rest only order a node's cores. */
static void set_mapping(struct options *options, const struct segment *segment)
{
	char *policy = allocated(strdup(optarg)), *rest = policy;
	const char *kind = strsep(&rest, ":");

	if (!strcasecmp(kind, "node")) {
		options->map_by_node = true;
	} else if (!strcasecmp(kind, "ppr")) {
		const char *count = strsep(&rest, ":") ?: "";

		if (strcasecmp(strsep(&rest, ":") ?: "", "node") != 0)
			errx(EXIT_USAGE, "-map-by %s: give the ranks per node, with -ppn", optarg);
		options->ranks_per_node = positive_number(segment, count, MAX_RANKS);
	}
	free(policy);
}

static void add_hydra_option(struct options *options, const struct segment *segment)
{
	char *name = format_text("-%s", segment->option);

	strings_add(&options->hydra_arguments, name);
	strings_add(&options->hydra_arguments, optarg);
	free(name);
}

static void apply(struct options *options, struct program *program, const struct segment *segment,
		  enum option_id id)
{
	switch (id) {
	case RANKS:
		program->rank_count = positive_number(segment, optarg, MAX_RANKS);
		break;
	case HOSTS:
		if (!options->is_agent)
			options_read_hosts(&program->hosts, "-hosts", optarg, strlen(optarg));
		break;
	case HOSTFILE:
		if (!options->is_agent)
			options_read_hostfile(&program->hosts, optarg);
		break;
	case DIRECTORY:
		program->directory = optarg;
		break;
	case ENV:
		add_variable(&program->variables, segment);
		break;
	case GLOBAL_ENV:
		add_variable(&options->variables, segment);
		break;
	case EXPORT:
		if (strchr(optarg, '='))
			add_variable(program == options->programs ? &options->variables :
								    &program->variables,
				     segment);
		break;
	case PER_NODE:
		options->ranks_per_node = positive_number(segment, optarg, MAX_RANKS);
		break;
	case ONE_PER_NODE:
		options->ranks_per_node = 1;
		break;
	case MAP_BY:
		set_mapping(options, segment);
		break;
	case BIND_TO:
		options->bind_to = optarg;
		break;
	case REPORT_BINDINGS:
		options->report_bindings = true;
		break;
	case PRELOAD:
		options->preload = true;
		break;
	case KEEP_GOING:
		options->keep_going = true;
		break;
	case TAG_OUTPUT:
		options->tag_output = true;
		break;
	case TIMEOUT:
		options->timeout_s = positive_number(segment, optarg, INT_MAX);
		break;
	case FOR_HYDRA:
		add_hydra_option(options, segment);
		break;
	case HARMLESS_PAIR:
		second_argument(segment);
		break;
	case HARMLESS:
		break;
	case HELP:
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	case VERSION:
		puts("kmpirun (kmpi) " KMPI_RELEASE);
		exit(EXIT_SUCCESS);
	}
}

static void parse_segment(struct options *options, struct segment *segment)
{
	struct program *program = &options->programs[options->program_count++];
	int id, index;

	optind = 0;
	while ((id = getopt_long_only(segment->argc, segment->argv, "+:", known_options, &index)) >=
	       0) {
		if (id == ':')
			errx(EXIT_USAGE, "%s lacks its value", segment->argv[optind - 1]);
		if (id == '?')
			errx(EXIT_USAGE, "unknown option %s; see kmpirun --help",
			     segment->argv[optind - 1]);
		segment->option = known_options[index].name;
		apply(options, program, segment, id);
	}
	if (optind == segment->argc)
		errx(EXIT_USAGE, "no program to run; see kmpirun --help");
	program->argv = segment->argv + optind;
}

void options_parse(struct options *options, int argc, char **argv)
{
	int start = 0;

	options->programs = allocated(calloc(argc, sizeof(*options->programs)));
	for (int end = 1; end <= argc; end++) {
		struct segment segment = { .argc = end - start, .argv = argv + start };

		if (end < argc && strcmp(argv[end], ":") != 0)
			continue;
		parse_segment(options, &segment);
		/* The colon stood in for the segment's argv[0], and now ends the one before. */
		if (start)
			argv[start] = NULL;
		start = end;
	}
}
