// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Performance variables: the engine's counters. Those never stop, so a handle keeps what it has
 * counted while started, and any number of sessions can start, stop and reset their own.
 */
#include "lib/mpi/tool/tool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "uapi/stats.h"

struct meter {
	LIST_ENTRY(meter) link;
	unsigned int index;
	bool is_started;
	uint64_t total; /* up to the last reading */
	uint64_t last_reading;
};

struct session {
	LIST_ENTRY(session) link;
	LIST_HEAD(, meter) meters;
};

enum action {
	START,
	STOP,
	RESET,
	READ,
	READ_RESET,
	WRITE,
	FREE
};

/* Guards the sessions and their meters. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, session) sessions;

static struct session *find_session(MPI_T_pvar_session handle)
{
	struct session *session = LIST_FIRST(&sessions);

	while (session && session != (void *)handle)
		session = LIST_NEXT(session, link);
	return session;
}

static void free_session(struct session *session)
{
	for (struct meter *meter = LIST_FIRST(&session->meters), *next; meter; meter = next) {
		next = LIST_NEXT(meter, link);
		free(meter);
	}
	free(session);
}

/* Outside the job the counter reads 0, and the total stands. */
static void update(struct meter *meter)
{
	struct kmpi_variable counter = {};

	kmpi_counter_get(kmpi_mpi_context, meter->index, &counter);
	if (meter->is_started && counter.value > meter->last_reading)
		meter->total += counter.value - meter->last_reading;
	meter->last_reading = counter.value;
}

static int update_all(void)
{
	pthread_mutex_lock(&lock);
	for (struct session *session = LIST_FIRST(&sessions); session;
	     session = LIST_NEXT(session, link)) {
		for (struct meter *meter = LIST_FIRST(&session->meters); meter;
		     meter = LIST_NEXT(meter, link))
			update(meter);
	}
	pthread_mutex_unlock(&lock);
	return MPI_SUCCESS;
}

KMPI_MPI_HOOK(meters, KMPI_MPI_STAGE_BASE, NULL, update_all)

static void act(struct meter *meter, enum action action, void *value)
{
	update(meter);
	if (action == START || action == STOP)
		meter->is_started = action == START;
	if (action == READ || action == READ_RESET)
		memcpy(value, &meter->total, sizeof(meter->total));
	if (action == RESET || action == READ_RESET)
		meter->total = 0;
	if (action == WRITE)
		memcpy(&meter->total, value, sizeof(meter->total));
	if (action == FREE) {
		LIST_REMOVE(meter, link);
		free(meter);
	}
}

static int act_in(struct session *session, MPI_T_pvar_handle handle, enum action action,
		  void *value)
{
	bool on_all = handle == MPI_T_PVAR_ALL_HANDLES && action <= RESET;

	for (struct meter *meter = LIST_FIRST(&session->meters); meter;
	     meter = LIST_NEXT(meter, link)) {
		if (on_all) {
			act(meter, action, value);
		} else if (meter == (void *)handle) {
			act(meter, action, value);
			return MPI_SUCCESS;
		}
	}
	return on_all ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

static int perform(MPI_T_pvar_session session_handle, MPI_T_pvar_handle handle, enum action action,
		   void *value)
{
	struct session *session;
	int error;

	if (!value && action >= READ && action <= WRITE)
		return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID);
	pthread_mutex_lock(&lock);
	session = find_session(session_handle);
	error = session ? act_in(session, handle, action, value) : MPI_T_ERR_INVALID_SESSION;
	pthread_mutex_unlock(&lock);
	return kmpi_mpi_tool_answer(error);
}

void kmpi_mpi_tool_free_sessions(void)
{
	pthread_mutex_lock(&lock);
	for (struct session *session = LIST_FIRST(&sessions), *next; session; session = next) {
		next = LIST_NEXT(session, link);
		free_session(session);
	}
	LIST_INIT(&sessions);
	pthread_mutex_unlock(&lock);
}

