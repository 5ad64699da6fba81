#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Starts this guest's part of a Slurm cluster of node0 and node1. Only for guests: it writes /etc.
set -euo pipefail

[ "${1:-}" = --in-guest ]
mkdir -p /etc/slurm /run/munge /run/slurm/{state,spool}
cat >/etc/slurm/slurm.conf <<EOF
ClusterName=guests
SlurmctldHost=node0
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=/run/slurm/slurmctld.log
SlurmdLogFile=/run/slurm/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MessageTimeout=60
NodeName=node[0-1] CPUs=2
PartitionName=all Nodes=ALL Default=YES
EOF
# No cgroup is used, but the other version's plugin would want systemd.
echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
printf '%064d' 0 >/run/munge/key
chmod 600 /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
[ "$(hostname)" != node0 ] || slurmctld
slurmd || { cat /run/slurm/slurmd.log && false; }
