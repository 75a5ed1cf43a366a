import json
import sys

import pytest

from engine.service.alerts import ALERTS, Alert, Measure
from engine.service.triggers.model import TRIGGERS, Notify, Run, Trigger


def test_listing_and_approving(cli, node, orders):
    assert cli.text("triggers") == ""
    TRIGGERS.save(node, "import", Trigger("orders", Run(("load", "--db", "a b"))))
    node.define("trigger", "odd", "{")
    assert cli.text("triggers").splitlines() == [
        "Name    State            Queue   When           Action",
        "import  awaits approval  orders  Every arrival  Run load --db a b",
        "odd     malformed                               Input data was truncated.",
    ]
    asked = cli.run("triggers", "approve", "import")
    assert asked.status == 1
    assert "Program: load\nArgument 1 of 2: --db\nArgument 2 of 2: a b\n" in asked.errors
    assert cli.json("triggers")[0]["state"] == "awaits approval"
    assert cli.text("triggers", "approve", "import", "--yes") == "Approved “import”.\n"
    listed = cli.json("triggers")[0]
    assert (listed["state"], listed["runner"]) == ("on", None)
    assert listed["definition"]["action"] == {"do": "run", "command": ["load", "--db", "a b"]}
    assert cli.text("triggers").endswith("No process is running this node's triggers.\n")
    assert "malformed" in cli.error("triggers", "approve", "odd", "--yes")
    assert "no trigger “x”" in cli.error("triggers", "approve", "x")
    assert "NAME" in cli.error("triggers", "approve")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot ask a process to end")
def test_running_prints_notices_and_alerts_until_it_is_ended(cli, spawn, node, orders):
    TRIGGERS.save(node, "tell", Trigger("orders", Notify()))
    ALERTS.save(node, "deep", Alert(Measure.DEPTH, 1))
    process = spawn("triggers", "run", "--json")
    events = (json.loads(line) for line in process.stdout)
    assert next(events)["unapproved"] == ["tell"]
    cli("triggers", "approve", "tell", "--yes")
    assert next(events)["here"]
    assert f"process {process.pid}" in cli.text("triggers")
    orders.send(label="hello")
    assert {(each["event"], each["text"]) for each in (next(events), next(events))} == {
        ("notice", "1 message arrived in “orders”: hello"),
        ("alert", "“orders” has 1 message or more."),
    }
    process.terminate()
    assert (process.wait(), process.stderr.read()) == (130, b"")
    assert node.claimant("triggers") is None
