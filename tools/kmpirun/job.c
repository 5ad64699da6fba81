// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Starts this node's ranks, watches them, and decides how the job ends.
 *
 * A job that fails goes through phases: its ranks get a signal that they can catch, then SIGKILL.
 * Output is passed on throughout, and the cause is printed last.
 */
#include "tools/kmpirun/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/kmpirun/agent.h"
#include "tools/kmpirun/memory.h"
#include "tools/kmpirun/pmi_server.h"
#include "tools/kmpirun/process.h"

#define EXIT_TIMEOUT 124
#define EXIT_SIGNAL_BASE 128
#define FAILURE_GRACE_MS 500
#define SIGNAL_GRACE_MS 3000
/* After a signal kmpirun leaves within this time, even if nobody reads its output. */
#define LAST_RESORT_S 5
/* Lets the node where a rank crashed end the job before those whose ranks abort in consequence. */
#define AGENT_ABORT_DELAY_MS 250

enum phase {
	RUNNING,
	ABORTING,
	SIGNALLED,
	KILLED
};

struct job job;

static struct {
	enum phase phase;
	long long deadline_ms; /* of the phase; 0 for none */
	bool has_status;
	int status;
	char *cause;
	bool is_recalled;
	bool lost_rank; /* so there may be processes that nobody looks after */
} outcome;

static struct watch signal_watch;
static int signal_pipe[2];
static volatile sig_atomic_t ending_signal;

static void signal_ranks(int number)
{
	for (int i = 0; i < job.rank_count; i++)
		process_signal(&job.ranks[i], number);
}

static void enter_phase(enum phase phase, int duration_ms)
{
	outcome.phase = phase;
	outcome.deadline_ms = duration_ms ? loop_now_ms() + duration_ms : 0;
}

/* Stopping all first keeps one rank from reporting another's end as a failure. */
static void ask_ranks_to_end(int number, int grace_ms)
{
	enter_phase(SIGNALLED, grace_ms);
	signal_ranks(SIGSTOP);
	signal_ranks(number);
	signal_ranks(SIGCONT);
}

static void kill_ranks(void)
{
	enter_phase(KILLED, 0);
	signal_ranks(SIGKILL);
}

static void note_status(int status)
{
	if (outcome.has_status)
		return;
	outcome.has_status = true;
	outcome.status = status;
	agent_note_failure(status);
}

void job_fail(int status, const char *format, ...)
{
	va_list arguments;

	if (outcome.phase != RUNNING)
		return;
	note_status(status);
	va_start(arguments, format);
	if (vasprintf(&outcome.cause, format, arguments) < 0)
		outcome.cause = NULL;
	va_end(arguments);
	ask_ranks_to_end(SIGTERM, FAILURE_GRACE_MS);
}

/* Peers can notice a crash, and abort, before the kernel tells kmpirun of it. */
void job_abort(struct rank *rank, int status)
{
	if (outcome.phase != RUNNING)
		return;
	for (int i = 0; i < job.rank_count && !job.options->keep_going; i++)
		job.ranks[i].failed_before_abort =
			&job.ranks[i] != rank && process_is_exiting(&job.ranks[i]);
	note_status(status);
	outcome.cause = format_text("rank %d aborted the job with status %d", rank->number, status);
	if (job.options->is_agent)
		enter_phase(ABORTING, AGENT_ABORT_DELAY_MS);
	else
		ask_ranks_to_end(SIGTERM, FAILURE_GRACE_MS);
}

static int first_ended_rank(int node)
{
	int number = 0;

	for (int i = 0; node == job.node && i < job.rank_count; i++) {
		if (!job.ranks[i].pid)
			return job.ranks[i].number;
	}
	while (job.placement->node_of_rank[number] != node)
		number++;
	return number;
}

void job_fail_for_absence(int node)
{
	job_fail(EXIT_FAILURE,
		 "rank %d exited without calling MPI_Init, which other ranks wait for",
		 first_ended_rank(node));
}

static void output_failed(int error)
{
	if (error != EPIPE) {
		job_fail(EXIT_FAILURE, "cannot write the output: %s", strerror(error));
	} else if (outcome.phase == RUNNING) {
		note_status(EXIT_SIGNAL_BASE + SIGPIPE);
		ask_ranks_to_end(SIGTERM, FAILURE_GRACE_MS);
	}
}

