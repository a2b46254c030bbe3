# Source this as root, then call start_slurm: a real Slurm of one node, on loopback, until the shell exits.
# Its two GPUs are only counted, so that requests for them can be checked.

SLURM_MARK="# Written by coalforge's CI"
slurm_daemons=()

start_slurm() {
    # Jobs' srun reads only this path, so it cannot be a file of our own choosing.
    local file
    for file in /etc/slurm/slurm.conf /etc/slurm/gres.conf; do
        if [ -e "$file" ] && [ "$(head -n 1 "$file")" != "$SLURM_MARK" ]; then
            echo "$file belongs to a cluster. It is left as it is, and the Slurm tests will be skipped." >&2
            return
        fi
    done
    local host
    host=$(hostname -s)
    slurm_state=$(mktemp -d)
    chmod 755 "$slurm_state"
    mkdir -p /etc/slurm "$slurm_state"/{controller,node}
    trap stop_slurm EXIT
    cat >/etc/slurm/slurm.conf <<CONF
$SLURM_MARK
ClusterName=coalforge-ci
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$slurm_state/munge.socket
StateSaveLocation=$slurm_state/controller
SlurmdSpoolDir=$slurm_state/node
SlurmctldPidFile=$slurm_state/slurmctld.pid
SlurmdPidFile=$slurm_state/slurmd.pid
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000 Gres=gpu:2
PartitionName=cpu Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=gpu Nodes=ALL MaxTime=INFINITE State=UP
CONF
    touch "$slurm_state"/gpu{0,1}
    printf '%s\nName=gpu File=%s/gpu[0-1]\n' "$SLURM_MARK" "$slurm_state" >/etc/slurm/gres.conf
    mungekey --create --keyfile="$slurm_state/munge.key"
    munged --foreground --force --key-file="$slurm_state/munge.key" --socket="$slurm_state/munge.socket" \
        --pid-file="$slurm_state/munged.pid" --seed-file="$slurm_state/munged.seed" >"$slurm_state/munged.log" 2>&1 &
    slurm_daemons+=($!)
    sleep 1
    slurmctld -D >"$slurm_state/slurmctld.log" 2>&1 &
    slurm_daemons+=($!)
    slurmd -D >"$slurm_state/slurmd.log" 2>&1 &
    slurm_daemons+=($!)
    for _ in $(seq 60); do
        if [ "$(sinfo --noheader --partition=cpu --format=%T 2>/dev/null)" = idle ]; then
            export COALFORGE_TEST_SLURM=1
            return
        fi
        sleep 1
    done
    tail "$slurm_state"/*.log >&2
    return 1
}

stop_slurm() {
    kill "${slurm_daemons[@]}" 2>/dev/null || true
    wait "${slurm_daemons[@]}" 2>/dev/null || true
    rm -rf "$slurm_state" /etc/slurm/slurm.conf /etc/slurm/gres.conf
}
