/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Open files. Unless a comment says otherwise, an int that is returned is an MPI code. */
#ifndef KMPI_MPI_FILE_H
#define KMPI_MPI_FILE_H

#include <pthread.h>

#include "lib/mpi/comm/comm.h"
#include "lib/mpi/io/view.h"

/* Rank 0 exposes these words, and the others reach them with one-sided atomics. */
struct kmpi_mpi_file_words {
	/* The shared pointer. Each new view changes to the other, which rank 0 has zeroed. */
	uint64_t pointers[2];
	uint64_t holder; /* of the lock of atomic mode: its rank in the job plus 1, or 0 */
};

struct kmpi_mpi_file {
	struct kmpi_mpi_object object;
	struct kmpi_mpi_comm *comm; /* the file's own */
	char *path;
	int descriptor;
	int amode;
	bool is_atomic;
	bool is_local; /* all ranks share one page cache, and may map it */
	bool is_nfs;
	struct kmpi_mpi_view view;
	MPI_Offset position; /* the individual pointer, in etypes */
	pthread_mutex_t lock; /* range locks do not exclude this rank's other threads */

	struct kmpi_mpi_file_words words;
	uint64_t words_key;
	unsigned int pointer_index;

	struct kmpi_mpi_info *hints;
	int aggregator_count;
	uint64_t window_bytes;

	bool has_split_call;
	uint64_t split_bytes;
};

/* Turns an errno, which may be 0, into the standard's class. */
int kmpi_mpi_file_error(const char *path, int number);
/* Collective: each of `values` becomes the largest of all ranks'. */
int kmpi_mpi_file_maximum(struct kmpi_mpi_file *file, int64_t *values, size_t count);
/* Collective: returns `error`, or else an error of the same class as another rank's. */
int kmpi_mpi_file_agree(struct kmpi_mpi_file *file, int error);
int kmpi_mpi_file_require_seekable(const struct kmpi_mpi_file *file);
int kmpi_mpi_file_take_hints(struct kmpi_mpi_file *file, struct kmpi_mpi_info *info);
/* Where a seek from `current` leads, in etypes. */
int kmpi_mpi_file_seek_target(struct kmpi_mpi_file *file, MPI_Offset current, MPI_Offset offset,
			      int whence, MPI_Offset *target);

/* Moves the shared pointer by `etypes`, and gives its old value. */
int kmpi_mpi_shared_advance(struct kmpi_mpi_file *file, MPI_Offset etypes, MPI_Offset *position);
/* Collective: the same for each rank in turn. */
int kmpi_mpi_shared_advance_ordered(struct kmpi_mpi_file *file, MPI_Offset etypes,
				    MPI_Offset *position);
/* One lock for all ranks of the file, which needs nothing of the file system. */
int kmpi_mpi_shared_lock(struct kmpi_mpi_file *file);
int kmpi_mpi_shared_unlock(struct kmpi_mpi_file *file);

#endif
