"""The built-in lessons."""

import itertools
import random
import subprocess
import sys

import pytest

from engine.lab.player import Player
from engine.lab.scene import Role
from tests.engine.lab.support import LESSONS, choose, figure, flights, texts, without_guids

each_lesson = pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)


def test_there_are_fifteen_in_order():
    names = list(LESSONS)
    assert (len(names), names[0], names[-1]) == (15, "first-message", "bank-transfer")


@each_lesson
def test_it_is_short_asks_a_question_and_keeps_its_nodes_apart(lesson):
    assert 4 <= len(lesson.steps) <= 9
    assert max(len(step.text.split()) for step in lesson.steps) <= 50
    assert any(step.question for step in lesson.steps)
    assert all((lesson.names.msmq, lesson.names.jms, lesson.names.ibm_mq))
    with Player(lesson) as player:
        stores = [each for each in player.scene().figures if each.role in (Role.QUEUE, Role.TOPIC)]
    assert len({(each.at[0], each.node) for each in stores}) == len({each.at[0] for each in stores})


@each_lesson
def test_it_meets_its_outcomes_the_same_way_each_time(lesson):
    def run():
        with Player(lesson) as player:
            transitions = [transition for _ in lesson.steps for transition in player.step()]
            assert (player.misses, player.step()) == ([], [])
            assert player.findings[-1]
        for transition in transitions:
            ways = [
                (each.source, each.target)
                for each in transition.flights
                if each.motion == "travels"
            ]
            assert all(
                way in transition.scene.wires or way[::-1] in transition.scene.wires for way in ways
            )
        return [
            (flights([transition]), without_guids(transition.scene), transition.remark)
            for transition in transitions
        ]

    assert run() == run()


@each_lesson
def test_its_program_runs_as_shown(lesson, pytestconfig):
    with Player(lesson) as player:
        pages = [player.code(position) for position in range(len(lesson.steps) + 1)]
        program = player.program()
        player.go_to(len(lesson.steps))
    assert all(page and page in program for page in pages)
    assert program.count("\nassert ") == sum(map(len, player.findings))
    command = [sys.executable, "-W", "error", "-c", program]
    ran = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, timeout=60)
    assert (ran.returncode, ran.stderr) == (0, b"")


def meddle(player, chance):
    ids = [None, *(each.id for each in player.scene().figures)]
    offer = chance.choice([offer for id in ids for offer in player.offers(id)])
    return player.act(offer.action, "Mine" if offer.needs_text else None)


def check_stage(lesson, transitions):
    for transition in transitions:
        ids = {each.id for each in transition.scene.figures}
        cells = [each.at for each in transition.scene.figures if each.at]
        assert len(set(cells)) == len(cells)
        assert all(
            each.source in ids and each.target in {None, *ids} for each in transition.flights
        )
        assert not lesson.money or money(transition.scene) == 500


@each_lesson
def test_a_user_can_step_in_anywhere(lesson):
    chance = random.Random(lesson.name)
    with Player(lesson) as player:
        for _ in lesson.steps:
            for _ in range(4):
                check_stage(lesson, meddle(player, chance))
            check_stage(lesson, player.step())
        reached = without_guids(player.scene())
        check_stage(lesson, meddle(player, chance))
        assert without_guids(player.go_to(len(lesson.steps))) == reached


def money(scene):
    return sum(
        piece.message.properties.get("amount", 0)
        for each in scene.figures
        for piece in each.pieces
        if each.role is Role.QUEUE and piece.state != "staged"
    )


@pytest.mark.parametrize(
    ("north", "south"), list(itertools.product(["Approve", "Refuse", None], repeat=2))
)
def test_the_banks_keep_their_total_on_every_path(north, south):
    lesson, choices = LESSONS["bank-transfer"], {"north_clerk": north, "south_clerk": south}
    with Player(lesson) as player:
        assert money(player.scene()) == 500
        for step in lesson.steps:
            if clerk := step.asks_user:
                has_case = clerk == "north_clerk" or north != "Refuse"
                titles = [offer.title for offer in player.offers(clerk)]
                assert titles == ["Approve", "Refuse"] * has_case
                if has_case and choices[clerk]:
                    check_stage(lesson, choose(player, clerk, choices[clerk]))
            check_stage(lesson, transitions := player.step())
        scene = player.scene()
        assert not [miss for miss in player.misses if "total" in miss]
    refusers = [bank for bank, choice in (("North", north), ("South", south)) if choice == "Refuse"]
    result = f"{refusers[0]} refused" if refusers else "Paid"
    assert flights(transitions) == [("results", "customer", result, "travels")]
    assert (len(texts(scene, "payer")), len(texts(scene, "payee"))) == (
        (3, 2) if refusers else (2, 3)
    )
    assert figure(scene, "north").caption == ("300 of 500" if refusers else "200 of 500")


def test_a_clerk_cannot_pay_from_an_empty_account():
    with Player(LESSONS["bank-transfer"]) as player:
        choose(player, "customer", "Send a burst of 10", "Pay")
        for _ in range(4):
            transitions = choose(player, "north_clerk", "Approve")
        assert flights(transitions)[-1] == ("north_clerk", "requests", "Pay 4", "returns")
        assert transitions[-1].remark == "“Payer's account” has no message to give."
        assert (figure(player.scene(), "requests").count, money(player.scene())) == (7, 500)
