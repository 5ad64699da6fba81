// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Taking the steps of a schedule, or recording them. */
#include "lib/coll/schedule.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Up to here a send can usually go at once, which saves a request. */
#define SHORT_SEND_BYTES (4 * KMPI_KIB)
/* Of blocks from all ranks. Any more, and their copies no longer stay in a cache. */
#define UNEXPECTED_BYTES (1024 * KMPI_KIB)
#define SINGLE_COPY_BYTES (32 * KMPI_KIB)
#define FIRST_STEPS 8

void kmpi_schedule_fail(struct kmpi_schedule *schedule, int error)
{
	if (schedule->error)
		return;
	schedule->error = error;
	for (struct kmpi_request *request = schedule->pending; request;
	     request = request->user[0]) {
		if (!kmpi_request_is_done(request))
			kmpi_cancel(schedule->team->context, request);
	}
	/* This raises the alarm, if it is this rank that found a dead member. */
	kmpi_team_has_failed(schedule->team);
}

int kmpi_schedule_result(const struct kmpi_schedule *schedule)
{
	if (schedule->error)
		return schedule->error;
	return schedule->is_truncated ? -EMSGSIZE : 0;
}

struct kmpi_request *kmpi_schedule_reap(struct kmpi_schedule *schedule)
{
	while (schedule->pending && kmpi_request_is_done(schedule->pending)) {
		struct kmpi_request *request = schedule->pending;
		int error = request->status.error;

		schedule->pending = request->user[0];
		kmpi_request_free(schedule->team->context, request);
		if (error == -EMSGSIZE)
			schedule->is_truncated = true;
		else if (error)
			kmpi_schedule_fail(schedule, error);
	}
	return schedule->pending;
}

/* A rank that has no processor yet would later find the block unexpected, and copy it twice more. */
static unsigned int send_flags(const struct kmpi_team_state *team, uint64_t size)
{
	if (size <= SINGLE_COPY_BYTES || size * team->all.size < UNEXPECTED_BYTES)
		return 0;
	return team->all.is_crowded ? KMPI_SYNC : 0;
}

/* Only kmpi_schedule_wait() may wait: it alone gives up when another member has died. */
static int start_send(const struct kmpi_schedule *schedule, struct kmpi_comm *comm, int rank,
		      const struct kmpi_data *data, struct kmpi_request **request)
{
	int error = -EAGAIN;

	if (schedule->may_wait && data->size <= SHORT_SEND_BYTES)
		error = kmpi_send(comm, rank, schedule->tag, data, KMPI_AT_ONCE);
	if (error != -EAGAIN)
		return error;
	return kmpi_isend(comm, rank, schedule->tag, data, send_flags(schedule->team, data->size),
			  request);
}

static void start_message(struct kmpi_schedule *schedule, const struct kmpi_step *step)
{
	const struct kmpi_data *data = &step->message.data;
	struct kmpi_comm *comm = step->message.comm;
	struct kmpi_request *request = NULL;
	int rank = step->message.rank, error;

	if (step->kind == KMPI_STEP_RECEIVE)
		error = kmpi_irecv(comm, rank, schedule->tag, data, &request);
	else
		error = start_send(schedule, comm, rank, data, &request);
	if (error) {
		kmpi_schedule_fail(schedule, error);
	} else if (request) {
		request->user[0] = schedule->pending;
		schedule->pending = request;
	}
}

static void copy_range(const struct kmpi_copy *copy)
{
	const char *from = (const char *)copy->from.base + copy->from_offset;
	char *to = (char *)copy->to.base + copy->to_offset;

	if (copy->from.layout && copy->to.layout)
		kmpi_data_copy(&copy->to, &copy->from, copy->size);
	else if (copy->from.layout)
		kmpi_data_pack(&copy->from, copy->from_offset, to, copy->size);
	else if (copy->to.layout)
		kmpi_data_unpack(&copy->to, copy->to_offset, from, copy->size);
	else if (to != from)
		memmove(to, from, copy->size);
}

static inline void take(struct kmpi_schedule *schedule, const struct kmpi_step *step)
{
	if (step->kind == KMPI_STEP_COPY)
		copy_range(&step->copy);
	else if (step->kind == KMPI_STEP_COMBINE)
		schedule->reduction->combine(schedule->reduction, step->combine.out,
					     step->combine.left, step->combine.right,
					     step->combine.count);
	else
		start_message(schedule, step);
}

void kmpi_schedule_take(struct kmpi_schedule *schedule, const struct kmpi_step *step)
{
	take(schedule, step);
}

