// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The PMI-1 client, for kmpirun, Hydra and srun --mpi=pmi2.
 *
 * One call and one barrier can be outstanding at once. Their replies differ by name, and whichever
 * thread is reading hands the other its reply.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/boot/launcher_client.h"
#include "lib/boot/pmi_line.h"

#define DRAIN_STEP_US 200
#define DRAIN_STEPS 2500
#define ABORT_WAIT_MS 1000
/* Slurm reads 1,024 bytes of a request, names included, whatever it says of its limits. */
#define PIECE_SIZE 640

static struct {
	int fd;
	int lifeline;
	int rank;
	int size;
	char space[KMPI_PMI_NAME_MAX];

	/* Held from a call's request to its reply. Taken before `lock`. */
	pthread_mutex_t call_lock;

	/* Guards the rest; `input` belongs to the thread that set `reading`. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool reading;
	bool in_barrier;
	struct kmpi_pmi_line *wanted_reply;
	int error;
	struct kmpi_pmi_input input;
} pmi = {
	.fd = -1,
	.lifeline = -1,
	.call_lock = PTHREAD_MUTEX_INITIALIZER,
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER,
};

static int send_line(const char *text)
{
	size_t left = strlen(text);

	while (left) {
		ssize_t sent = send(pmi.fd, text, left, MSG_NOSIGNAL);

		if (sent < 0 && errno == EINTR)
			continue;
		if (sent < 0)
			return -errno;
		text += sent;
		left -= sent;
	}
	return 0;
}

static int read_line(struct kmpi_pmi_line *line)
{
	struct kmpi_pmi_input *input = &pmi.input;
	int error;

	while ((error = kmpi_pmi_line_take(input, line)) == -EAGAIN) {
		ssize_t size = read(pmi.fd, input->bytes + input->used,
				    sizeof(input->bytes) - input->used);

		if (size < 0 && errno == EINTR)
			continue;
		if (size <= 0)
			return -ECONNRESET;
		input->used += size;
	}
	return error;
}

/* Waits, with `lock` held, until one more reply has been handed over. */
static void await_reply(void)
{
	struct kmpi_pmi_line line;
	int error;

	if (pmi.reading) {
		pthread_cond_wait(&pmi.changed, &pmi.lock);
		return;
	}
	pmi.reading = true;
	pthread_mutex_unlock(&pmi.lock);
	error = read_line(&line);
	pthread_mutex_lock(&pmi.lock);
	pmi.reading = false;

	if (error) {
		pmi.error = error;
	} else if (kmpi_pmi_line_is(&line, "barrier_out")) {
		pmi.in_barrier = false;
	} else if (pmi.wanted_reply) {
		*pmi.wanted_reply = line;
		pmi.wanted_reply = NULL;
	}
	pthread_cond_broadcast(&pmi.changed);
}

/* Gives the far end a moment to read what was written. `request` counts the unread bytes. */
static void await_drained(int fd, unsigned long request)
{
	int unread;

	for (int i = 0; i < DRAIN_STEPS && !ioctl(fd, request, &unread) && unread; i++)
		usleep(DRAIN_STEP_US);
}

/* Returns -ENOENT if the launcher refuses the request. */
__attribute__((format(printf, 3, 4))) static int call(struct kmpi_pmi_line *reply,
						      const char *expected, const char *format, ...)
{
	char request[KMPI_PMI_LINE_MAX];
	va_list arguments;
	const char *code;
	bool in_barrier;
	int error;

	va_start(arguments, format);
	vsnprintf(request, sizeof(request), format, arguments);
	va_end(arguments);

	pthread_mutex_lock(&pmi.call_lock);
	pthread_mutex_lock(&pmi.lock);
	pmi.wanted_reply = reply;
	in_barrier = pmi.in_barrier;
	pthread_mutex_unlock(&pmi.lock);

	/* Slurm takes whatever one read returns for one command. */
	if (in_barrier)
		await_drained(pmi.fd, SIOCOUTQ);
	error = send_line(request);

	pthread_mutex_lock(&pmi.lock);
	while (!error && pmi.wanted_reply) {
		error = pmi.error;
		if (!error)
			await_reply();
	}
	pmi.wanted_reply = NULL;
	pthread_mutex_unlock(&pmi.lock);
	pthread_mutex_unlock(&pmi.call_lock);

	if (error)
		return error;
	if (!kmpi_pmi_line_is(reply, expected))
		return -EPROTO;
	code = kmpi_pmi_line_get(reply, "rc");
	return code && strcmp(code, "0") != 0 ? -ENOENT : 0;
}

static int pmi_barrier(void)
{
	int error;

	pthread_mutex_lock(&pmi.call_lock);
	pthread_mutex_lock(&pmi.lock);
	pmi.in_barrier = true;
	error = send_line("cmd=barrier_in\n");
	pthread_mutex_unlock(&pmi.call_lock);

	while (!error && pmi.in_barrier) {
		error = pmi.error;
		if (!error)
			await_reply();
	}
	pthread_mutex_unlock(&pmi.lock);
	return error;
}

static int copy_field(const struct kmpi_pmi_line *line, const char *key, char *to, size_t size)
{
	const char *value = kmpi_pmi_line_get(line, key);

	if (!value || strlen(value) >= size)
		return -EPROTO;
	memcpy(to, value, strlen(value) + 1);
	return 0;
}

/* A value that fills a piece goes on under its key and a '+', behind another '+'. */
static int pmi_put(const char *key, const char *value)
{
	struct kmpi_pmi_line reply;
	int error = call(&reply, "put_result", "cmd=put kvsname=%s key=%s value=%.*s\n", pmi.space,
			 key, PIECE_SIZE, value);

	if (error || strlen(value) < PIECE_SIZE)
		return error;
	return call(&reply, "put_result", "cmd=put kvsname=%s key=%s+ value=+%s\n", pmi.space, key,
		    value + PIECE_SIZE);
}

static int get_piece(const char *key, const char *suffix, char *to, size_t size)
{
	struct kmpi_pmi_line reply;
	int error =
		call(&reply, "get_result", "cmd=get kvsname=%s key=%s%s\n", pmi.space, key, suffix);

	return error ?: copy_field(&reply, "value", to, size);
}

static int pmi_get(int rank, const char *key, char value[KMPI_LAUNCHER_VALUE_MAX])
{
	char rest[KMPI_LAUNCHER_VALUE_MAX - PIECE_SIZE + 1] = "";
	int error = get_piece(key, "", value, KMPI_LAUNCHER_VALUE_MAX);

	if (error || strlen(value) != PIECE_SIZE)
		return error;
	error = get_piece(key, "+", rest, sizeof(rest));
	memcpy(value + PIECE_SIZE, rest + 1, sizeof(rest) - 1);
	return error;
}

static int adopt_descriptor(const char *text)
{
	struct stat file;
	int fd;

	if (kmpi_parse_int(text, &fd) || fstat(fd, &file) || !S_ISSOCK(file.st_mode))
		return -EBADF;
	if (kmpi_parse_int(getenv("PMI_RANK"), &pmi.rank) ||
	    kmpi_parse_int(getenv("PMI_SIZE"), &pmi.size))
		return -EINVAL;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	pmi.fd = fd;
	return 0;
}

static int connect_to(const char *host_and_port)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(host_and_port, ':');
	struct addrinfo *addresses;
	char host[NI_MAXHOST];
	int error = -EHOSTUNREACH;

