#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Rails, failover and lost peers with the embedded engine, between two network namespaces.
# test: timeout=120
exec selftests/network/run
