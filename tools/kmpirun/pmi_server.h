/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Serves PMI-1 to this node's ranks. */
#ifndef KMPIRUN_PMI_SERVER_H
#define KMPIRUN_PMI_SERVER_H

#include "tools/kmpirun/job.h"

/* Takes over `fd`. */
void pmi_server_add(struct rank *rank, int fd);
/* Serves the requests that can be read now. */
void pmi_server_drain(struct rank *rank);
/* Call once the rank has ended: barriers no longer wait for it. */
void pmi_server_remove(struct rank *rank);

#endif
