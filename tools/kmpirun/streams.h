/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The ranks' standard input, output and error. */
#ifndef KMPIRUN_STREAMS_H
#define KMPIRUN_STREAMS_H

#include "tools/kmpirun/loop.h"

struct stream {
	struct watch watch;
	int sink;
	int rank;
	bool in_mid_line; /* what was passed on so far does not end a line */
	char *held; /* the start of a line */
	size_t held_size;
};

struct stream_settings {
	bool tag_lines;
	bool only_one_rank;
	bool shares_sink; /* other agents write there too */
	void (*write_failed)(int error);
};

void streams_init(const struct stream_settings *settings);
/* Returns the end that the rank writes to, or -1 with errno set. */
int stream_open(struct stream *stream, int sink, int rank);
/* Passes on what can be read now. */
void stream_drain(struct stream *stream);
void stream_close(struct stream *stream);
/* Shows a prompt: an unfinished line that is held for a terminal. */
void stream_show_prompt(struct stream *stream);
/* When stream_show_prompt() is due for every stream, or 0. */
long long streams_prompt_deadline_ms(void);
int streams_open_count(void);
/* The descriptor that rank 0 reads, or -1 with errno set. */
int streams_open_input(void);

#endif
