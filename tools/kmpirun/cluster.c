// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Hands a job over to Hydra or srun. An agent's command line is
 *
 *   kmpirun --agent HOSTS[/HOSTS]... +ARGUMENT...
 *
 * with a host list for each program, since hostfiles need not be shared, and then the user's
 * arguments, each behind a '+' so that no launcher takes a ":" for its own.
 */
#include "tools/kmpirun/cluster.h"

#include <argz.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/kmpirun/command.h"
#include "tools/kmpirun/memory.h"

#define HYDRA "mpiexec.hydra"
#define INPUT_VARIABLE "KMPIRUN_INPUT"
/* The step id of the shell that salloc starts on a node. */
#define SLURM_INTERACTIVE_STEP "4294967290"

/* Within a step, this kmpirun is one task's own business. */
static bool is_in_slurm_allocation(void)
{
	const char *step = getenv("SLURM_STEP_ID");

	return getenv("SLURM_JOB_ID") && getenv("SLURM_TASKS_PER_NODE") &&
	       (!step || !strcmp(step, SLURM_INTERACTIVE_STEP));
}

bool cluster_add_default_hosts(struct options *options)
{
	struct host_list *hosts = &options->programs[0].hosts;
	const char *hostfile = getenv("HYDRA_HOST_FILE") ?: getenv("PBS_NODEFILE");
	const char *tasks = getenv("SLURM_TASKS_PER_NODE");
	bool names_hosts = false;

	for (int i = 0; i < options->program_count; i++)
		names_hosts |= options->programs[i].hosts.count > 0;
	if (!names_hosts && is_in_slurm_allocation()) {
		if (host_list_parse_slurm(hosts, tasks))
			errx(EXIT_USAGE, "cannot read SLURM_TASKS_PER_NODE=%s", tasks);
		return true;
	}
	if (!hosts->count && hostfile && *hostfile)
		options_read_hostfile(hosts, hostfile);
	if (!hosts->count)
		host_list_add(hosts, "localhost", 1);
	return false;
}

static bool is_this_node(const char *name)
{
	char own[HOST_NAME_MAX + 1] = "";

	if (!strcmp(name, "localhost") || !strcmp(name, "127.0.0.1") || !strcmp(name, "::1"))
		return true;
	gethostname(own, sizeof(own) - 1);
	if (!strchr(name, '.'))
		own[strcspn(own, ".")] = '\0';
	return !strcasecmp(name, own);
}

bool cluster_is_only_this_node(const struct placement *placement, bool uses_slurm)
{
	/* A batch script runs on the allocation's first node; salloc's shell may run anywhere. */
	if (uses_slurm)
		return placement->nodes.count == 1 && getenv("SLURMD_NODENAME");
	for (int i = 0; i < placement->nodes.count; i++) {
		if (!is_this_node(placement->nodes.hosts[i].name))
			return false;
	}
	return true;
}

static void add_owned(struct strings *strings, char *text)
{
	strings_add(strings, text);
	free(text);
}

static void append(struct strings *strings, const struct strings *more)
{
	if (argz_append(&strings->bytes, &strings->size, more->bytes, more->size))
		allocated(NULL);
}

struct strings cluster_wrap_arguments(int argc, char **argv)
{
	struct strings wrapped = {};

	for (int i = 1; i < argc; i++)
		add_owned(&wrapped, format_text("+%s", argv[i]));
	return wrapped;
}

static char *join_host_lists(const struct options *options)
{
	char *text = NULL;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	for (int i = 0; i < options->program_count; i++) {
		const struct host_list *list = &options->programs[i].hosts;

		if (i)
			fputc('/', out);
		for (int j = 0; j < list->count; j++)
			fprintf(out, "[%s]:%d,", list->hosts[j].name, list->hosts[j].slots);
	}
	fclose(out);
	return allocated(text);
}

void cluster_parse_agent_options(struct options *options, int argc, char **argv)
{
	char *lists = argv[2];

	for (int i = 3; i < argc; i++)
		argv[i] += *argv[i] == '+';
	options->is_agent = true;
	options_parse(options, argc - 2, argv + 2);
	for (int i = 0; i < options->program_count; i++) {
		const char *list = strsep(&lists, "/") ?: "";

		if (*list || !i)
			options_read_hosts(&options->programs[i].hosts, AGENT_OPTION, list,
					   strlen(list));
	}
}

