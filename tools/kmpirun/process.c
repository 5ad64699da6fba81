// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Starts ranks, each in a process group of its own.
 *
 * A rank inherits the reading end of a pipe, its lifeline, that is set to send SIGKILL to the
 * group when the other end closes. So the kernel ends the job if kmpirun itself is killed, ranks
 * behind shell wrappers included.
 */
#include "tools/kmpirun/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/kmpirun/memory.h"
#include "tools/kmpirun/pmi_server.h"

#define FILES_PER_RANK 5
#define SPARE_FILES 32
/* Shell scripts take descriptors up to 9 for their own. */
#define LOWEST_INHERITED_FD 10
#define CHILD_STACK_SIZE (64 << 10)
#define STAT_FLAGS_FIELD 9
#define PF_EXITING 0x4

struct launch {
	struct rank *rank;
	const struct command *command;
	const struct cpu_mask *mask;
	int standard[STDERR_FILENO + 1];
	int pmi;
	pid_t parent;
	sigset_t signal_mask;
	int error;
};

static struct rlimit original_file_limit;
/* Where every rank finds its PMI connection and lifeline: low numbers that kmpirun keeps free. */
static int pmi_slot, lifeline_slot;
/* Children of the shell that became kmpirun, such as the far end of "> >(tee log)". */
static char *inherited_children;

/* The first line of a small file, or NULL. */
static char *read_line_of(char *path)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;

	free(path);
	if (!file)
		return NULL;
	if (getline(&line, &size, file) < 0) {
		free(line);
		line = NULL;
	}
	fclose(file);
	return line;
}

/* Process ids, each between spaces. */
static char *list_children(void)
{
	char *line = read_line_of(format_text("/proc/self/task/%d/children", getpid()));
	char *list = format_text(" %s", line ?: "");

	free(line);
	return list;
}

void process_init(int rank_count)
{
	rlim_t needed = (rlim_t)rank_count * FILES_PER_RANK + SPARE_FILES;
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &original_file_limit);
	limit = (struct rlimit){ original_file_limit.rlim_max, original_file_limit.rlim_max };
	if (limit.rlim_max < needed)
		errx(EXIT_FAILURE,
		     "%d ranks on one node take %llu open files, and the limit is %llu (ulimit -Hn)",
		     rank_count, (unsigned long long)needed, (unsigned long long)limit.rlim_max);
	setrlimit(RLIMIT_NOFILE, &limit);

	pmi_slot = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, LOWEST_INHERITED_FD);
	lifeline_slot = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, LOWEST_INHERITED_FD);
	inherited_children = list_children();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static int enter_group(const struct launch *launch)
{
	int lifeline = launch->rank->lifeline[0];

	if (setpgid(0, 0) || prctl(PR_SET_PDEATHSIG, SIGKILL))
		return -1;
	fcntl(lifeline, F_SETOWN, -getpid());
	fcntl(lifeline, F_SETSIG, SIGKILL);
	fcntl(lifeline, F_SETFL, O_ASYNC);
	if (getppid() != launch->parent)
		_exit(EXIT_FAILURE);
	return 0;
}

static int place_descriptors(const struct launch *launch)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (dup2(launch->standard[fd], fd) < 0)
			return -1;
	}
	if (dup2(launch->pmi, pmi_slot) < 0 || dup2(launch->rank->lifeline[0], lifeline_slot) < 0)
		return -1;
	return setrlimit(RLIMIT_NOFILE, &original_file_limit);
}

/* Runs in kmpirun's memory, while kmpirun waits. */
__attribute__((no_sanitize("address"))) static int become_rank(void *argument)
{
	struct launch *launch = argument;
	const struct command *command = launch->command;

	if (launch->mask)
		sched_setaffinity(0, sizeof(*launch->mask), launch->mask->sets);
	if (!enter_group(launch) &&
	    (command->directory_fd == AT_FDCWD || !fchdir(command->directory_fd)) &&
	    !place_descriptors(launch)) {
		sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
		execvpe(command->path, command->argv, command->envp);
	}
	launch->error = errno;
	return EXIT_CANNOT_RUN;
}

static int open_descriptors(struct launch *launch)
{
	struct rank *rank = launch->rank;
	int ends[2];

	launch->standard[STDIN_FILENO] =
		rank->number ? open("/dev/null", O_RDONLY | O_CLOEXEC) : streams_open_input();
	launch->standard[STDOUT_FILENO] = stream_open(&rank->output, STDOUT_FILENO, rank->number);
	launch->standard[STDERR_FILENO] = stream_open(&rank->errors, STDERR_FILENO, rank->number);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (launch->standard[fd] < 0)
			return errno;
	}
	if (pipe2(rank->lifeline, O_CLOEXEC) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return errno;
	pmi_server_add(rank, ends[0]);
	launch->pmi = ends[1];
	return 0;
}

