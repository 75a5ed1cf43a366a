import json

import psutil
import pytest

from engine import InvalidSetting, Message
from engine.service.triggers.environment import MAX_TOTAL_BYTES, environment
from engine.service.triggers.model import Outcome, Run
from tests.engine.support import eventually, texts

RECORD = """
seen = dict(os.environ, arguments=sys.argv[1:], body=sys.stdin.buffer.read().hex())
(folder / "seen").write_text(json.dumps(seen))
"""
LINGER = """
(folder / "new").write_text(str(os.getpid()))
(folder / "new").rename(folder / "pid")
time.sleep(600)
"""


def test_the_message_is_only_data(node, orders, runner, program, tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_CORRELATION_ID", "inherited")
    arguments = ["$QUEUESCOPE_LABEL", "two words", "*", "; echo"]
    runner.add(Run(program(RECORD, *arguments)))
    body = bytes(range(256)) * 4096
    properties = {
        "a=b c": "x\ny",
        "A-B-C": "clash",
        "nul": "a\0b",
        "big": "x" * 200_000,
        "ok": True,
    }
    sent = orders.send(body, label="$(echo hi)", properties=properties)
    assert eventually(lambda: runner.firings)
    seen = json.loads((tmp_path / "seen").read_text())
    assert (seen["arguments"], bytes.fromhex(seen["body"])) == (arguments, body)
    ours = {name[11:]: text for name, text in seen.items() if name.startswith("QUEUESCOPE_")}
    assert [ours[each] for each in ("ID", "LABEL", "QUEUE", "NODE", "TRIGGER")] == [
        sent, "$(echo hi)", "orders", node.location, "t"
    ]  # fmt: skip
    assert {name: text for name, text in ours.items() if name.startswith("PROPERTY")} == {
        "PROPERTY_A_B_C": "x\ny",
        "PROPERTY_OK": "true",
    }
    assert ours["OMITTED"].split() == [f"QUEUESCOPE_PROPERTY_{n}" for n in ("A_B_C", "NUL", "BIG")]
    assert "CORRELATION_ID" not in ours
    assert orders.peek().delivery_count == 0


def test_the_environment_is_bounded():
    message = Message(properties={f"p{n}": b"\xff" * 250 for n in range(1000)})
    made = environment(message, "node", "queue", "trigger")
    passed = [text for name, text in made.items() if name.startswith("QUEUESCOPE_PROPERTY")]
    assert MAX_TOTAL_BYTES - 1000 < len("".join(passed)) <= MAX_TOTAL_BYTES


def test_only_success_receives_and_a_failure_blocks_no_other(node, orders, runner, program):
    orders.configure(max_deliveries=3)
    orders.send_many(Message(each, label=each) for each in ("bad", "good"))
    runner.add(Run(program("sys.exit('no good' if input() == 'bad' else 0)"), receive=True))
    dead = node.open("orders;deadletter").peek(30)
    assert eventually(lambda: not orders.info().size)
    assert (dead.text, dead.delivery_count) == ("bad", 3)
    assert [each.outcome for each in runner.firings[:2]] == [Outcome.FAILED, Outcome.DONE]
    runner.fails("for “bad”. It exited with 1. no good")


def test_no_more_run_at_once_than_allowed(orders, runner, program, tmp_path):
    code = "(folder / ('began' + input())).touch()\n"
    code += "while not (folder / 'go').exists(): time.sleep(0.01)"
    orders.send_many(list("abcde"))
    runner.add(Run(program(code), receive=True, at_once=2))
    assert eventually(lambda: len(list(tmp_path.glob("began*"))) == 2)
    assert (texts(orders.browse()), orders.info().locked) == (list("cde"), 2)
    (tmp_path / "go").touch()
    assert eventually(lambda: not orders.info().size)
    assert len(runner.texts(Outcome.DONE)) == len(list(tmp_path.glob("began*"))) == 5


def test_a_program_is_ended_at_its_time_limit(orders, runner, program):
    runner.add(Run(program("time.sleep(600)"), timeout=0.2))
    orders.send(b"x" * 2**20)  # which it never reads
    runner.fails("It was ended after 0.2 s.")


def test_stopping_ends_the_program_and_puts_its_message_back(orders, runner, program, tmp_path):
    orders.send("a")
    runner.add(Run(program(LINGER), receive=True))
    assert eventually((tmp_path / "pid").exists)
    runner.supervisor.close()
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    assert texts(orders.browse()) == ["a"]


def test_a_missing_program_costs_no_delivery(orders, runner, tmp_path):
    orders.send("a")
    runner.add(Run((str(tmp_path / "absent"),), receive=True))
    runner.fails("There is no program")
    assert orders.peek().delivery_count == 0


@pytest.mark.parametrize("argument", ["", " ", "a\nb", "a\0", "\u202etxt.exe"])
def test_an_argument_that_an_approver_could_not_see_is_refused(argument):
    with pytest.raises(InvalidSetting, match="invisible"):
        Run(("program", argument))
