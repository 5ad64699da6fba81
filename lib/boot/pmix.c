// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The PMIx client, for Open MPI's mpirun and srun --mpi=pmix. libpmix is loaded only under such a
 * launcher, so no other job needs it installed or pays for its start-up.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include <pmix.h>

#include "lib/boot/launcher_client.h"

#define PMIX_LIBRARY "libpmix.so.2"

static struct {
	typeof(PMIx_Init) *init;
	typeof(PMIx_Finalize) *finalize;
	typeof(PMIx_Put) *put;
	typeof(PMIx_Commit) *commit;
	typeof(PMIx_Get) *get;
	typeof(PMIx_Fence) *fence;
	typeof(PMIx_Abort) *abort;
	typeof(PMIx_Error_string) *error_string;
} pmix;

static pmix_proc_t self;

static bool load_library(void)
{
	/* Some builds have plugins that expect libpmix's symbols to be global. */
	void *library = dlopen(PMIX_LIBRARY, RTLD_NOW | RTLD_GLOBAL);

	if (!library)
		return false;
	pmix.init = dlsym(library, "PMIx_Init");
	pmix.finalize = dlsym(library, "PMIx_Finalize");
	pmix.put = dlsym(library, "PMIx_Put");
	pmix.commit = dlsym(library, "PMIx_Commit");
	pmix.get = dlsym(library, "PMIx_Get");
	pmix.fence = dlsym(library, "PMIx_Fence");
	pmix.abort = dlsym(library, "PMIx_Abort");
	pmix.error_string = dlsym(library, "PMIx_Error_string");
	return pmix.init && pmix.finalize && pmix.put && pmix.commit && pmix.get && pmix.fence &&
	       pmix.abort && pmix.error_string;
}

static pmix_status_t get_value(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
	pmix_proc_t process = self;

	process.rank = rank;
	return pmix.get(&process, key, NULL, 0, value);
}

static pmix_status_t get_number(pmix_rank_t rank, const char *key, int *number)
{
	pmix_value_t *value;
	pmix_status_t status = get_value(rank, key, &value);

	if (status != PMIX_SUCCESS)
		return status;
	if (value->type == PMIX_UINT32)
		*number = (int)value->data.uint32;
	else
		status = PMIX_ERR_TYPE_MISMATCH;
	free(value);
	return status;
}

static int pmix_join(struct kmpi_job *job, bool *can_rejoin)
{
	pmix_status_t status;

	if (!load_library()) {
		fprintf(stderr, "kmpi: the launcher speaks PMIx, which needs %s: %s\n",
			PMIX_LIBRARY, dlerror() ?: "a function is missing");
		return -ELIBACC;
	}
	status = pmix.init(&self, NULL, 0);
	if (status == PMIX_SUCCESS)
		status = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, &job->size);
	if (status != PMIX_SUCCESS) {
		fprintf(stderr, "kmpi: cannot reach the launcher through PMIx: %s\n",
			pmix.error_string(status));
		return -ECONNREFUSED;
	}
	job->rank = (int)self.rank;
	if (get_number(self.rank, PMIX_APPNUM, &job->program_index) != PMIX_SUCCESS)
		job->program_index = 0;
	*can_rejoin = false;
	/* A program that this rank starts is a job of its own. */
	unsetenv("PMIX_NAMESPACE");
	return 0;
}

static void pmix_leave(void)
{
	pmix.finalize(NULL, 0);
}

static int pmix_put(const char *key, const char *text)
{
	pmix_value_t value = { .type = PMIX_STRING, .data.string = (char *)text };

	if (pmix.put(PMIX_GLOBAL, key, &value) != PMIX_SUCCESS)
		return -EIO;
	return pmix.commit() == PMIX_SUCCESS ? 0 : -EIO;
}

static int pmix_get(int rank, const char *key, char text[KMPI_LAUNCHER_VALUE_MAX])
{
	pmix_value_t *value;
	int error = -EPROTO;

	if (get_value(rank, key, &value) != PMIX_SUCCESS)
		return -ENOENT;
	if (value->type == PMIX_STRING) {
		snprintf(text, KMPI_LAUNCHER_VALUE_MAX, "%s", value->data.string ?: "");
		free(value->data.string);
		error = 0;
	}
	free(value);
	return error;
}

static int pmix_barrier(void)
{
	/* With the values collected, a later get is local and cannot wait on a rank that died. */
	const pmix_info_t collect = {
		.key = PMIX_COLLECT_DATA,
		.value = { .type = PMIX_BOOL, .data.flag = true },
	};

	return pmix.fence(NULL, 0, &collect, 1) == PMIX_SUCCESS ? 0 : -EIO;
}

static void pmix_abort(int status)
{
	pmix.abort(status, "the program aborted", NULL, 0);
}

const struct kmpi_launcher_client kmpi_pmix_client = {
	.join = pmix_join,
	.leave = pmix_leave,
	.put = pmix_put,
	.get = pmix_get,
	.barrier = pmix_barrier,
	.abort = pmix_abort,
};
