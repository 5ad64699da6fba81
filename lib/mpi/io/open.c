// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opening, closing and deleting files. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/info/info.h"
#include "lib/mpi/io/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ACCESS_MODES (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR)
#define ALL_MODES                                                                    \
	(ACCESS_MODES | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE | \
	 MPI_MODE_UNIQUE_OPEN | MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND)

/* What the ranks learn of each other, each as a maximum. */
enum fact {
	AMODE,
	NEGATED_AMODE,
	IS_REMOTE,
	IS_NFS,
	FACTS,
};

/* Scripts written for other MPIs name the kind of file system before the path. */
static const char *without_prefix(const char *name)
{
	static const char *const prefixes[] = { "ufs:", "nfs:", "lustre:", "gpfs:", "xfs:" };

	for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++) {
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return name + strlen(prefixes[i]);
	}
	return name;
}

static int check_amode(int amode)
{
	int access = amode & ACCESS_MODES;

	if (amode & ~ALL_MODES)
		return kmpi_mpi_error(MPI_ERR_AMODE, "amode %#x has unknown bits", amode);
	if (__builtin_popcount(access) != 1)
		return kmpi_mpi_error(
			MPI_ERR_AMODE,
			"amode needs just one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
	if (access == MPI_MODE_RDONLY && (amode & (MPI_MODE_CREATE | MPI_MODE_EXCL)))
		return kmpi_mpi_error(MPI_ERR_AMODE, "a read-only file cannot be created");
	if (access == MPI_MODE_RDWR && (amode & MPI_MODE_SEQUENTIAL))
		return kmpi_mpi_error(MPI_ERR_AMODE, "a sequential file is either read or written");
	return MPI_SUCCESS;
}

static int find_permissions(struct kmpi_mpi_info *info, mode_t *permissions)
{
	char text[MPI_MAX_INFO_VAL + 1], *end;
	unsigned long value;

	*permissions = DEFFILEMODE;
	if (!kmpi_mpi_info_get(info, "file_perm", text))
		return MPI_SUCCESS;
	value = strtoul(text, &end, 8);
	if (end == text || *end || value > ALLPERMS)
		return kmpi_mpi_error(MPI_ERR_INFO_VALUE, "file_perm is \"%s\", not an octal mode",
				      text);
	*permissions = value;
	return MPI_SUCCESS;
}

/* Writing through a mapping needs the right to read too, but a file can do without. */
static int open_descriptor(struct kmpi_mpi_file *file, int flags, mode_t permissions)
{
	flags |= O_CLOEXEC;
	file->descriptor =
		open(file->path, flags | (file->amode & MPI_MODE_RDONLY ? O_RDONLY : O_RDWR),
		     permissions);
	if (file->descriptor < 0 && errno == EACCES && (file->amode & MPI_MODE_WRONLY))
		file->descriptor = open(file->path, flags | O_WRONLY, permissions);
	return kmpi_mpi_file_error(file->path, file->descriptor < 0 ? errno : 0);
}

/* Rank 0 alone creates the file, so a folder that the nodes do not share is an error. */
static int open_first(struct kmpi_mpi_file *file, struct kmpi_mpi_info *info)
{
	int flags = file->amode & MPI_MODE_CREATE ? O_CREAT : 0;
	mode_t permissions;

	if (flags && (file->amode & MPI_MODE_EXCL))
		flags |= O_EXCL;
	return find_permissions(info, &permissions)		 ?:
		       open_descriptor(file, flags, permissions) ?:
		       kmpi_mpi_errno(kmpi_window_expose(kmpi_mpi_context, &file->words,
							 sizeof(file->words), &file->words_key));
}

static bool is_local_kind(const struct statfs *system)
{
	return system->f_type == EXT4_SUPER_MAGIC || system->f_type == XFS_SUPER_MAGIC ||
	       system->f_type == TMPFS_MAGIC || system->f_type == OVERLAYFS_SUPER_MAGIC;
}

static int examine(struct kmpi_mpi_file *file, int64_t *facts)
{
	struct statfs system;
	struct stat status;

	if (fstat(file->descriptor, &status) || fstatfs(file->descriptor, &system))
		return kmpi_mpi_file_error(file->path, errno);
	if (S_ISDIR(status.st_mode))
		return kmpi_mpi_file_error(file->path, EISDIR);
	facts[IS_NFS] = system.f_type == NFS_SUPER_MAGIC;
	facts[IS_REMOTE] = !S_ISREG(status.st_mode) || !is_local_kind(&system) ||
			   !kmpi_peer_is_local(kmpi_mpi_context, file->comm->group->peers[0]);
	if (file->amode & MPI_MODE_APPEND) {
		file->position = status.st_size;
		file->words.pointers[0] = status.st_size;
	}
	return MPI_SUCCESS;
}

static int open_together(struct kmpi_mpi_file *file, struct kmpi_mpi_info *info, int error)
{
	int64_t facts[FACTS] = { [AMODE] = file->amode, [NEGATED_AMODE] = -(int64_t)file->amode };
	bool is_first = file->comm->rank == 0;
	struct kmpi_team *team = &file->comm->team;

	error = kmpi_mpi_file_agree(file, error || !is_first ? error : open_first(file, info));
	if (error)
		return error;
	error = is_first ? MPI_SUCCESS : open_descriptor(file, 0, 0);
	error = kmpi_mpi_file_agree(file, error ?: examine(file, facts));
	error = error ?: kmpi_mpi_file_maximum(file, facts, FACTS);
	if (error)
		return error;
	if (facts[AMODE] != -facts[NEGATED_AMODE])
		return kmpi_mpi_error(MPI_ERR_NOT_SAME, "the ranks gave different amodes");
	file->is_local = !facts[IS_REMOTE];
	file->is_nfs = facts[IS_NFS];
	return kmpi_mpi_errno(
		kmpi_coll_run(team, &KMPI_BCAST_OF(&file->words_key, sizeof(file->words_key), 0)));
}

static void destroy(struct kmpi_mpi_object *object)
{
	struct kmpi_mpi_file *file = (struct kmpi_mpi_file *)object;

	kmpi_mpi_view_exit(&file->view);
	kmpi_mpi_info_release(file->hints);
	pthread_mutex_destroy(&file->lock);
	free(file->path);
	free(file);
}

/* Gives up what only a call of the application may. */
static void discard(struct kmpi_mpi_file *file)
{
	if (file->descriptor >= 0)
		close(file->descriptor);
	if (file->comm->rank == 0 && file->words_key)
		kmpi_window_conceal(kmpi_mpi_context, file->words_key);
	kmpi_mpi_object_release(&file->comm->object);
	kmpi_mpi_object_release(&file->object);
}

static int create(struct kmpi_mpi_comm *comm, int amode, struct kmpi_mpi_file **created)
{
	struct kmpi_mpi_file *file = calloc(1, sizeof(*file));
	int error;

	if (!file)
		return kmpi_mpi_errno(-ENOMEM);
	file->descriptor = -1;
	file->amode = amode;
	pthread_mutex_init(&file->lock, NULL);
	error = kmpi_mpi_object_init(&file->object, KMPI_MPI_FILE, destroy);
	if (error) {
		free(file);
		return error;
	}
	error = kmpi_mpi_comm_clone(comm, &file->comm);
	if (error)
		kmpi_mpi_object_release(&file->object);
	else
		*created = file;
	return error;
}

/* A file that is to be deleted must be found again after a chdir(). */
static int keep_path(struct kmpi_mpi_file *file, const char *name)
{
	char *folder = NULL;

	if ((file->amode & MPI_MODE_DELETE_ON_CLOSE) && *name != '/')
		folder = get_current_dir_name();
	if (asprintf(&file->path, "%s%s%s", folder ?: "", folder ? "/" : "", name) < 0)
		file->path = NULL;
	free(folder);
	return kmpi_mpi_errno(file->path ? 0 : -ENOMEM);
}

int kmpi_call_file_open(struct kmpi_mpi_comm *comm, const char *filename, int amode,
			struct kmpi_mpi_info *info, struct kmpi_mpi_file **fh)
{
	struct kmpi_mpi_type *byte = kmpi_mpi_type_find(MPI_BYTE);
	struct kmpi_mpi_file *file = NULL;
	int error = kmpi_mpi_comm_require_intra(comm) ?: create(comm, amode, &file);

	*fh = NULL;
	if (!file)
		return error;
	error = keep_path(file, without_prefix(filename));
	error = error ?: check_amode(amode);
	error = error ?: kmpi_mpi_view_init(&file->view, 0, byte, byte, "native", false);
	error = open_together(file, info, error ?: kmpi_mpi_file_take_hints(file, info));
	if (error) {
		discard(file);
		return error;
	}
	kmpi_mpi_errhandler_attach(&file->object, kmpi_mpi_file_errhandler());
	*fh = file;
	return MPI_SUCCESS;
}

/* A network file system may report a failed write only here, so every rank hears of it. */
int kmpi_call_file_close(struct kmpi_mpi_file **fh)
{
	struct kmpi_mpi_file *file = *fh;
	int error;

	kmpi_mpi_transfer_drain();
	error = kmpi_mpi_file_error(file->path, close(file->descriptor) ? errno : 0);
	file->descriptor = -1;
	error = kmpi_mpi_file_agree(file, error);
	if (file->amode & MPI_MODE_DELETE_ON_CLOSE) {
		if (file->comm->rank == 0 && unlink(file->path) && errno != ENOENT && !error)
			error = kmpi_mpi_file_error(file->path, errno);
		error = kmpi_mpi_file_agree(file, error);
	}
	/* The entry point has only the default handler left, which by default is silent. */
	if (error && file->object.errhandler != kmpi_mpi_file_errhandler())
		kmpi_mpi_raise(&file->object, error, "MPI_File_close");
	discard(file);
	*fh = NULL;
	return error;
}

int kmpi_call_file_delete(const char *filename, struct kmpi_mpi_info *info)
{
	const char *path = without_prefix(filename);

	return kmpi_mpi_file_error(path, unlink(path) ? errno : 0);
}
