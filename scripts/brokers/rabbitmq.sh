# Read by start-broker, in the broker's folder and with $port set. It fills `children`.

run() {
    cat >rabbitmq.conf <<CONF
listeners.tcp.1 = 127.0.0.1:$port
stomp.listeners.tcp.1 = 127.0.0.1:$((port + 1))
management.tcp.ip = 127.0.0.1
management.tcp.port = $((port + 2))
CONF
    echo '[rabbitmq_management,rabbitmq_stomp].' >enabled_plugins
    export HOME=$PWD ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$((port + 4))
    export ERL_AFLAGS='-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}'
    export RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_DIST_PORT=$((port + 3))
    export RABBITMQ_CONF_ENV_FILE=$PWD/rabbitmq-env.conf RABBITMQ_CONFIG_FILE=$PWD/rabbitmq.conf
    export RABBITMQ_ADVANCED_CONFIG_FILE=$PWD/advanced.config
    export RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/enabled_plugins
    export RABBITMQ_MNESIA_BASE=$PWD/data RABBITMQ_LOG_BASE=$PWD/log
    epmd &
    children=($!)
    for _ in {1..50}; do epmd -names &>/dev/null && break; sleep 0.1; done
    # Naming the node here skips RabbitMQ's port probe, which binds every interface.
    /usr/lib/rabbitmq/bin/rabbitmq-server -sname "$RABBITMQ_NODENAME" -kernel \
        inet_dist_listen_min "$RABBITMQ_DIST_PORT" inet_dist_listen_max "$RABBITMQ_DIST_PORT" &
    children=($! "${children[@]}")
}
