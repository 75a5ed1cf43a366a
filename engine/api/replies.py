"""Tells the reply to a request from other messages in its temporary response queue."""


def reply_selector(id: str, correlation_id: str | None) -> str:
    """The selector that matches a reply to the request with these headers.

    JMS servers answer with the request's id, AMQP servers with its correlation id, and some with
    neither.
    """
    quoted = ["'" + each.replace("'", "''") + "'" for each in (id, correlation_id) if each]
    return f"JMSCorrelationID IS NULL OR JMSCorrelationID IN ({', '.join(quoted)})"