static void record(struct kmpi_schedule *schedule, const struct kmpi_step *step)
{
	struct kmpi_recording *recording = schedule->recording;

	if (recording->count == recording->capacity) {
		size_t capacity = KMPI_MAX_OF(2 * recording->capacity, FIRST_STEPS);
		struct kmpi_step *steps = reallocarray(recording->steps, capacity, sizeof(*steps));

		if (!steps) {
			kmpi_schedule_fail(schedule, -ENOMEM);
			return;
		}
		recording->steps = steps;
		recording->capacity = capacity;
	}
	recording->steps[recording->count++] = *step;
}

static inline void add(struct kmpi_schedule *schedule, const struct kmpi_step *step)
{
	if (schedule->error)
		return;
	if (schedule->recording)
		record(schedule, step);
	else
		take(schedule, step);
}

static inline void add_message(struct kmpi_schedule *schedule, int kind,
			       const struct kmpi_party *party, int rank, struct kmpi_data data)
{
	struct kmpi_step step;

	if (!data.size)
		return;
	step.kind = kind;
	step.message.comm = party->comm;
	step.message.rank = kmpi_party_comm_rank(party, rank);
	step.message.data = data;
	add(schedule, &step);
}

void kmpi_schedule_send(struct kmpi_schedule *schedule, const struct kmpi_party *party, int rank,
			struct kmpi_data data)
{
	add_message(schedule, KMPI_STEP_SEND, party, rank, data);
}

void kmpi_schedule_receive(struct kmpi_schedule *schedule, const struct kmpi_party *party, int rank,
			   struct kmpi_data data)
{
	add_message(schedule, KMPI_STEP_RECEIVE, party, rank, data);
}

static bool is_done(void *request)
{
	return kmpi_request_is_done(request);
}

void kmpi_schedule_wait(struct kmpi_schedule *schedule)
{
	if (schedule->recording) {
		record(schedule, &(struct kmpi_step){ .kind = KMPI_STEP_WAIT });
		return;
	}
	while (kmpi_schedule_reap(schedule)) {
		if (schedule->error)
			kmpi_wait(schedule->team->context, schedule->pending);
		else if (!kmpi_team_wait(schedule->team, -1, is_done, schedule->pending))
			kmpi_schedule_fail(schedule, -EHOSTUNREACH);
	}
}

static inline void add_copy(struct kmpi_schedule *schedule, struct kmpi_copy copy)
{
	if (copy.size)
		add(schedule, &(struct kmpi_step){ .kind = KMPI_STEP_COPY, .copy = copy });
}

void kmpi_schedule_copy(struct kmpi_schedule *schedule, struct kmpi_data to, struct kmpi_data from)
{
	if (from.size > to.size)
		schedule->is_truncated = true;
	add_copy(schedule, (struct kmpi_copy){ to, from, 0, 0, KMPI_MIN_OF(from.size, to.size) });
}

void kmpi_schedule_combine(struct kmpi_schedule *schedule, void *out, const void *left,
			   const void *right, uint64_t size)
{
	struct kmpi_step step;

	if (!size)
		return;
	step.kind = KMPI_STEP_COMBINE;
	step.combine.out = out;
	step.combine.left = left;
	step.combine.right = right;
	step.combine.count = size / schedule->reduction->element_size;
	add(schedule, &step);
}

char *kmpi_schedule_scratch(struct kmpi_schedule *schedule, uint64_t size)
{
	char *scratch = kmpi_scratch_take(schedule->team->context, &schedule->scratch, size);

	if (!scratch)
		kmpi_schedule_fail(schedule, -ENOMEM);
	return scratch;
}

struct kmpi_data kmpi_schedule_token(struct kmpi_schedule *schedule)
{
	char *token = kmpi_schedule_scratch(schedule, 1);

	if (token)
		*token = 0;
	return kmpi_bytes(token, 1);
}

char *kmpi_schedule_output(struct kmpi_schedule *schedule, const struct kmpi_data *data,
			   uint64_t offset, uint64_t size)
{
	return data->layout ? kmpi_schedule_scratch(schedule, size) : (char *)data->base + offset;
}

char *kmpi_schedule_input(struct kmpi_schedule *schedule, const struct kmpi_data *data,
			  uint64_t offset, uint64_t size)
{
	char *input = kmpi_schedule_output(schedule, data, offset, size);

	if (data->layout)
		add_copy(schedule,
			 (struct kmpi_copy){ kmpi_bytes(input, size), *data, 0, offset, size });
	return input;
}

void kmpi_schedule_commit(struct kmpi_schedule *schedule, const struct kmpi_data *data,
			  uint64_t offset, const char *output, uint64_t size)
{
	if (data->layout || output != (char *)data->base + offset)
		add_copy(schedule,
			 (struct kmpi_copy){ *data, kmpi_bytes(output, size), offset, 0, size });
}
