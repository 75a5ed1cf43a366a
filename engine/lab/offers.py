"""What a user may do to a figure just now."""

from collections.abc import Iterator

from msgspec import Struct

from engine.lab import cast as roles
from engine.lab import deeds
from engine.lab.auto_consumer import AutoConsumer
from engine.lab.deeds import Deed
from engine.lab.lesson import Lesson
from engine.lab.performance import Performance

_JUMPS = {"1 second": 1, "10 seconds": 10, "1 minute": 60, "1 hour": 3600}


class Offer(Struct, frozen=True):
    title: str
    deed: Deed
    needs_text: bool = False  # of the message to send


def offers(lesson: Lesson, performance: Performance, id: str | None) -> Iterator[Offer]:
    if id is None:
        yield from (Offer(f"Jump {title} ahead", deeds.Wait(n)) for title, n in _JUMPS.items())
        return
    stage = performance.stage
    match stage.cast.get(id):
        case roles.Site() if id in stage.cut:
            yield Offer("Restore the power", deeds.Restore(id))
        case roles.Site():
            yield Offer("Cut the power", deeds.Cut(id))
        case roles.Link() if id in stage.cut:
            yield Offer("Mend the link", deeds.Restore(id))
        case roles.Link():
            yield Offer("Cut the link", deeds.Cut(id))
        case roles.Consumer(choices=choices) if choices:
            if performance.workers[id].has_case():
                yield from (Offer(title, deeds.Decide(id, title)) for title in choices)
        case roles.Consumer():
            yield from _to_consumer(performance.workers[id])
            yield from _to_actor(lesson, performance, id)
        case roles.Producer():
            yield from _to_actor(lesson, performance, id)
        case roles.Placed():
            yield from _to_queue(lesson, performance, id)


def _to_consumer(worker: AutoConsumer) -> Iterator[Offer]:
    id = worker.id
    if worker.state == "by hand":
        yield Offer("Peek", deeds.Peek(id))
        yield Offer("Receive", deeds.Receive(id))
        yield Offer("Receive in a transaction", deeds.Receive(id, transaction=True))
    if worker.state != "running":
        yield Offer("Start", deeds.Start(id))
        return
    yield Offer("Stop", deeds.Stop(id))
    yield Offer("Crash", deeds.Crash(id))
    slow, failing = not worker.is_slow, not worker.is_failing
    yield Offer("Make it slow" if slow else "Make it quick", deeds.Make(id, slow=slow))
    yield Offer("Make it fail" if failing else "Make it work", deeds.Make(id, failing=failing))


def _to_actor(lesson: Lesson, performance: Performance, id: str) -> Iterator[Offer]:
    cast = performance.stage.cast
    sends = {deed.to: deed for deed in reversed(_sends(lesson)) if deed.who == id}
    for to, model in sends.items():
        yield from _sending(model, f" to {cast[to].title}" if len(sends) > 1 else "")
    calls = [deed for deed in lesson.deeds() if isinstance(deed, deeds.Call) and deed.who == id]
    for server in dict.fromkeys(deed.server for deed in calls):
        yield Offer(f"Call {cast[server].title}", deeds.Call(id, server, ""), needs_text=True)
    if performance.actors[id].is_in_transaction:
        yield Offer("Commit", deeds.Commit(id))
        yield Offer("Roll back", deeds.Rollback(id))


def _to_queue(lesson: Lesson, performance: Performance, id: str) -> Iterator[Offer]:
    stage = performance.stage
    for model in [deed for deed in _sends(lesson) if deed.to == id][:1]:
        yield from _sending(model, "")
    if isinstance(stage.cast[id], roles.Subscription) and id not in stage.queues:
        yield Offer("Subscribe", deeds.Subscribe(id))
    for worker in performance.workers.values():
        member = worker.member
        if member.reads == id and not member.choices and roles.free_cell(stage.cast, member):
            yield Offer("Add a consumer", deeds.Add(worker.id))
            return


def _sending(model: deeds.Send, where: str) -> Iterator[Offer]:
    """A request stays a request. No properties are copied, so that no money is made."""
    who, to, reply_to = model.who, model.to, model.reply_to
    variants = {
        "a message": deeds.Send(who, to, "", reply_to=reply_to),
        "an urgent message": deeds.Send(who, to, "", reply_to=reply_to, priority=9),
        "an express message": deeds.Send(who, to, "", reply_to=reply_to, express=True),
        "a burst of 10": deeds.Send(who, to, "", reply_to=reply_to, count=10),
    }
    return (Offer(f"Send {what}{where}", deed, needs_text=True) for what, deed in variants.items())


def _sends(lesson: Lesson) -> list[deeds.Send]:
    return [deed for deed in lesson.deeds() if isinstance(deed, deeds.Send)]