static char *describe_end(const struct rank *rank, int wait_status)
{
	const char *name = job.commands[rank->program].argv[0];

	if (WIFSIGNALED(wait_status))
		return format_text("rank %d (%s) was killed by signal %d (%s)", rank->number, name,
				   WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
	return format_text("rank %d (%s) exited with status %d%s", rank->number, name,
			   WEXITSTATUS(wait_status),
			   rank->joined ? " without calling MPI_Finalize" : "");
}

static void report(const char *message)
{
	char host[256] = "";

	if (job.options->is_agent && !gethostname(host, sizeof(host) - 1))
		fprintf(stderr, "kmpirun on %s: %s\n", host, message);
	else
		fprintf(stderr, "kmpirun: %s\n", message);
}

static void rank_failed(struct rank *rank, int wait_status)
{
	int status = WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status) :
		     WEXITSTATUS(wait_status) ?:
						EXIT_FAILURE;
	bool has_finalized = rank->stays && !rank->joined;
	char *message = describe_end(rank, wait_status);

	if (rank->failed_before_abort && !has_finalized) {
		for (int i = 0; i < job.rank_count; i++)
			job.ranks[i].failed_before_abort = false;
		outcome.status = status;
		free(outcome.cause);
		outcome.cause = message;
		return;
	}
	if (outcome.phase == RUNNING && (has_finalized || job.options->keep_going)) {
		note_status(status);
		if (!has_finalized || WIFSIGNALED(wait_status)) {
			outcome.lost_rank = true;
			process_cut_lifeline(rank);
			report(message);
		}
	} else {
		job_fail(status, "%s", message);
	}
	free(message);
}

static void rank_ended(struct rank *rank, int wait_status)
{
	rank->pid = 0;
	job.running--;
	pmi_server_drain(rank);
	stream_drain(&rank->output);
	stream_drain(&rank->errors);
	if (wait_status || rank->joined)
		rank_failed(rank, wait_status);
	pmi_server_remove(rank);
}

static void reap(void)
{
	int wait_status;
	pid_t pid;

	while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
		for (int i = 0; i < job.rank_count; i++) {
			if (job.ranks[i].pid == pid)
				rank_ended(&job.ranks[i], wait_status);
		}
	}
}

static bool ends_job(int number)
{
	return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

static void on_signal(int number)
{
	unsigned char byte = number;
	int saved_errno = errno;

	/* The lifelines take the ranks along. */
	if (number == SIGALRM && !ending_signal && job.options->timeout_s)
		_exit(EXIT_TIMEOUT);
	if (number == SIGALRM)
		_exit(EXIT_SIGNAL_BASE + (ending_signal ?: SIGALRM));
	if (ends_job(number) && !ending_signal) {
		ending_signal = number;
		alarm(LAST_RESORT_S);
	}
	/* A full pipe has the loop's attention already. */
	if (write(signal_pipe[1], &byte, 1) < 0)
		errno = saved_errno;
}

/* The node that failed gives the status and the cause. */
static void obey_recall(void)
{
	if (outcome.phase > ABORTING)
		return;
	outcome.is_recalled = true;
	ask_ranks_to_end(SIGTERM, FAILURE_GRACE_MS);
}

static void serve_signal(int number)
{
	if (number == AGENT_RECALL_SIGNAL && job.options->is_agent && agent_is_under_slurm()) {
		obey_recall();
	} else if (ends_job(number) && outcome.phase == RUNNING) {
		note_status(EXIT_SIGNAL_BASE + number);
		ask_ranks_to_end(number, SIGNAL_GRACE_MS);
	} else if (number == SIGINT) {
		kill_ranks();
	} else if (number == SIGTSTP) {
		signal_ranks(SIGTSTP);
		raise(SIGSTOP);
	} else if (number == SIGCONT || number == SIGUSR1 || number == SIGUSR2) {
		signal_ranks(number);
	}
}

static void signals_readable(struct watch *watch)
{
	unsigned char numbers[256];
	ssize_t count = read(watch->fd, numbers, sizeof(numbers));

	for (ssize_t i = 0; i < count; i++)
		serve_signal(numbers[i]);
	reap();
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGCHLD, SIGINT,	 SIGTERM, SIGHUP,
				       SIGQUIT, SIGALRM, SIGPIPE, SIGTSTP,
				       SIGCONT, SIGUSR1, SIGUSR2, AGENT_RECALL_SIGNAL };
	const struct sigaction action = { .sa_handler = on_signal,
					  .sa_flags = SA_RESTART | SA_NOCLDSTOP };
	sigset_t caught;

	if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK))
		err(EXIT_FAILURE, "pipe");
	loop_watch(&signal_watch, signal_pipe[0], signals_readable);
	sigemptyset(&caught);
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
		struct sigaction before;

		sigaction(numbers[i], NULL, &before);
		/* nohup asks for that. */
		if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
		sigaddset(&caught, numbers[i]);
	}
	pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}

static void serve_deadline(void)
{
	if (outcome.phase == RUNNING)
		job_fail(EXIT_TIMEOUT, "the job ran past its -timeout of %d s",
			 job.options->timeout_s);
	else if (outcome.phase == ABORTING)
		ask_ranks_to_end(SIGTERM, FAILURE_GRACE_MS);
	else
		kill_ranks();
}

static void serve_events(void)
{
	long long prompt_ms = streams_prompt_deadline_ms();

	loop_run_once(prompt_ms && (!outcome.deadline_ms || prompt_ms < outcome.deadline_ms) ?
			      prompt_ms :
			      outcome.deadline_ms);
	if (outcome.deadline_ms && loop_now_ms() >= outcome.deadline_ms)
		serve_deadline();
	if (!prompt_ms || loop_now_ms() < prompt_ms)
		return;
	for (int i = 0; i < job.rank_count; i++) {
		stream_show_prompt(&job.ranks[i].output);
		stream_show_prompt(&job.ranks[i].errors);
	}
}

