// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Passes the ranks' output on in whole lines, and the terminal's input to rank 0. */
#include "tools/kmpirun/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tools/kmpirun/memory.h"

#define READ_SIZE 65536
/* A longer line is passed on in pieces. */
#define HELD_MAX (1 << 20)
/* More than a pipe can hold, so that a drain ends even if a stray process keeps writing. */
#define DRAIN_MAX (2 << 20)
#define PROMPT_DELAY_MS 100
#define BACKGROUND_RETRY_US 200000

static struct stream_settings settings;
static bool is_terminal[STDERR_FILENO + 1];
static bool is_broken[STDERR_FILENO + 1];
static long long prompt_deadline_ms;
static int open_count;

void streams_init(const struct stream_settings *chosen)
{
	settings = *chosen;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		is_terminal[fd] = isatty(fd);
}

static int write_all(int fd, const char *bytes, size_t size)
{
	while (size) {
		struct pollfd room = { .fd = fd, .events = POLLOUT };
		ssize_t written = write(fd, bytes, size);

		if (written >= 0) {
			bytes += written;
			size -= written;
		} else if (errno == EAGAIN) {
			poll(&room, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

static int write_tagged(const struct stream *stream, const char *bytes, size_t size)
{
	size_t tag_max = sizeof("[-2147483648] ");
	char *line = allocated(malloc(tag_max + size));
	int tag_size = snprintf(line, tag_max, "[%d] ", stream->rank);
	int error;

	memcpy(line + tag_size, bytes, size);
	error = write_all(stream->sink, line, tag_size + size);
	free(line);
	return error;
}

/* A write of up to PIPE_BUF bytes stays in one piece on its way through Hydra. */
static size_t next_write_size(const char *bytes, size_t size)
{
	const char *end = NULL;

	if (!settings.tag_lines && (!settings.shares_sink || size <= PIPE_BUF))
		return size;
	if (!settings.tag_lines)
		end = memrchr(bytes, '\n', PIPE_BUF);
	end = end ?: memchr(bytes, '\n', size);
	return end ? (size_t)(end + 1 - bytes) : size;
}

static void pass_on(struct stream *stream, const char *bytes, size_t size)
{
	while (size && !is_broken[stream->sink]) {
		size_t piece = next_write_size(bytes, size);
		int error = settings.tag_lines && !stream->in_mid_line ?
				    write_tagged(stream, bytes, piece) :
				    write_all(stream->sink, bytes, piece);

		stream->in_mid_line = bytes[piece - 1] != '\n';
		bytes += piece;
		size -= piece;
		if (error) {
			is_broken[stream->sink] = true;
			settings.write_failed(error);
		}
	}
}

static void hold(struct stream *stream, const char *bytes, size_t size)
{
	if (!size)
		return;
	stream->held = allocated(realloc(stream->held, stream->held_size + size));
	memcpy(stream->held + stream->held_size, bytes, size);
	stream->held_size += size;
}

static void release_held(struct stream *stream)
{
	pass_on(stream, stream->held, stream->held_size);
	free(stream->held);
	stream->held = NULL;
	stream->held_size = 0;
}

static void take(struct stream *stream, const char *bytes, size_t size)
{
	const char *last = settings.only_one_rank ? bytes + size - 1 : memrchr(bytes, '\n', size);
	size_t whole = last ? last + 1 - bytes : 0;

	if (whole && stream->held_size) {
		hold(stream, bytes, whole);
		release_held(stream);
	} else {
		pass_on(stream, bytes, whole);
	}
	hold(stream, bytes + whole, size - whole);
	if (stream->held_size >= HELD_MAX)
		release_held(stream);
	if (stream->held_size && is_terminal[stream->sink] && !streams_prompt_deadline_ms())
		prompt_deadline_ms = loop_now_ms() + PROMPT_DELAY_MS;
}

static size_t read_once(struct stream *stream)
{
	static char bytes[READ_SIZE];
	ssize_t size = read(stream->watch.fd, bytes, sizeof(bytes));

	if (size > 0)
		take(stream, bytes, size);
	else if (!size || errno != EAGAIN)
		stream_close(stream);
	return size > 0 ? size : 0;
}

static void stream_readable(struct watch *watch)
{
	read_once(container_of(watch, struct stream, watch));
}

/* On a terminal of its own, a rank's stdio sends each line as it is printed. */
static int open_terminal(int ends[2], int sink)
{
	struct winsize window = {};
	struct termios raw = {};

	cfmakeraw(&raw);
	cfsetspeed(&raw, B38400);
	ioctl(sink, TIOCGWINSZ, &window);
	if (openpty(&ends[0], &ends[1], NULL, &raw, &window))
		return -1;
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	fcntl(ends[1], F_SETFD, FD_CLOEXEC);
	return 0;
}

int stream_open(struct stream *stream, int sink, int rank)
{
	bool wants_terminal = sink == STDOUT_FILENO && is_terminal[sink];
	int ends[2];

	*stream = (struct stream){ .watch.fd = -1, .sink = sink, .rank = rank };
	if ((!wants_terminal || open_terminal(ends, sink)) && pipe2(ends, O_CLOEXEC))
		return -1;
	loop_watch(&stream->watch, ends[0], stream_readable);
	open_count++;
	return ends[1];
}

void stream_drain(struct stream *stream)
{
	size_t total = 0, size = 1;

	while (stream->watch.fd >= 0 && size && total < DRAIN_MAX) {
		size = read_once(stream);
		total += size;
	}
}

void stream_close(struct stream *stream)
{
	if (stream->watch.fd < 0)
		return;
	loop_close(&stream->watch);
	open_count--;
	release_held(stream);
	/* Or the next rank's tag would stand in this one's last line. */
	if (settings.tag_lines && stream->in_mid_line)
		pass_on(stream, "\n", 1);
}

void stream_show_prompt(struct stream *stream)
{
	prompt_deadline_ms = 0;
	if (is_terminal[stream->sink])
		release_held(stream);
}

long long streams_prompt_deadline_ms(void)
{
	return prompt_deadline_ms;
}

int streams_open_count(void)
{
	return open_count;
}

/* With every signal blocked, a read from the background fails instead of stopping the job. */
static void *forward_input(void *argument)
{
	const int *pipe_end = argument;
	char bytes[PIPE_BUF];

	for (;;) {
		ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));

		if (size < 0 && (errno == EIO || errno == EAGAIN))
			usleep(BACKGROUND_RETRY_US);
		else if (size <= 0 || write_all(*pipe_end, bytes, size))
			break;
	}
	close(*pipe_end);
	return NULL;
}

/* Ranks have process groups of their own, which the terminal would stop for reading it. */
int streams_open_input(void)
{
	static int ends[2];
	sigset_t all, before;
	pthread_t thread;

	if (!is_terminal[STDIN_FILENO])
		return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (pipe2(ends, O_CLOEXEC))
		return -1;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&thread, NULL, forward_input, &ends[1]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (errno)
		return -1;
	pthread_detach(thread);
	return ends[0];
}
