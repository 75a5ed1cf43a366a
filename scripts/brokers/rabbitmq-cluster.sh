# Read by start-broker, in the cluster's folder and with $port set. It fills `children`.
#
# Node N, from 0 to 2, is rabbitN@localhost. It has the folder N, with its process id in N/pid, and
# the ports from port+10*N. A node that dies is started again, unless the file N/down exists.

. "$brokers/rabbitmq.sh"

keep_running() {
    local port=$((port + 10 * $1))
    mkdir -p "$1"
    cd "$1"
    children=()
    trap stop EXIT
    trap 'exit 0' TERM INT
    while true; do
        if [[ ! -e down ]]; then
            start_node "rabbit$1"
            children=($!)
            wait $! || true
        fi
        sleep 0.2
    done
}

run() {
    CONF+=$'\ncluster_formation.peer_discovery_backend = classic_config'
    for n in 0 1 2; do
        CONF+=$'\n'"cluster_formation.classic_config.nodes.$n = rabbit$n@localhost"
    done
    # Three nodes share the cores, so none may have many schedulers, or spin while it waits.
    export RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+S 1 +SDcpu 1 +sbwt none +sbwtdcpu none +sbwtdio none'
    [[ -e .erlang.cookie ]] || (umask 377 && od -An -N16 -tx1 /dev/urandom | tr -d ' \n' >.erlang.cookie)
    start_epmd
    for n in 0 1 2; do
        local tries=600 # new nodes take turns, or they may not form one cluster
        [[ ! -e $n ]] || tries=0
        keep_running $n &
        children=($! "${children[@]}")
        while ((tries-- > 0)) && ! (: <"/dev/tcp/127.0.0.1/$((port + 10 * n))") 2>/dev/null; do
            sleep 0.2
        done
    done
}
