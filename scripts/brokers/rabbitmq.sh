# Read by start-broker, in the broker's folder and with $port set. It fills `children`.
#
#   MANAGEMENT=0  leaves out the management plug-in
#   TLS_PEM=FILE  serves AMQP on port+5 and management on port+6 with its certificate and key
#   CONF=LINES    goes into rabbitmq.conf
#   RABBITMQ_ROOT=DIR  runs the RabbitMQ that fetch-rabbitmq4 unpacked, not the installed one

start_epmd() {
    export HOME=$PWD ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$((port + 4))
    [[ -z ${RABBITMQ_ROOT:-} ]] || PATH=$RABBITMQ_ROOT/usr/lib/erlang/bin:$PATH
    epmd &
    children=($!)
    for _ in {1..50}; do epmd -names &>/dev/null && break; sleep 0.1; done
}

start_node() {
    local plugins=rabbitmq_stomp
    local lines=("listeners.tcp.1 = 127.0.0.1:$port" "${CONF:-}")
    lines+=("stomp.listeners.tcp.1 = 127.0.0.1:$((port + 1))")
    if [[ ${TLS_PEM:-} ]]; then
        lines+=("listeners.ssl.1 = 127.0.0.1:$((port + 5))" ssl_options.{cert,key}"file = $TLS_PEM")
    fi
    if [[ ${MANAGEMENT:-1} == 1 ]]; then
        plugins+=,rabbitmq_management
        lines+=(management.tcp.{'ip = 127.0.0.1',"port = $((port + 2))"})
        if [[ ${TLS_PEM:-} ]]; then
            lines+=(management.ssl.{'ip = 127.0.0.1',"port = $((port + 6))",{cert,key}"file = $TLS_PEM"})
        fi
    fi
    printf '%s\n' "${lines[@]}" >rabbitmq.conf
    echo "[$plugins]." >enabled_plugins
    export ERL_AFLAGS='-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}'
    export RABBITMQ_NODENAME=$1@localhost RABBITMQ_DIST_PORT=$((port + 3))
    export RABBITMQ_CONF_ENV_FILE=$PWD/rabbitmq-env.conf RABBITMQ_CONFIG_FILE=$PWD/rabbitmq.conf
    export RABBITMQ_ADVANCED_CONFIG_FILE=$PWD/advanced.config
    export RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/enabled_plugins
    export RABBITMQ_MNESIA_BASE=$PWD/data RABBITMQ_LOG_BASE=$PWD/log RABBITMQ_PID_FILE=$PWD/pid
    # Naming the node here skips RabbitMQ's port probe, which binds every interface.
    "${RABBITMQ_ROOT:-}/usr/lib/rabbitmq/bin/rabbitmq-server" -sname "$RABBITMQ_NODENAME" -kernel \
        inet_dist_listen_min "$RABBITMQ_DIST_PORT" inet_dist_listen_max "$RABBITMQ_DIST_PORT" &
}

run() {
    start_epmd
    start_node rabbit
    children=($! "${children[@]}")
}
