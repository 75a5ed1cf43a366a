"""What a user may do to a figure just now."""

from collections.abc import Iterator

from msgspec import Struct

from engine.lab import actions, members
from engine.lab.actions import Action
from engine.lab.auto_consumer import AutoConsumer
from engine.lab.lesson import Lesson
from engine.lab.simulation import Simulation

_JUMPS = {"1 second": 1, "10 seconds": 10, "1 minute": 60, "1 hour": 3600}


class Offer(Struct, frozen=True):
    """An entry in a figure's menu: an action that the user may choose."""

    title: str
    action: Action
    needs_text: bool = False  # of the message to send


def offers(lesson: Lesson, simulation: Simulation, id: str | None) -> Iterator[Offer]:
    """The offers for one figure, or with None those for the stage as a whole."""
    if id is None:
        yield from (Offer(f"Jump {title} ahead", actions.Wait(n)) for title, n in _JUMPS.items())
        return
    scratch = simulation.scratch
    match scratch.members.get(id):
        case members.Node() if id in scratch.cut:
            yield Offer("Restore the power", actions.Restore(id))
        case members.Node():
            yield Offer("Cut the power", actions.Cut(id))
        case members.Link() if id in scratch.cut:
            yield Offer("Mend the link", actions.Restore(id))
        case members.Link():
            yield Offer("Cut the link", actions.Cut(id))
        case members.Consumer(choices=choices) if choices:
            if simulation.consumers[id].has_message():
                yield from (Offer(title, actions.Decide(id, title)) for title in choices)
        case members.Consumer():
            yield from _to_consumer(simulation.consumers[id])
            yield from _to_client(lesson, simulation, id)
        case members.Producer():
            yield from _to_client(lesson, simulation, id)
        case members.Placed():
            yield from _to_queue(lesson, simulation, id)


def _to_consumer(consumer: AutoConsumer) -> Iterator[Offer]:
    id = consumer.id
    if consumer.state == "by hand":
        yield Offer("Peek", actions.Peek(id))
        yield Offer("Receive", actions.Receive(id))
        yield Offer("Receive in a transaction", actions.Receive(id, transaction=True))
    if consumer.state != "running":
        yield Offer("Start", actions.Start(id))
        return
    yield Offer("Stop", actions.Stop(id))
    yield Offer("Crash", actions.Crash(id))
    slow, failing = not consumer.is_slow, not consumer.is_failing
    yield Offer("Make it slow" if slow else "Make it quick", actions.Make(id, slow=slow))
    yield Offer("Make it fail" if failing else "Make it work", actions.Make(id, failing=failing))


def _to_client(lesson: Lesson, simulation: Simulation, id: str) -> Iterator[Offer]:
    members_by_id = simulation.scratch.members
    sends = {action.to: action for action in reversed(_sends(lesson)) if action.who == id}
    for to, model in sends.items():
        yield from _sending(model, f" to {members_by_id[to].title}" if len(sends) > 1 else "")
    calls = [
        action
        for action in lesson.actions()
        if isinstance(action, actions.Call) and action.who == id
    ]
    for server in dict.fromkeys(action.server for action in calls):
        yield Offer(
            f"Call {members_by_id[server].title}", actions.Call(id, server, ""), needs_text=True
        )
    if simulation.clients[id].is_in_transaction:
        yield Offer("Commit", actions.Commit(id))
        yield Offer("Roll back", actions.Rollback(id))


def _to_queue(lesson: Lesson, simulation: Simulation, id: str) -> Iterator[Offer]:
    scratch = simulation.scratch
    if model := next((action for action in _sends(lesson) if action.to == id), None):
        yield from _sending(model, "")
    if isinstance(scratch.members[id], members.Subscription) and id not in scratch.queues:
        yield Offer("Subscribe", actions.Subscribe(id))
    for consumer in simulation.consumers.values():
        member = consumer.member
        if member.reads == id and not member.choices and members.free_cell(scratch.members, member):
            yield Offer("Add a consumer", actions.Add(consumer.id))
            return


def _sending(model: actions.Send, where: str) -> Iterator[Offer]:
    """Offers to send as `model` does.

    A request stays a request. No properties are copied, so that no money is made.
    """
    who, to, reply_to = model.who, model.to, model.reply_to
    variants = {
        "a message": actions.Send(who, to, "", reply_to=reply_to),
        "an urgent message": actions.Send(who, to, "", reply_to=reply_to, priority=9),
        "an express message": actions.Send(who, to, "", reply_to=reply_to, express=True),
        "a burst of 10": actions.Send(who, to, "", reply_to=reply_to, count=10),
    }
    return (
        Offer(f"Send {what}{where}", action, needs_text=True) for what, action in variants.items()
    )


def _sends(lesson: Lesson) -> list[actions.Send]:
    return [action for action in lesson.actions() if isinstance(action, actions.Send)]