static void close_descriptors(const struct launch *launch)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (launch->standard[fd] >= 0)
			close(launch->standard[fd]);
	}
	if (launch->pmi >= 0)
		close(launch->pmi);
}

/* Sharing memory until the exec spares a copy of the page tables, and brings its error back. */
static int spawn(struct launch *launch)
{
	size_t stack_size = CHILD_STACK_SIZE;
	char *stack;
	sigset_t all;
	pid_t pid;

	/* To run a script without "#!", execvpe() copies the arguments onto the stack. */
	for (char **argument = launch->command->argv; *argument; argument++)
		stack_size += 2 * sizeof(long long);
	stack = allocated(malloc(stack_size));
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &launch->signal_mask);
	pid = clone(become_rank, stack + stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
	if (pid < 0)
		launch->error = errno;
	pthread_sigmask(SIG_SETMASK, &launch->signal_mask, NULL);
	free(stack);
	if (!launch->error)
		launch->rank->pid = pid;
	return launch->error;
}

int process_start(struct rank *rank, const struct cpu_mask *mask)
{
	const struct command *command = &job.commands[rank->program];
	char **variables = command->rank_variables;
	struct launch launch = {
		.rank = rank,
		.command = command,
		.mask = mask,
		.pmi = -1,
		.parent = getpid(),
	};
	int error = open_descriptors(&launch);

	variables[0] = format_text("PMI_FD=%d", pmi_slot);
	variables[1] = format_text("PMI_RANK=%d", rank->number);
	variables[2] = format_text("PMI_SIZE=%d", job.placement->size);
	variables[3] = format_text("MPI_LOCALRANKID=%td", rank - job.ranks);
	variables[4] = format_text("MPI_LOCALNRANKS=%d", job.rank_count);
	error = error ?: spawn(&launch);
	for (int i = 0; i < RANK_VARIABLES; i++)
		free(variables[i]);
	close_descriptors(&launch);
	return error;
}

void process_signal(const struct rank *rank, int number)
{
	/* A rank that moved to another group is still reached itself. */
	if (rank->pid && (kill(-rank->pid, number) || getpgid(rank->pid) != rank->pid))
		kill(rank->pid, number);
}

bool process_is_exiting(const struct rank *rank)
{
	char *line = rank->pid ? read_line_of(format_text("/proc/%d/stat", rank->pid)) : NULL;
	/* The second field is the program's name, which may hold anything. */
	const char *field = line ? strrchr(line, ')') : NULL;
	bool is_exiting;

	for (int i = 2; field && i < STAT_FLAGS_FIELD; i++)
		field = strchr(field + 1, ' ');
	is_exiting = field && (strtoul(field, NULL, 10) & PF_EXITING);
	free(line);
	return is_exiting;
}

char *process_name_lifeline(const struct rank *rank)
{
	struct stat pipe = {};

	fstat(rank->lifeline[0], &pipe);
	return format_text("%d,%llu", lifeline_slot, (unsigned long long)pipe.st_ino);
}

void process_cut_lifeline(struct rank *rank)
{
	if (rank->lifeline[0] < 0)
		return;
	close(rank->lifeline[1]);
	close(rank->lifeline[0]);
	rank->lifeline[0] = -1;
}

void process_disarm_lifeline(const struct rank *rank)
{
	if (rank->lifeline[0] >= 0)
		fcntl(rank->lifeline[0], F_SETFL, 0);
}

static bool is_inherited(pid_t pid)
{
	char word[sizeof(" -2147483648 ")];

	snprintf(word, sizeof(word), " %d ", pid);
	return strstr(inherited_children, word);
}

/* As the subreaper, kmpirun adopts the children of each process that it kills. */
void process_kill_orphans(void)
{
	bool killed_any;

	do {
		char *children = list_children(), *next = children;
		pid_t pid;

		killed_any = false;
		while ((pid = (pid_t)strtol(next, &next, 10)) > 0) {
			if (!is_inherited(pid) && !kill(pid, SIGKILL) && waitpid(pid, NULL, 0) > 0)
				killed_any = true;
		}
		free(children);
	} while (killed_any);
}
