// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Error codes. Above its class, a code holds the number of a message. The newest messages are
 * kept, and an older code reads as its class.
 */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/mpi/error/codes.h"

/* Together they stay within the standard ABI's MPI_ERR_LASTCODE. */
#define CLASSES 128
#define MESSAGES 128

struct message {
	int code;
	const char *call;
	char text[MPI_MAX_ERROR_STRING - 128];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Under the lock. Number 0 stands for no message. */
static struct message messages[MESSAGES];
static int newest;

int kmpi_mpi_error(int class, const char *format, ...)
{
	struct message *message;
	va_list arguments;
	int code;

	if (class >= CLASSES || class == MPI_SUCCESS)
		return class;
	pthread_mutex_lock(&lock);
	newest = newest % (MESSAGES - 1) + 1;
	code = newest * CLASSES + class;
	message = &messages[newest];
	message->code = code;
	message->call = NULL;
	va_start(arguments, format);
	vsnprintf(message->text, sizeof(message->text), format, arguments);
	va_end(arguments);
	pthread_mutex_unlock(&lock);
	return code;
}

static const char *first_failure(void)
{
	int size = kmpi_comm_size(kmpi_world(kmpi_mpi_context));

	for (int peer = 0; peer < size; peer++) {
		const char *failure = kmpi_peer_failure(kmpi_mpi_context, peer);

		if (failure)
			return failure;
	}
	return "a peer has left the job";
}

int kmpi_mpi_errno_code(int error)
{
	switch (error) {
	case -EMSGSIZE:
		return kmpi_mpi_error(MPI_ERR_TRUNCATE, "the message is longer than the buffer");
	case -EFAULT:
		return kmpi_mpi_error(MPI_ERR_BUFFER, "the buffer is not mapped");
	case -EHOSTUNREACH:
		return kmpi_mpi_error(MPI_ERR_PROC_ABORTED, "%s", first_failure());
	case -ERANGE:
		return kmpi_mpi_error(MPI_ERR_RMA_RANGE, "the access falls outside the window");
	case -ENOMEM:
		return kmpi_mpi_error(MPI_ERR_NO_MEM, "out of memory");
	case -EINVAL:
		return kmpi_mpi_error(MPI_ERR_ARG, "an argument is out of range");
	default:
		return error > 0 ? error : kmpi_mpi_error(MPI_ERR_OTHER, "%s", strerror(-error));
	}
}

/* Negative if there is no such code. */
static int class_of(int code)
{
	if (kmpi_mpi_class_text(code))
		return code;
	if (code > 0 && code < CLASSES * MESSAGES && code % CLASSES &&
	    kmpi_mpi_class_text(code % CLASSES))
		return code % CLASSES;
	return kmpi_mpi_added_class(code);
}

int kmpi_mpi_error_class(int code)
{
	int class = class_of(code);

	return class < 0 ? MPI_ERR_UNKNOWN : class;
}

static struct message *find_message(int code)
{
	struct message *message = &messages[(unsigned int)code / CLASSES % MESSAGES];

	return code && message->code == code ? message : NULL;
}

void kmpi_mpi_error_name_call(int code, const char *call)
{
	struct message *message;

	pthread_mutex_lock(&lock);
	message = find_message(code);
	if (message && !message->call)
		message->call = call;
	pthread_mutex_unlock(&lock);
}

bool kmpi_mpi_error_describe(int code, char text[MPI_MAX_ERROR_STRING])
{
	const char *class = kmpi_mpi_class_text(class_of(code));
	const struct message *message;

	if (code > MPI_ERR_LASTCODE)
		return kmpi_mpi_added_describe(code, text);
	if (!class)
		return false;
	pthread_mutex_lock(&lock);
	message = find_message(code);
	if (message)
		snprintf(text, MPI_MAX_ERROR_STRING, "%.60s%s%s (%.*s)", message->call ?: "",
			 message->call ? ": " : "", message->text, (int)strcspn(class, ":"), class);
	else
		snprintf(text, MPI_MAX_ERROR_STRING, "%s", class);
	pthread_mutex_unlock(&lock);
	return true;
}

static int unknown_code(int code)
{
	return kmpi_mpi_error(MPI_ERR_ARG, "errorcode is %d, which is no error code", code);
}

int kmpi_call_error_class(int errorcode, int *errorclass)
{
	*errorclass = kmpi_mpi_error_class(errorcode);
	return errorcode < 0 ? unknown_code(errorcode) : MPI_SUCCESS;
}

int kmpi_call_error_string(int errorcode, char *string, int *resultlen)
{
	if (errorcode < 0)
		return unknown_code(errorcode);
	/* Programs print whatever a callback returned, and MPICH's classes have gaps. */
	if (!kmpi_mpi_error_describe(errorcode, string))
		snprintf(string, MPI_MAX_ERROR_STRING, "unknown error code %d", errorcode);
	*resultlen = (int)strlen(string);
	return MPI_SUCCESS;
}