	if (!colon)
		return -EINVAL;
	snprintf(host, sizeof(host), "%.*s", (int)(colon - host_and_port), host_and_port);
	if (getaddrinfo(host, colon + 1, &hints, &addresses))
		return error;
	for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
		int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (fd >= 0 && !connect(fd, address->ai_addr, address->ai_addrlen)) {
			pmi.fd = fd;
			break;
		}
		error = -errno;
		if (fd >= 0)
			close(fd);
	}
	freeaddrinfo(addresses);
	return pmi.fd < 0 ? error : 0;
}

static int read_setting(const char *key, int *number)
{
	struct kmpi_pmi_line line;

	return read_line(&line) ?: kmpi_parse_int(kmpi_pmi_line_get(&line, key), number);
}

/* A launcher that listens on a port learns who called, then sends three settings. */
static int introduce(const char *host_and_port)
{
	struct kmpi_pmi_line reply;
	int id, debug, error;

	error = kmpi_parse_int(getenv("PMI_ID"), &id) ?: connect_to(host_and_port);
	if (error)
		return error;
	error = call(&reply, "initack", "cmd=initack pmiid=%d\n", id);
	if (error)
		return error;
	error = read_setting("size", &pmi.size) ?: read_setting("rank", &pmi.rank);
	return error ?: read_setting("debug", &debug);
}

