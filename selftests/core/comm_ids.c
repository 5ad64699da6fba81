// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * When communicators' ids come round again, those that are still in use are passed over.
 *
 * test: ranks=1 on=shm
 */
#include "lib/core/context.h"
#include "selftests/core/support/job.h"

static uint32_t id_after_wrapping(void)
{
	context->next_comm_id = UINT32_MAX;
	CHECK_EQ(kmpi_comm_new_id(context), UINT32_MAX);
	return kmpi_comm_new_id(context);
}

int main(void)
{
	struct kmpi_member self = {};
	struct kmpi_comm *comm;

	join();
	self.id = kmpi_comm_new_id(context);
	CHECK_OK(kmpi_comm_create(context, self.id, 0, &self, 1, &comm));

	CHECK_EQ(id_after_wrapping(), self.id + 1);
	kmpi_comm_destroy(comm);
	CHECK_EQ(id_after_wrapping(), self.id);

	return kmpi_finalize(context);
}
