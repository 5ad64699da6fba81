// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Error handlers, and which one hears of an error. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/error/codes.h"
#include "lib/mpi/frame/check.h"

struct kmpi_mpi_errhandler {
	struct kmpi_mpi_object object;
	enum kmpi_mpi_kind serves; /* 0 for a predefined handler, which serves every kind */
	union {
		MPI_Comm_errhandler_function *comm;
		MPI_File_errhandler_function *file;
		MPI_Session_errhandler_function *session;
		MPI_Win_errhandler_function *win;
	};
};

static struct kmpi_mpi_errhandler errors_are_fatal, errors_abort, errors_return;
static struct kmpi_mpi_object null_file = { .kind = KMPI_MPI_FILE, .errhandler = &errors_return };
static bool self_has_own_handler;

/* What kmpi_mpi_blame() left for the entry point that is about to raise. It is held. */
static thread_local struct kmpi_mpi_object *blamed;
static thread_local int blamed_cause;

__attribute__((constructor)) static void predefine_handlers(void)
{
	kmpi_mpi_object_predefine(&errors_are_fatal.object, KMPI_MPI_ERRHANDLER,
				  KMPI_MPI_NUMBER(MPI_ERRORS_ARE_FATAL));
	kmpi_mpi_object_predefine(&errors_abort.object, KMPI_MPI_ERRHANDLER,
				  KMPI_MPI_NUMBER(MPI_ERRORS_ABORT));
	kmpi_mpi_object_predefine(&errors_return.object, KMPI_MPI_ERRHANDLER,
				  KMPI_MPI_NUMBER(MPI_ERRORS_RETURN));
	null_file.handle = KMPI_MPI_NUMBER(MPI_FILE_NULL);
}

static uint32_t stand_in_for(const struct kmpi_mpi_object *object,
			     const struct kmpi_mpi_errhandler *handler)
{
	bool is_users = handler && !handler->object.predefined;

	if (object->kind == KMPI_MPI_COMM && !object->predefined &&
	    (is_users || object->is_of_session))
		return KMPI_MPI_HOLD_OWNER;
	return handler ? handler->object.handle : 0;
}

void kmpi_mpi_errhandler_attach(struct kmpi_mpi_object *object, struct kmpi_mpi_errhandler *handler)
{
	kmpi_mpi_object_get((struct kmpi_mpi_object *)handler);
	object->stand_in = stand_in_for(object, handler);
	handler = __atomic_exchange_n(&object->errhandler, handler, __ATOMIC_ACQ_REL);
	kmpi_mpi_object_put((struct kmpi_mpi_object *)handler);
}

struct kmpi_mpi_errhandler *kmpi_mpi_file_errhandler(void)
{
	return null_file.errhandler;
}

struct kmpi_mpi_object *kmpi_mpi_file_or_default(struct kmpi_mpi_object *file)
{
	return file ?: &null_file;
}

static struct kmpi_mpi_errhandler *handler_of(struct kmpi_mpi_object *object)
{
	if (object->kind == KMPI_MPI_ERRHANDLER)
		return (struct kmpi_mpi_errhandler *)object;
	if (object->errhandler)
		return object->errhandler;
	return object->kind == KMPI_MPI_FILE ? null_file.errhandler : &errors_are_fatal;
}

/* MPI 4 moved errors without an object from the world to self. Older programs expect the world. */
static struct kmpi_mpi_object *default_object(void)
{
	struct kmpi_mpi_comm *comm = self_has_own_handler ? &kmpi_mpi_self : &kmpi_mpi_world;

	return comm->core ? &comm->object : &errors_are_fatal.object;
}

