# SPDX-License-Identifier: GPL-2.0 OR MIT
# kmpi.ko: the engine and all of kmod/ but rdma/.

include $(src)/kmod/compat/probes.mk

subdir-ccflags-y := -I$(src) -I$(src)/kmod/platform $(KMPI_FEATURES) -Werror

obj-m := kmpi.o
kmpi-y := $(patsubst $(src)/%.c,%.o, \
	$(wildcard $(addprefix $(src)/kmod/,*.c engine/*.c platform/*.c tcp/*.c)))
