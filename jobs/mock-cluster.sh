#!/usr/bin/env bash
# Runs one Open MPI 4 job on HOSTS network namespaces, each behind a link of MBYTES a second each
# way. Then prints the bytes that the busiest host received, as its network interface counted them.
# Needs root and iproute2. The network has no route out, and goes when the command ends. The job
# sees this machine's files, except for /run.
set -euo pipefail

fail() {
    printf '%s\n' "$*" >&2
    exit 2
}

# A fresh /run holds the namespaces' names and hides the machine's name services, which could
# otherwise pass a look-up on to the real network.
make_files() {
    mount -t tmpfs none /run
    local i
    {
        echo "127.0.0.1 localhost"
        echo "$net.254 switch"
        for ((i = 1; i <= hosts; i++)); do echo "$net.$i host$i"; done
    } >/run/hosts
    printf '%s: files\n' passwd group hosts >/run/nsswitch.conf
    for i in hosts nsswitch.conf; do
        if [[ -e /etc/$i ]]; then mount --bind "/run/$i" "/etc/$i"; fi
    done
    hostname switch
    # mpirun calls this in place of ssh.
    cat >/run/enter <<'END'
#!/bin/sh
host=$1 && shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host; $*"
END
    chmod +x /run/enter
}

mac_of() { printf '02:00:00:00:00:%02x' "$1"; }

# Neighbours are fixed, since all namespaces share one ARP table, which 32 hosts can fill.
make_network() {
    local shape=(root tbf rate "$((mbytes * 8))mbit" burst 64k latency 2s) i neighbours
    neighbours=$(for i in $(seq "$hosts") 254; do
        echo "neigh add $net.$i lladdr $(mac_of "$i") dev wire nud permanent"
    done)
    ip link set lo up
    ip link add name switch address "$(mac_of 254)" type bridge
    ip addr add "$net.254/24" dev switch
    ip link set switch up
    ip -batch - <<<"${neighbours//wire/switch}"
    for ((i = 1; i <= hosts; i++)); do
        ip netns add "host$i"
        ip link add name "port$i" type veth peer name wire address "$(mac_of "$i")" netns "host$i"
        ip link set "port$i" master switch up
        printf '%s\n' "addr add $net.$i/24 dev wire" "link set wire up" "link set lo up" \
            "$neighbours" | ip -n "host$i" -batch -
        tc qdisc add dev "port$i" "${shape[@]}"
        tc -n "host$i" qdisc add dev wire "${shape[@]}"
    done
}

# Open MPI and NCCL are kept from a batch system's launcher and from InfiniBand, which network
# namespaces do not contain.
run_job() {
    local status=0
    NCCL_IB_DISABLE=1 HWLOC_COMPONENTS=-gl mpirun --allow-run-as-root --bind-to none \
        --host "$(seq -s , -f "host%g:$per_host" "$hosts")" -n $((hosts * per_host)) \
        --mca ras ^slurm --mca plm rsh --mca plm_rsh_agent /run/enter --mca plm_rsh_no_tree_spawn 1 \
        --mca if_base_do_not_resolve 1 --mca pml ob1 --mca btl self,vader,tcp \
        --mca btl_tcp_if_include "$net.0/24" --mca oob_tcp_if_include "$net.0/24" \
        --mca mpi_yield_when_idle 1 "$@" || status=$?
    awk '/port/ && $10 > most { most = $10 } END { printf "most bytes into a host: %.0f\n", most }' \
        /proc/net/dev
    return $status
}

usage="usage: ${0##*/} HOSTS RANKS_PER_HOST MBYTES [MPIRUN OPTIONS] COMMAND..."
(($# >= 4)) || fail "$usage"
for number in "${@:1:3}"; do [[ $number =~ ^[1-9][0-9]{0,5}$ ]] || fail "$usage"; done
hosts=$1 per_host=$2 mbytes=$3 net=10.77.0 && shift 3
((hosts <= 253)) || fail "a mock cluster has at most 253 hosts"
((EUID == 0)) || fail "a mock cluster needs root, to make network namespaces"
for program in ip tc unshare mpirun; do
    command -v $program >/dev/null || fail "$program is missing; install iproute2, util-linux and Open MPI"
done

# The steps are handed to the new namespaces, so no argument or variable can run them outside.
exec unshare --net --mount --uts --propagation private bash -euo pipefail -c "
    $(declare -p hosts per_host mbytes net && declare -f make_files mac_of make_network run_job)
    make_files; make_network; run_job \"\$@\"" "$0" "$@"