static void list_ranks(void)
{
	const struct placement *placement = job.placement;
	int count = 0, number = 0;

	for (int i = 0; i < placement->size; i++)
		count += placement->node_of_rank[i] == job.node;
	process_init(count);
	job.ranks = allocated(calloc(count ?: 1, sizeof(*job.ranks)));
	for (int program = 0; program < job.options->program_count; program++) {
		for (int i = 0; i < job.options->programs[program].rank_count; i++, number++) {
			if (placement->node_of_rank[number] != job.node)
				continue;
			job.ranks[job.rank_count++] = (struct rank){
				.number = number,
				.program = program,
				.lifeline = { -1, -1 },
				.output.watch.fd = -1,
				.errors.watch.fd = -1,
				.pmi.fd = -1,
			};
		}
	}
}

static void prepare_commands(void)
{
	char *complaint = NULL;
	int status = 0;

	job.commands = allocated(calloc(job.options->program_count, sizeof(*job.commands)));
	for (int i = 0; i < job.rank_count && !status; i++) {
		int program = job.ranks[i].program;

		if (!job.commands[program].argv)
			status = command_init(&job.commands[program], job.options,
					      &job.options->programs[program], &complaint);
	}
	/* A later node with the same complaint waits for the first to end the job. */
	if (job.options->is_agent && !agent_elect_reporter(status)) {
		while (outcome.phase == RUNNING)
			serve_events();
	}
	if (status)
		job_fail(status, "%s", complaint);
	free(complaint);
}

static void report_binding(const struct rank *rank, const struct cpu_mask *mask)
{
	char *cpus = mask ? binding_describe(mask) : NULL;
	char *message =
		mask ? format_text("rank %d is bound to processors %s", rank->number, cpus) :
		       format_text("rank %d is not bound", rank->number);

	report(message);
	free(message);
	free(cpus);
}

static void start_ranks(void)
{
	struct cpu_mask allowed = {}, *masks;

	sched_getaffinity(0, sizeof(allowed), allowed.sets);
	masks = binding_choose(job.options->bind_to, &allowed, job.rank_count);
	for (int i = 0; i < job.rank_count && outcome.phase == RUNNING && !ending_signal; i++) {
		struct rank *rank = &job.ranks[i];
		int error = process_start(rank, masks ? &masks[i] : NULL);

		if (error)
			job_fail(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
				 "cannot run %s as rank %d: %s",
				 job.commands[rank->program].argv[0], rank->number,
				 error == ENOENT ? "its interpreter is missing" : strerror(error));
		else if (job.options->report_bindings)
			report_binding(rank, masks ? &masks[i] : NULL);
		job.running += !error;
	}
	free(masks);
}

/* After a clean end, a filter behind a rank may still have output, and a daemon may stay. */
static void clean_up(void)
{
	while (outcome.phase == RUNNING && !outcome.lost_rank && streams_open_count())
		serve_events();
	for (int i = 0; i < job.rank_count; i++) {
		if (outcome.phase == RUNNING && !outcome.lost_rank)
			process_disarm_lifeline(&job.ranks[i]);
		process_cut_lifeline(&job.ranks[i]);
	}
	if (outcome.phase != RUNNING || outcome.lost_rank)
		process_kill_orphans();
	for (int i = 0; i < job.rank_count; i++) {
		stream_drain(&job.ranks[i].output);
		stream_close(&job.ranks[i].output);
		stream_drain(&job.ranks[i].errors);
		stream_close(&job.ranks[i].errors);
	}
}

static int finish_with_other_nodes(void)
{
	if (outcome.phase == RUNNING)
		agent_begin_finish();
	while (outcome.phase == RUNNING && !agent_has_finished(&outcome.status))
		serve_events();
	if (outcome.is_recalled)
		return EXIT_SUCCESS;
	if (outcome.cause)
		report(outcome.cause);
	agent_leave(outcome.status, outcome.phase != RUNNING);
	return outcome.status;
}

/* The loop cannot keep the deadline while a reader of the output blocks it. */
static void start_clock(int timeout_s)
{
	outcome.deadline_ms = loop_now_ms() + timeout_s * 1000LL;
	alarm((unsigned int)timeout_s + LAST_RESORT_S);
}

int job_run(const struct options *options, const struct placement *placement, int node)
{
	const struct stream_settings settings = {
		.tag_lines = options->tag_output,
		.only_one_rank = placement->size == 1,
		.shares_sink = options->is_agent,
		.write_failed = output_failed,
	};

	job = (struct job){ .options = options, .placement = placement, .node = node };
	streams_init(&settings);
	list_ranks();
	catch_signals();
	prepare_commands();
	if (outcome.phase == RUNNING) {
		if (options->timeout_s)
			start_clock(options->timeout_s);
		start_ranks();
	}
	while (job.running || (ending_signal && outcome.phase == RUNNING) ||
	       outcome.phase == ABORTING)
		serve_events();
	clean_up();
	if (options->is_agent)
		return finish_with_other_nodes();
	if (outcome.cause)
		report(outcome.cause);
	return outcome.status;
}