static void check_host(const char *name)
{
	const char *at = strchr(name, '@');
	const char *host = at ? at + 1 : name;
	struct addrinfo *addresses;
	int error = getaddrinfo(host, NULL, NULL, &addresses);

	if (error)
		errx(EXIT_FAILURE, "unknown host %s: %s", host, gai_strerror(error));
	freeaddrinfo(addresses);
	if (strchr(host, ':'))
		errx(EXIT_USAGE, "Hydra cannot take the IPv6 address %s; give the host's name",
		     host);
}

/*
 * Hydra ends a job whose rank 0 falls 64 KiB behind its input. So an agent on this node opens the
 * input itself, through the descriptor that stays open in this process.
 */
static void lend_input(void)
{
	struct stat input;
	char *path;
	int fd;

	if (fstat(STDIN_FILENO, &input) ||
	    !(S_ISFIFO(input.st_mode) ||
	      (S_ISREG(input.st_mode) && !lseek(STDIN_FILENO, 0, SEEK_CUR))))
		return;
	fd = open("/proc/self/fd/0", O_RDONLY | O_NONBLOCK);
	if (fd < 0 || !freopen("/dev/null", "r", stdin))
		return;
	path = format_text("/proc/%d/fd/%d", getpid(), fd);
	setenv(INPUT_VARIABLE, path, 1);
	free(path);
}

void cluster_borrow_input(int node)
{
	const char *path = getenv(INPUT_VARIABLE);

	if (path && !node) {
		int fd = open(path, O_RDONLY | O_NONBLOCK);

		if (fd < 0 || fcntl(fd, F_SETFL, 0) || dup2(fd, STDIN_FILENO) < 0)
			err(EXIT_FAILURE, "cannot open standard input as %s", path);
		close(fd);
	}
	unsetenv(INPUT_VARIABLE);
}

static void add_hydra(struct strings *command, const struct options *options,
		      const struct host_list *nodes)
{
	struct strings names = {};

	for (int i = 0; i < nodes->count; i++) {
		check_host(nodes->hosts[i].name);
		strings_add(&names, nodes->hosts[i].name);
	}
	argz_stringify(names.bytes, names.size, ',');
	strings_add(command, HYDRA);
	append(command, &options->hydra_arguments);
	strings_add(command, "-hosts");
	add_owned(command, names.bytes);
	strings_add(command, "-ppn");
	strings_add(command, "1");
	strings_add(command, "-n");
	add_owned(command, format_text("%d", nodes->count));
	if (is_this_node(nodes->hosts[0].name))
		lend_input();
	unsetenv("HYDRA_BINDING");
	unsetenv("HYDRA_HOST_FILE");
}

/* Agents end together, so --wait only limits how long the others outlive one that was killed. */
static void add_srun(struct strings *command, const struct host_list *nodes)
{
	static const char *const words[] = {
		"srun",	     "--mpi=pmi2",   "--ntasks-per-node=1",  "--whole",	  "--cpu-bind=none",
		"--input=0", "--export=ALL", "--kill-on-bad-exit=0", "--wait=30", "--quiet",
	};

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		strings_add(command, words[i]);
	add_owned(command, format_text("--nodes=%d", nodes->count));
	add_owned(command, format_text("--ntasks=%d", nodes->count));
}

void cluster_hand_over(const struct options *options, const struct placement *placement,
		       bool uses_slurm, const struct strings *wrapped)
{
	struct strings command = {};
	char **argv;

	if (uses_slurm)
		add_srun(&command, &placement->nodes);
	else
		add_hydra(&command, options, &placement->nodes);
	add_owned(&command, command_own_path());
	strings_add(&command, AGENT_OPTION);
	add_owned(&command, join_host_lists(options));
	append(&command, wrapped);

	argv = strings_to_array(&command, 0);
	execvp(argv[0], argv);
	err(EXIT_NOT_FOUND, "other hosts are reached through %s",
	    uses_slurm ? "srun" : HYDRA " (Debian's package mpich)");
}
