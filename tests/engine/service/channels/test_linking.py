"""Invitations, and who may be at the other end of a link."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from engine import Message
from engine.model import errors
from engine.network.dialling import dial, greet
from engine.service.channels.handshake import PROTOCOL, Handshake, open_wire
from engine.service.channels.invitations import Invitation
from engine.service.channels.pairing import join
from engine.service.serving_state import node_credentials
from tests.engine.support import contents, eventually, sql, texts


def test_an_invitation_needs_a_served_node_and_leaves_no_secret_in_it(site):
    head = site("head")
    with pytest.raises(errors.NodeError, match="not being served"):
        head.invite()
    word = head.start().invite(host="head.example", port=7)
    invitation = Invitation.parse(f" {word[:30]}\n{word[30:]}\n")
    assert (invitation.host, invitation.port) == ("head.example", 7)
    assert invitation.fingerprint.hex() == head.pin
    assert invitation.secret.hex() not in str(sql(head.path, "SELECT * FROM definitions"))
    for damaged in ("", word[:-9], "qs1-é", "hello"):
        with pytest.raises(errors.InvalidSetting, match="not a whole invitation"):
            Invitation.parse(damaged)


def test_of_several_that_race_for_an_invitation_one_gets_it(site):
    head, rivals = site("head").start(), [site(f"rival{n}") for n in range(4)]
    word = head.invite()
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(join, each.node, each.home, word) for each in rivals]
    (winner,) = [each for each, tried in zip(rivals, tries, strict=True) if not tried.exception()]
    assert sum("has been used" in str(each.exception()) for each in tries) == 3
    assert [each.name for each in head.survey().channels] == [winner.name]
    for _ in range(2):
        with pytest.raises(errors.AccessDenied, match="has been used"):
            join(winner.node, winner.home, word)
        if winner.links.entries():
            winner.links.unlink("head")


def test_a_node_whose_answer_was_lost_can_ask_again(site):
    head, branch = site("head").start(), site("branch")
    head.node.create_queue("orders")
    word = head.invite()
    with open_wire("127.0.0.1", head.port, head.pin) as wire:
        handshake = Handshake(branch.node, branch.home, wire)
        handshake.call(handshake.hello(secret=Invitation.parse(word).secret))
    join(branch.node, branch.home, word)
    branch.start(served=False).node.open("head\\orders").send("at last")
    assert texts(head.gets("orders", 1)) == ["at last"]


def test_an_expired_forged_or_misdirected_invitation_links_nothing(site):
    head, other, branch = site("head").start(), site("other").start(), site("branch")
    expired = head.invite(seconds=1e-6)
    with pytest.raises(errors.AccessDenied, match="has expired"):
        join(branch.node, branch.home, expired)
    good = Invitation.parse(head.invite())
    with pytest.raises(errors.AccessDenied, match="has been used, or"):
        join(branch.node, branch.home, str(replace(good, secret=bytes(16))))
    with pytest.raises(errors.CertificateChanged):
        join(branch.node, branch.home, str(replace(good, port=other.port)))
    shutil.rmtree(head.home / "approvals")
    with pytest.raises(errors.AccessDenied):
        join(branch.node, branch.home, str(good))
    assert head.links.entries() == branch.links.entries() == ()


def test_names_must_not_clash_and_a_refusal_spares_the_invitation(pair, site):
    head, _ = pair
    word, far = head.invite(), site("far").start()
    site("elsewhere/branch").join(far)
    for joiner, reason in (
        (head, "linked to itself"),
        (site("twin/HEAD"), "Both nodes are called"),
        (site("twin/branch"), "two nodes called “branch”"),
        (far, "two nodes called “branch”"),
    ):
        with pytest.raises(errors.AccessDenied, match=reason):
            join(joiner.node, joiner.home, word)
    fresh = site("fresh")
    assert join(fresh.node, fresh.home, word).name == "Head"


def test_a_caller_needs_tls_and_the_key_itself(pair, site):
    head, branch = pair
    stranger, id = site("stranger"), branch.links.named("head").value.id
    with dial("127.0.0.1", head.port, None, 5) as wire:  # noqa: SIM117
        with pytest.raises(errors.AccessDenied, match="needs TLS"):
            greet(wire, PROTOCOL, {}, 5)
    stolen = {"certificate": node_credentials(branch.node, branch.home).certificate}
    for borrowed, reason in (({}, "has no link to this"), (stolen, "did not prove")):
        with open_wire("127.0.0.1", head.port, head.pin) as wire:
            handshake = Handshake(stranger.node, stranger.home, wire)
            with pytest.raises(errors.AccessDenied, match=reason):
                handshake.call(replace(handshake.hello(link=id), name="branch", **borrowed))


def test_a_proof_that_was_made_for_another_certificate_is_refused(pair, monkeypatch):
    head, branch = pair
    branch.stop()
    with open_wire("127.0.0.1", head.port, head.pin) as wire:
        monkeypatch.setattr(type(wire), "peer_certificate", b"of someone in the middle")
        handshake = Handshake(branch.node, branch.home, wire)
        with pytest.raises(errors.AccessDenied, match="did not prove"):
            handshake.call(handshake.hello(link=branch.links.named("head").value.id))


def test_someone_elses_file_dials_nothing(pair, site, tmp_path):
    head, branch = pair
    branch.stop()
    head.reaches("branch", "awaits a call")
    visitor = site("branch", tmp_path / "another home").start(served=False)
    visitor.reaches("Head", "awaits approval")
    assert visitor.survey().runner is None
    visitor.links.approve(visitor.links.named("head"))
    visitor.fails("Head", "has no link to this “branch”")


def test_a_restored_node_must_be_linked_again_and_then_misses_nothing(pair, site, tmp_path):
    head, branch = pair
    head.node.open("branch\\orders").send("before")
    branch.gets("orders", 1)
    branch.stop()
    (tmp_path / "copy").mkdir()
    branch.node.back_up(tmp_path / "copy/branch.mq")
    copy = site("copy/branch").start(served=False)
    copy.reaches("Head", "awaits approval")
    with pytest.raises(errors.AccessDenied, match="first remove the links to the old one"):
        copy.join(head)
    head.links.unlink("branch")
    copy.join(head)
    head.node.open("branch\\orders").send("after")
    assert texts(copy.gets("orders", 1)) == ["after"]


@pytest.mark.parametrize("way", ["backup", "older copy"])
def test_what_was_waiting_in_a_restored_node_is_not_sent_twice(pair, site, tmp_path, way):
    head, branch = pair
    branch.stop()
    outgoing, saved = branch.node.open("Head\\orders"), tmp_path / "saved"
    outgoing.send_many([Message("waiting", dead_letter=False)])
    if way == "backup":
        branch.node.back_up(saved)
    else:
        assert eventually(branch.node.store.database.checkpoint)
        shutil.copy(branch.path, saved)
    branch.start(served=False)
    assert texts(head.gets("orders", 1)) == ["waiting"]
    branch.close()
    shutil.copy(saved, branch.path)
    restored = site("branch").start(served=False)
    if way == "older copy":
        restored.fails("Head", "lost its numbers")
    restored.node.open("Head\\orders").send("new")
    head.links.unlink("branch")
    restored.join(head)
    assert texts(head.gets("orders", 1)) == ["new"]
    letters = contents(restored.node, "system$;deadletter")
    assert texts(letters) == ["waiting"]
    assert all("may have arrived" in each.reason for each in letters)


@pytest.mark.parametrize("number", ["sent", "received"])
def test_a_node_that_lost_its_numbers_is_refused(pair, number):
    head, branch = pair
    for source, target in (pair, pair[::-1]):
        source.node.open(f"{target.name}\\orders").send("x")
        target.gets("orders", 1)
        source.drains(target.name)
    branch.stop()
    with closing(sqlite3.connect(branch.path, isolation_level=None)) as file:
        file.execute(f"UPDATE channels SET {number} = 0")
    branch.start(served=False).node.open("head\\orders").send("kept")
    branch.fails("Head", "“branch” has lost its numbers")
    assert texts(contents(branch.node, "head\\orders")) == ["kept"]
    branch.join(head)
    assert texts(head.gets("orders", 1)) == ["kept"]
