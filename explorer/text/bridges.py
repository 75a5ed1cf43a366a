"""Bridges in words, for the window and the command line alike."""

from engine.backends import is_remote
from engine.service.bridges.model import Bridge, BridgeState, End
from engine.service.bridges.register import Report
from explorer.text.wording import clock_text, one_line, time_text

HEADINGS = ("Bridge", "State", "Carried", "Backlog", "From", "To")
TINTS = {
    BridgeState.RUNNING: "accent",
    **dict.fromkeys((BridgeState.STARTING, BridgeState.PAUSED), "muted"),
    **dict.fromkeys(
        (BridgeState.WAITING, BridgeState.STOPPED, BridgeState.UNAPPROVED), "second_series"
    ),
    **dict.fromkeys((BridgeState.STUCK, BridgeState.MALFORMED), "danger"),
}


def end_text(end: End) -> str:
    """Names an end's queue, and its node if that is another."""
    return one_line(f"{end.queue} on {end.node_name}" if end.node else end.queue)


def backlog_text(report: Report) -> str:
    """A bridge's backlog, which with a selector is only an upper bound."""
    if (backlog := report.status.backlog) is None:
        return ""
    is_bound = backlog and report.value and report.value.selector
    return f"≤ {backlog:,}" if is_bound else f"{backlog:,}"


def cells(report: Report) -> tuple[str, ...]:
    """A bridge's row under `HEADINGS`."""
    bridge, status = report.value, report.status
    source, target = map(end_text, (bridge.source, bridge.target)) if bridge else ("", "")
    if bridge and bridge.selector:
        source += f", {one_line(bridge.selector)}"
    counts = f"{status.carried:,}", backlog_text(report)
    return one_line(report.name), status.state.capitalize(), *counts, source, target


def trouble_text(report: Report) -> str:
    """Says why a bridge is failing or malformed, or "" if it is neither."""
    status = report.status
    if status.state is BridgeState.STUCK:
        return f"{status.error} Move or delete that message, or resume the bridge to try it again."
    if status.state is BridgeState.WAITING and status.retry_at:
        return f"{status.error} Next try at {clock_text(status.retry_at)}."
    return report.problem


def past_trouble_text(report: Report) -> str:
    """Tells of a bridge's last error, if that is over."""
    status = report.status
    if status.state.is_failing or not status.error:
        return ""
    return f"Last error, {time_text(status.error_at, milliseconds=False)}. {status.error}"


def particulars(bridge: Bridge) -> list[str]:
    """Lists all that approving a bridge allows, a line each."""
    source, target = bridge.source, bridge.target
    lines = [
        f"Takes from: {source.queue}",
        f"  on: {source.node or 'this node'}",
        f"Sends to: {target.queue}",
        f"  on: {target.node or 'this node'}",
        f"Messages: {bridge.selector or 'all'}",
    ]
    if is_remote(source.node) or is_remote(target.node):
        lines += ["Logs in at each URL with QUEUESCOPE_PASSWORD, or your password for it."]
    return list(map(one_line, lines))
