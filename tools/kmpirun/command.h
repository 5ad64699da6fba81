/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What it takes to execute one program: its file, folder and environment. */
#ifndef KMPIRUN_COMMAND_H
#define KMPIRUN_COMMAND_H

#include "tools/kmpirun/options.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* The variables that differ between ranks, or that a program cannot override. */
#define RANK_VARIABLES 5

struct command {
	char *path;
	char **argv;
	int directory_fd; /* AT_FDCWD to stay */
	struct strings variables;
	char **envp;
	char **rank_variables; /* the last RANK_VARIABLES places of `envp` */
};

/* Returns 0, or an exit status and a complaint that names what is missing. */
int command_init(struct command *command, const struct options *options,
		 const struct program *program, char **complaint);
/* kmpirun's own file. The caller frees it. */
char *command_own_path(void);

#endif
