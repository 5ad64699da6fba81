/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* /dev/kmpi and its folder in sysfs. */
#ifndef KMPI_DEVICE_H
#define KMPI_DEVICE_H

int kmpi_device_init(void);
void kmpi_device_exit(void);

#endif
