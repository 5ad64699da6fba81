# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Turns the binding table into headers, entry points, Fortran bindings and the manual's list."""