static int open_connection(void)
{
	const char *name = getenv("PMI_FD") ? "PMI_FD" : "PMI_PORT";
	const char *value = getenv(name) ?: "";
	int error = getenv("PMI_FD") ? adopt_descriptor(value) : introduce(value);

	if (!error && (pmi.rank < 0 || pmi.rank >= pmi.size))
		error = -EINVAL;
	if (error) {
		fprintf(stderr, "kmpi: cannot reach the launcher at %s=%s: %s%s\n", name, value,
			strerror(-error),
			error == -EBADF ? "; keep it open in wrappers, or unset it to run alone" :
					  "");
		pmi.fd = -1;
		return error;
	}
	/* A program that this rank starts is a job of its own. */
	unsetenv("PMI_FD");
	unsetenv("PMI_PORT");
	return 0;
}

/*
 * kmpirun names an inherited pipe that closes when it dies, as "descriptor,inode". Its own watch
 * on that pipe reaches only the process group, which a wrapper such as timeout(1) has us leave.
 */
static void hold_lifeline(const char *text)
{
	char path[sizeof("/proc/self/fd/-9223372036854775808")], *rest;
	struct stat file;

	snprintf(path, sizeof(path), "/proc/self/fd/%ld", strtol(text, &rest, 10));
	if (*rest != ',' || stat(path, &file) || !S_ISFIFO(file.st_mode) ||
	    file.st_ino != strtoull(rest + 1, NULL, 10))
		return;
	pmi.lifeline = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (pmi.lifeline < 0)
		return;
	fcntl(pmi.lifeline, F_SETOWN, getpid());
	fcntl(pmi.lifeline, F_SETSIG, SIGKILL);
	fcntl(pmi.lifeline, F_SETFL, O_ASYNC);
}

static int greet(struct kmpi_job *job, bool *can_rejoin)
{
	struct kmpi_pmi_line reply;
	int error;

	error = call(&reply, "response_to_init", "cmd=init pmi_version=1 pmi_subversion=1\n");
	if (error)
		return error;
	*can_rejoin = kmpi_pmi_line_get(&reply, "kmpi_rejoin");
	hold_lifeline(kmpi_pmi_line_get(&reply, "kmpi_lifeline") ?: "");

	error = call(&reply, "my_kvsname", "cmd=get_my_kvsname\n");
	if (error)
		return error;
	error = copy_field(&reply, "kvsname", pmi.space, sizeof(pmi.space));
	if (error)
		return error;

	error = call(&reply, "appnum", "cmd=get_appnum\n");
	return error ?: kmpi_parse_int(kmpi_pmi_line_get(&reply, "appnum"), &job->program_index);
}

static int pmi_join(struct kmpi_job *job, bool *can_rejoin)
{
	int error = pmi.fd < 0 ? open_connection() : 0;

	if (error)
		return error;
	error = greet(job, can_rejoin);
	if (error) {
		fprintf(stderr, "kmpi: the launcher does not answer in PMI-1: %s\n",
			strerror(-error));
		return error;
	}
	job->rank = pmi.rank;
	job->size = pmi.size;
	/* Slurm's answer for a job of one program is -1. */
	if (job->program_index < 0)
		job->program_index = 0;
	return 0;
}

static void pmi_leave(void)
{
	struct kmpi_pmi_line reply;

	call(&reply, "finalize_ack", "cmd=finalize\n");
	if (pmi.lifeline < 0)
		return;
	/* A forked child may keep the pipe open, so closing would not end the watch. */
	fcntl(pmi.lifeline, F_SETFL, 0);
	close(pmi.lifeline);
	pmi.lifeline = -1;
}

/* Takes no lock: another thread may hold one for as long as the launcher keeps it waiting. */
static void pmi_abort(int status)
{
	struct pollfd hangup = { .fd = pmi.fd };
	char request[64];

	/* Hydra drops the output that it has not read yet, which would be the reason. */
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		struct stat file;

		if (!fstat(fd, &file) && S_ISFIFO(file.st_mode))
			await_drained(fd, FIONREAD);
	}
	await_drained(pmi.fd, SIOCOUTQ);
	snprintf(request, sizeof(request), "cmd=abort exitcode=%d\n", status);
	/* Staying until the launcher acts keeps peers from reporting this rank's loss instead. */
	if (!send_line(request))
		poll(&hangup, 1, ABORT_WAIT_MS);
}

const struct kmpi_launcher_client kmpi_pmi_client = {
	.join = pmi_join,
	.leave = pmi_leave,
	.put = pmi_put,
	.get = pmi_get,
	.barrier = pmi_barrier,
	.abort = pmi_abort,
};