int kmpi_call_t_pvar_get_num(int *num_pvar)
{
	return kmpi_mpi_variable_count(kmpi_counter_get, num_pvar);
}

int kmpi_call_t_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
	if (var_class != MPI_T_PVAR_CLASS_COUNTER)
		return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_NAME);
	return kmpi_mpi_variable_find(kmpi_counter_get, name, pvar_index);
}

int kmpi_call_t_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity,
			      int *var_class, struct kmpi_mpi_type **datatype, MPI_T_enum *enumtype,
			      char *desc, int *desc_len, int *bind, int *readonly, int *continuous,
			      int *atomic)
{
	const struct kmpi_mpi_variable_info info = {
		name, name_len, desc, desc_len, verbosity, datatype, enumtype, bind,
	};

	kmpi_mpi_tool_set(var_class, MPI_T_PVAR_CLASS_COUNTER);
	kmpi_mpi_tool_set(readonly, false);
	kmpi_mpi_tool_set(continuous, false);
	kmpi_mpi_tool_set(atomic, true);
	return kmpi_mpi_variable_describe(kmpi_counter_get, pvar_index, &info);
}

int kmpi_call_t_pvar_session_create(MPI_T_pvar_session *handle)
{
	int error = kmpi_mpi_tool_answer(MPI_SUCCESS);
	struct session *session;

	if (error)
		return error;
	session = calloc(1, sizeof(*session));
	if (!session)
		return MPI_T_ERR_MEMORY;
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&sessions, session, link);
	pthread_mutex_unlock(&lock);
	*handle = (MPI_T_pvar_session)session;
	return MPI_SUCCESS;
}

int kmpi_call_t_pvar_session_free(MPI_T_pvar_session *handle)
{
	struct session *session;

	pthread_mutex_lock(&lock);
	session = find_session(*handle);
	if (session)
		LIST_REMOVE(session, link);
	pthread_mutex_unlock(&lock);
	if (!session)
		return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_SESSION);
	free_session(session);
	*handle = MPI_T_PVAR_SESSION_NULL;
	return MPI_SUCCESS;
}

static int add_meter(struct session *session, unsigned int index, MPI_T_pvar_handle *handle)
{
	struct meter *meter;

	if (index >= KMPI_STAT_COUNT)
		return MPI_T_ERR_INVALID_INDEX;
	meter = calloc(1, sizeof(*meter));
	if (!meter)
		return MPI_T_ERR_MEMORY;
	meter->index = index;
	LIST_INSERT_HEAD(&session->meters, meter, link);
	*handle = (MPI_T_pvar_handle)meter;
	return MPI_SUCCESS;
}

int kmpi_call_t_pvar_handle_alloc(MPI_T_pvar_session session_handle, int pvar_index,
				  void *obj_handle, MPI_T_pvar_handle *handle, int *count)
{
	struct session *session;
	int error;

	pthread_mutex_lock(&lock);
	session = find_session(session_handle);
	error = session ? add_meter(session, pvar_index, handle) : MPI_T_ERR_INVALID_SESSION;
	pthread_mutex_unlock(&lock);
	*count = 1;
	return kmpi_mpi_tool_answer(error);
}

int kmpi_call_t_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
	int error = perform(session, *handle, FREE, NULL);

	if (!error)
		*handle = MPI_T_PVAR_HANDLE_NULL;
	return error;
}

int kmpi_call_t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
	return perform(session, handle, START, NULL);
}

int kmpi_call_t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
	return perform(session, handle, STOP, NULL);
}

int kmpi_call_t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
	return perform(session, handle, RESET, NULL);
}

int kmpi_call_t_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
	return perform(session, handle, READ, buf);
}

int kmpi_call_t_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
	return perform(session, handle, READ_RESET, buf);
}

int kmpi_call_t_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf)
{
	return perform(session, handle, WRITE, (void *)buf);
}
