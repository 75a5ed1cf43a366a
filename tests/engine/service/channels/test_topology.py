import random
from itertools import combinations
from uuid import uuid4

from engine.service.channels.model import MOST_NODES, Advert, Edge, Route
from engine.service.channels.topology import Topology


def adverts(costs, **vias):
    edges = {}
    for (one, other), cost in costs.items():
        edges.setdefault(one, {})[other] = Edge(cost)
        edges.setdefault(other, {})[one] = Edge()
    return {
        name: Advert(name, uuid4(), 1, own, {"d": vias[name]} if name in vias else {})
        for name, own in edges.items()
    }


SQUARE = {"ab": 1, "bd": 9, "ac": 1, "cd": 1}


def test_the_cheapest_path_wins_and_a_link_costs_what_its_dearer_end_says():
    assert Topology("d", adverts(SQUARE)).paths == {
        "c": ("d", "c"),
        "a": ("d", "c", "a"),
        "b": ("d", "c", "a", "b"),
    }


def test_every_node_on_a_path_chooses_the_rest_of_it():
    for seed in range(100):
        chance = random.Random(seed)
        pairs = chance.sample(list(combinations("abcdefgh", 2)), 13)
        known = adverts({pair: chance.randint(1, 2) for pair in pairs})
        paths = {name: Topology(name, known).paths for name in known}
        for path in (each for own in paths.values() for each in own.values() if len(each) > 2):
            assert paths[path[1]][path[-1]] == path[1:], seed


def test_a_link_that_one_end_has_removed_is_no_route():
    known = adverts(SQUARE) | {"c": adverts({"ca": 1})["c"]}
    assert Topology("a", known).paths["d"] == ("a", "b", "d")


def test_a_neighbour_cannot_make_the_network_endless():
    known = adverts({(f"n{n}", f"n{n + 1}"): 1 for n in range(300)})
    assert len(Topology("n0", known).paths) == MOST_NODES - 1


def test_a_route_changes_when_its_marker_is_answered():
    step = Topology("a", adverts(SQUARE, b="d", c="d")).next_route
    assert step("d", Route("b"), answered=3, fresh=7) == Route("b", 7)
    assert step("d", Route("b", 7), answered=3, fresh=8) == Route("b", 7)
    assert step("d", Route("b", 7), answered=7, fresh=9) == Route("c")
    assert step("d", Route("c", 7), answered=0, fresh=9) == Route("c")


def test_a_route_that_is_gone_is_left_at_once():
    known = adverts({"ab": 1, "ac": 1, "cd": 1}, b="d", c="d")
    assert Topology("a", known).next_route("d", Route("b"), 0, 7) == Route("c")


def test_no_node_sends_back_to_one_that_still_sends_to_it():
    def step(costs, a):
        return Topology("b", adverts(costs, a=a, c="d")).next_route("d", Route("d"), 0, 7)

    assert (step(SQUARE, a="b"), step(SQUARE, a="c")) == (Route("d"), Route("d", 7))
    cut = {"ab": 1, "ac": 1, "cd": 1}
    assert (step(cut, a="b"), step(cut, a="c")) == (Route(None), Route("a"))
