"""The pane that lists a queue's messages, or a node's queues."""
