// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finds a program and builds its environment before any rank starts, so that a typo starts none. */
#include "tools/kmpirun/command.h"

#include <argz.h>
#include <envz.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/kmpirun/memory.h"

#define PRELOAD_LIBRARY "lib/libkmpi_preload.so"
/*
 * An auditor makes the loader lay out threads' storage before it has seen the program's libraries,
 * so those that need a fixed place there, as jemalloc and libgomp do, must fit in the spare room.
 */
#define PRELOAD_TUNABLE "glibc.rtld.optional_static_tls=16384"

char *command_own_path(void)
{
	char *path = realpath("/proc/self/exe", NULL);

	if (!path)
		err(EXIT_FAILURE, "/proc/self/exe");
	return path;
}

static void prepend(struct strings *variables, const char *name, const char *item)
{
	const char *old = envz_get(variables->bytes, variables->size, name) ?: "";
	char *value = format_text("%s%s%s", item, *old ? ":" : "", old);

	if (!strstr(old, item) && envz_add(&variables->bytes, &variables->size, name, value))
		allocated(NULL);
	free(value);
}

static char *add_preload(struct strings *variables)
{
	char *self = command_own_path();
	char *library = format_text("%s/" PRELOAD_LIBRARY, dirname(dirname(self)));
	char *complaint = NULL;

	/* The loader would only warn, and run the program on the MPI that it was built for. */
	if (access(library, R_OK))
		complaint = format_text("-preload needs %s: %m", library);
	else if (strchr(library, ':'))
		complaint = format_text("-preload cannot work from a path with ':': %s", library);
	prepend(variables, "LD_AUDIT", library);
	prepend(variables, "GLIBC_TUNABLES", PRELOAD_TUNABLE);
	free(library);
	free(self);
	return complaint;
}

static void merge(struct strings *variables, const struct strings *more)
{
	if (envz_merge(&variables->bytes, &variables->size, more->bytes, more->size, true))
		allocated(NULL);
}

static char *build_environment(struct command *command, const struct options *options,
			       const struct program *program)
{
	static const char *const outer_launcher[] = {
		"PMI_FD",   "PMI_PORT",	      "PMI_ID",		 "PMI_RANK",
		"PMI_SIZE", "PMIX_NAMESPACE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS",
	};
	struct strings *variables = &command->variables;
	char *complaint = NULL;

	if (argz_create(environ, &variables->bytes, &variables->size))
		allocated(NULL);
	merge(variables, &options->variables);
	merge(variables, &program->variables);
	for (size_t i = 0; i < sizeof(outer_launcher) / sizeof(*outer_launcher); i++)
		envz_remove(&variables->bytes, &variables->size, outer_launcher[i]);
	if (command->directory_fd != AT_FDCWD)
		envz_remove(&variables->bytes, &variables->size, "PWD");
	if (options->preload)
		complaint = add_preload(variables);

	command->envp = strings_to_array(variables, RANK_VARIABLES);
	command->rank_variables = command->envp + argz_count(variables->bytes, variables->size);
	return complaint;
}

/* Takes `path` if it can be run. `error` keeps the most telling reason why not. */
static bool try_path(struct command *command, char *path, int *error)
{
	struct stat file;

	if (!fstatat(command->directory_fd, path, &file, 0)) {
		if (S_ISREG(file.st_mode) && !faccessat(command->directory_fd, path, X_OK, 0)) {
			command->path = path;
			return true;
		}
		*error = S_ISDIR(file.st_mode) ? EISDIR : EACCES;
	}
	free(path);
	return false;
}

/* Like the peers, it looks along PATH, in the ranks' folder, and then in its own. */
static int find_program(struct command *command)
{
	const struct strings *variables = &command->variables;
	const char *folders =
		envz_get(variables->bytes, variables->size, "PATH") ?: "/bin:/usr/bin";
	const char *name = command->argv[0];
	int error = ENOENT;
	char *here;

	while (!strchr(name, '/') && *folders) {
		int length = (int)strcspn(folders, ":");

		if (length &&
		    try_path(command, format_text("%.*s/%s", length, folders, name), &error))
			return 0;
		folders += length + (folders[length] == ':');
	}
	if (try_path(command, format_text("%s%s", strchr(name, '/') ? "" : "./", name), &error))
		return 0;
	here = getcwd(NULL, 0);
	if (here && *name != '/' && try_path(command, format_text("%s/%s", here, name), &error))
		error = 0;
	free(here);
	return error;
}

int command_init(struct command *command, const struct options *options,
		 const struct program *program, char **complaint)
{
	int error;

	*command = (struct command){ .argv = program->argv, .directory_fd = AT_FDCWD };
	if (program->directory) {
		command->directory_fd = open(program->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (command->directory_fd < 0) {
			*complaint = format_text("-wdir %s: %m", program->directory);
			return EXIT_USAGE;
		}
	}
	*complaint = build_environment(command, options, program);
	if (*complaint)
		return EXIT_FAILURE;
	error = find_program(command);
	if (!error)
		return 0;
	*complaint = format_text("cannot run %s: %s", program->argv[0], strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
