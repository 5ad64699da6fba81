# SPDX-License-Identifier: GPL-2.0 OR MIT
# kmpi.ko: the engine and all of kmod/ but rdma/, which is kmpi_rdma.ko where the kernel has RDMA.

include $(src)/kmod/compat/probes.mk

subdir-ccflags-y := -I$(src) -I$(src)/kmod/platform $(KMPI_FEATURES) -Werror
# Frames and records are unions, and leave the kernel. Linux 6.1 does not yet pass this itself.
subdir-ccflags-y += $(call cc-option,-fzero-init-padding-bits=all)

obj-m := kmpi.o
kmpi-y := $(patsubst $(src)/%.c,%.o, \
	$(wildcard $(addprefix $(src)/kmod/,*.c engine/*.c platform/*.c tcp/*.c)))

obj-$(if $(CONFIG_INFINIBAND_ADDR_TRANS),m) += kmpi_rdma.o
kmpi_rdma-y := $(patsubst $(src)/%.c,%.o,$(wildcard $(src)/kmod/rdma/*.c))