[[noreturn]] static void die(int code, const char *call)
{
	char text[MPI_MAX_ERROR_STRING] = "";
	char message[MPI_MAX_ERROR_STRING + 64];

	if (!kmpi_mpi_error_describe(code, text) || !*text)
		snprintf(text, sizeof(text), "error %d", code);
	if (strncmp(text, call, strlen(call)) != 0)
		snprintf(message, sizeof(message), "%s: %s", call, text);
	else
		snprintf(message, sizeof(message), "%s", text);
	kmpi_mpi_abort(kmpi_mpi_error_class(code) ?: 1, message);
}

/* While an object is being made, its handler gets the null handle. */
#define HANDLE_FOR(object, type, null)                            \
	&(type){ (object)->kind == KMPI_MPI_ERRHANDLER ? (null) : \
							 KMPI_MPI_HANDLE(type, (object)->handle) }

static int invoke(struct kmpi_mpi_object *object, int code, const char *call)
{
	const struct kmpi_mpi_errhandler *handler = handler_of(object);

	if (handler->serves == KMPI_MPI_COMM)
		handler->comm(HANDLE_FOR(object, MPI_Comm, MPI_COMM_NULL), &code);
	else if (handler->serves == KMPI_MPI_FILE)
		handler->file(HANDLE_FOR(object, MPI_File, MPI_FILE_NULL), &code);
	else if (handler->serves == KMPI_MPI_SESSION)
		handler->session(HANDLE_FOR(object, MPI_Session, MPI_SESSION_NULL), &code);
	else if (handler->serves == KMPI_MPI_WIN)
		handler->win(HANDLE_FOR(object, MPI_Win, MPI_WIN_NULL), &code);
	else if (handler != &errors_return)
		die(code, call);
	return MPI_SUCCESS;
}

void kmpi_mpi_blame(struct kmpi_mpi_object *object, int cause)
{
	kmpi_mpi_object_get(object);
	kmpi_mpi_object_put(blamed);
	blamed = object;
	blamed_cause = cause;
}

int kmpi_mpi_raise(struct kmpi_mpi_object *object, int code, const char *call)
{
	int cause = code == MPI_ERR_IN_STATUS && blamed_cause ? blamed_cause : code;
	struct kmpi_mpi_object *held = blamed;

	blamed = NULL;
	blamed_cause = MPI_SUCCESS;
	kmpi_mpi_error_name_call(cause, call);
	invoke(object ?: held ?: default_object(), cause, call);
	kmpi_mpi_object_put(held);
	return code;
}

static void destroy_handler(struct kmpi_mpi_object *object)
{
	free(object);
}

static int create_handler(struct kmpi_mpi_errhandler model, struct kmpi_mpi_errhandler **created)
{
	struct kmpi_mpi_errhandler *handler;
	int error;

	if (!model.comm)
		return kmpi_mpi_null_argument("the function");
	handler = malloc(sizeof(*handler));
	if (!handler)
		return kmpi_mpi_errno(-ENOMEM);
	*handler = model;
	error = kmpi_mpi_object_init(&handler->object, KMPI_MPI_ERRHANDLER, destroy_handler);
	if (error)
		free(handler);
	else
		*created = handler;
	return error;
}

int kmpi_mpi_errhandler_check(const struct kmpi_mpi_errhandler *handler, enum kmpi_mpi_kind kind)
{
	if (handler->serves && handler->serves != kind)
		return kmpi_mpi_error(MPI_ERR_ARG,
				      "errhandler was made for another kind of object");
	return MPI_SUCCESS;
}

static int set_handler(void *target, struct kmpi_mpi_errhandler *handler)
{
	struct kmpi_mpi_object *object = target;
	int error = kmpi_mpi_errhandler_check(handler, object->kind);

	if (error)
		return error;
	self_has_own_handler |= target == &kmpi_mpi_self;
	kmpi_mpi_errhandler_attach(object, handler);
	return MPI_SUCCESS;
}

static int get_handler(void *object, struct kmpi_mpi_errhandler **handler)
{
	*handler = handler_of(object);
	kmpi_mpi_object_lend(&(*handler)->object);
	return MPI_SUCCESS;
}

