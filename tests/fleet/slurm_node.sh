#!/bin/bash
# Usage: unshare --net --mount --uts --pid --fork --kill-child --mount-proc slurm_node.sh STATE COMMAND...
# Runs COMMAND beside a Slurm cluster of one node. The namespaces have only a loopback interface,
# so the daemons are out of everything's reach, and they end with the command.
set -euo pipefail
state=$1
shift
[[ $(ip -oneline link show up | wc -l) == 0 ]] || { echo "not in a new network namespace"; exit 1; }
ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo wants an address besides 127.0.0.1
hostname localhost

mkdir -p "$state"/{etc,controller,node}
cat > "$state/etc/slurm.conf" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
JobCompType=jobcomp/filetxt
JobCompLoc=$state/jobs.txt
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000
PartitionName=main Nodes=localhost Default=YES State=UP
END
mount --bind "$state/etc" /etc/slurm
unset SLURM_CONF
slurmctld
slurmd
for _ in $(seq 300); do
    [[ $(sinfo --noheader --format=%t) == idle ]] && break
    sleep 0.2
done
"$@"
