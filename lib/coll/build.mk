# SPDX-License-Identifier: GPL-2.0 OR MIT
# The reduction loops are vectorised at any level of optimisation, and round alike on every node.

$(OBJ)/lib/coll/reduction.o: private OWN_CFLAGS = -fopenmp-simd -ffp-contract=off