int kmpi_call_errhandler_free(struct kmpi_mpi_errhandler **errhandler)
{
	kmpi_mpi_object_release(&(*errhandler)->object);
	*errhandler = NULL;
	return MPI_SUCCESS;
}

int kmpi_call_comm_create_errhandler(MPI_Comm_errhandler_function *function,
				     struct kmpi_mpi_errhandler **errhandler)
{
	struct kmpi_mpi_errhandler model = { .serves = KMPI_MPI_COMM, .comm = function };

	return create_handler(model, errhandler);
}

int kmpi_call_comm_set_errhandler(struct kmpi_mpi_comm *comm,
				  struct kmpi_mpi_errhandler *errhandler)
{
	return set_handler(comm, errhandler);
}

int kmpi_call_comm_get_errhandler(struct kmpi_mpi_comm *comm,
				  struct kmpi_mpi_errhandler **errhandler)
{
	return get_handler(comm, errhandler);
}

int kmpi_call_comm_call_errhandler(struct kmpi_mpi_comm *comm, int errorcode)
{
	return invoke((void *)comm, errorcode, "MPI_Comm_call_errhandler");
}

int kmpi_call_file_create_errhandler(MPI_File_errhandler_function *function,
				     struct kmpi_mpi_errhandler **errhandler)
{
	struct kmpi_mpi_errhandler model = { .serves = KMPI_MPI_FILE, .file = function };

	return create_handler(model, errhandler);
}

int kmpi_call_file_set_errhandler(struct kmpi_mpi_file *file,
				  struct kmpi_mpi_errhandler *errhandler)
{
	return set_handler(kmpi_mpi_file_or_default((void *)file), errhandler);
}

int kmpi_call_file_get_errhandler(struct kmpi_mpi_file *file,
				  struct kmpi_mpi_errhandler **errhandler)
{
	return get_handler(kmpi_mpi_file_or_default((void *)file), errhandler);
}

int kmpi_call_file_call_errhandler(struct kmpi_mpi_file *file, int errorcode)
{
	return invoke(kmpi_mpi_file_or_default((void *)file), errorcode,
		      "MPI_File_call_errhandler");
}

int kmpi_call_session_create_errhandler(MPI_Session_errhandler_function *function,
					struct kmpi_mpi_errhandler **errhandler)
{
	struct kmpi_mpi_errhandler model = { .serves = KMPI_MPI_SESSION, .session = function };

	return create_handler(model, errhandler);
}

int kmpi_call_session_set_errhandler(struct kmpi_mpi_session *session,
				     struct kmpi_mpi_errhandler *errhandler)
{
	return set_handler(session, errhandler);
}

int kmpi_call_session_get_errhandler(struct kmpi_mpi_session *session,
				     struct kmpi_mpi_errhandler **errhandler)
{
	return get_handler(session, errhandler);
}

int kmpi_call_session_call_errhandler(struct kmpi_mpi_session *session, int errorcode)
{
	return invoke((void *)session, errorcode, "MPI_Session_call_errhandler");
}

int kmpi_call_win_create_errhandler(MPI_Win_errhandler_function *function,
				    struct kmpi_mpi_errhandler **errhandler)
{
	struct kmpi_mpi_errhandler model = { .serves = KMPI_MPI_WIN, .win = function };

	return create_handler(model, errhandler);
}

int kmpi_call_win_set_errhandler(struct kmpi_mpi_win *win, struct kmpi_mpi_errhandler *errhandler)
{
	return set_handler(win, errhandler);
}

int kmpi_call_win_get_errhandler(struct kmpi_mpi_win *win, struct kmpi_mpi_errhandler **errhandler)
{
	return get_handler(win, errhandler);
}

int kmpi_call_win_call_errhandler(struct kmpi_mpi_win *win, int errorcode)
{
	return invoke((void *)win, errorcode, "MPI_Win_call_errhandler");
}
