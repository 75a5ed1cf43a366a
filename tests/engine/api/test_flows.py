from itertools import product

import pytest

from engine.api.flows import Host, Kind, Stop, flow_in
from engine.api.routes import fits
from engine.api.routing import Binding, Exchange, QueueRules, Topology, Unrouted


def exchange(name, type, *bindings, **rest):
    """Each binding is "key>queue", or "key>>exchange"."""
    parts = (each.partition(">") for each in bindings)
    bound = (Binding(name, to.lstrip(">"), key, to.startswith(">")) for key, _, to in parts)
    return Exchange(name, type, True, tuple(bound), **rest)


def flow(focus, *parts, unrouted=None, kind=Kind.QUEUE):
    exchanges = {each.name: each for each in parts if isinstance(each, Exchange)}
    names = {b.destination for e in exchanges.values() for b in e.bindings if not b.to_exchange}
    rules = {name: QueueRules(name) for name in sorted(names)}
    rules |= {each.name: each for each in parts if isinstance(each, QueueRules)}
    exchanges[""] = exchange("", "direct", *(f"{name}>{name}" for name in rules))
    return flow_in(Host(Topology(exchanges), rules, {}, unrouted), Stop(kind, focus), {})


def hops(found):
    return {(hop.source.name, hop.target.name or hop.target.kind) for hop in found.hops}


def warnings(found):
    return [each for own in found.warnings.values() for each in own]


def dying(name, to, key=None):
    return QueueRules(name, dead_letter_exchange=to, dead_letter_key=key)


def test_a_queue_is_fed_through_exchanges_and_alternates_but_not_by_their_other_bindings():
    found = flow(
        "lost",
        exchange("front", "fanout", ">>shop", ">log"),
        exchange("shop", "topic", "a.*>orders", "#>>front", alternate="rest"),
        exchange("rest", "fanout", ">lost"),
    )
    feeding = {
        ("rest", "lost"),
        ("", "lost"),
        ("shop", "rest"),
        ("front", "shop"),
        ("shop", "front"),
    }
    assert hops(found) == {*feeding, ("lost", "nowhere")}
    assert warnings(found) == []


def test_a_retry_loop_is_followed_by_the_keys_that_its_messages_have():
    found = flow(
        "orders",
        exchange("shop", "topic", "order.*>orders", "*.paid>bills", "stock.#>stock"),
        exchange("retry", "fanout", ">wait"),
        dying("orders", "retry"),
        dying("wait", "shop"),
    )
    loop = {("shop", "orders"), ("orders", "retry"), ("retry", "wait"), ("wait", "shop")}
    assert hops(found) == {*loop, ("", "orders"), ("shop", "bills")}


def test_only_the_queues_whose_dead_letters_can_come_are_feeders():
    found = flow(
        "a.dead",
        exchange("dlx", "direct", "a>a.dead", "b>b.dead"),
        *(dying(name, "dlx") for name in "ab"),
        dying("c", "dlx", "a"),
        dying("d", "", "a.dead"),
    )
    assert {source for source, _ in hops(found)} == {"dlx", "", "a", "c", "d", "a.dead"}


@pytest.mark.parametrize(
    ("rules", "dlx", "warning"),
    [
        (QueueRules("q", limits=("a limit",)), None, "has a limit but no dead-letter exchange"),
        (QueueRules("q", limits=("a limit",), is_certain=False), None, None),
        (dying("q", "dlx"), None, "there is no exchange “dlx”"),
        (dying("q", "", "typo"), None, "the default exchange leads the key “typo” to no queue"),
        (dying("q", "dlx"), exchange("dlx", "direct", "q>dead"), "the key “a.*” to no queue"),
        (dying("q", "dlx"), exchange("dlx", "direct", "a.b>dead"), None),
        (dying("q", "dlx", "q"), exchange("dlx", "direct", "q>dead"), None),
        (dying("q", "dlx"), exchange("dlx", "direct", "q>dead", alternate="in"), None),
        (dying("q", "dlx"), exchange("dlx", "direct", unread_policy="p"), None),
        (dying("q", "dlx"), exchange("dlx", "headers", ">dead"), None),
        (dying("q", "dlx"), exchange("dlx", "x-random"), None),
    ],
)
def test_dead_letters_are_warned_of_only_if_they_are_sure_to_be_lost(rules, dlx, warning):
    found = warnings(flow("q", exchange("in", "topic", "a.*>q"), rules, dlx))
    assert [warning in each for each in found] == ([True] if warning else [])


def test_two_patterns_that_share_a_key_are_never_warned_of():
    patterns = [".".join(words) for size in (1, 2, 3) for words in product("ab*#", repeat=size)]
    keys = [".".join(words) for size in range(5) for words in product("ab", repeat=size)]
    fitting = {each: {key for key in keys if fits(each, key)} for each in patterns}
    for one, other in product(patterns[::3], patterns):
        if fitting[one] & fitting[other]:
            ends = exchange("in", "topic", f"{one}>q"), exchange("dlx", "topic", f"{other}>dead")
            assert warnings(flow("q", *ends, dying("q", "dlx"))) == [], (one, other)


@pytest.mark.parametrize("rate", [0, 3])
def test_an_exchange_leads_to_all_and_leaks_only_while_messages_are_unroutable(rate):
    found = flow(
        "shop",
        exchange("shop", "direct", "a>orders", "b>>empty", rate_in=10, rate_out=6),
        exchange("empty", "fanout"),
        unrouted=Unrouted(9, 0, rate),
        kind=Kind.EXCHANGE,
    )
    assert hops(found) >= {("shop", "orders"), ("shop", "empty"), ("empty", "nowhere")}
    leak = "About 3.0 messages a second go into “shop” and reach no queue."
    assert (leak in warnings(found)) == (("shop", "nowhere") in hops(found)) == bool(rate)
