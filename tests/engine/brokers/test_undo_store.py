"""The batch of a noted step is stored once, and counts only when the step is recorded."""

import pytest

from engine import Verb
from engine.brokers.driver import RawMessage
from engine.brokers.undo_store import InternalStep, UndoBatch, UndoStore


def batch_of(*bodies):
    return UndoBatch("from", [RawMessage(b"", body) for body in bodies], "to")


FIRST, PLANNED = batch_of(b"first"), batch_of(b"planned one", b"planned two")
STEP = InternalStep(1, 5, 0, PLANNED)


@pytest.fixture
def store(tmp_path):
    """With one action, which has recorded a step and noted the next."""
    store = UndoStore(tmp_path / "trash.db", "user", "who")
    assert store.begin(0.0, Verb.MOVE, "from") == 1
    store.add(1, 1, FIRST)
    store.note_internal_step(1, STEP)
    return store


def batches(store):
    return [store.batch(1, number)[0] for number in range(store.batch_count(1))]


def test_a_step_that_is_never_recorded_leaves_nothing(store, tmp_path):
    assert (store.internal_step(1), batches(store), store.batch(1, 1)) == (STEP, [FIRST], None)
    store.note_internal_step(1, None)
    assert b"planned" not in (tmp_path / "trash.db").read_bytes()


def test_a_step_that_is_recorded_whole_is_stored_once(store, tmp_path):
    store.add(1, 2, PLANNED)
    assert (tmp_path / "trash.db").read_bytes().count(b"planned one") == 1
    store.note_internal_step(1, None)
    assert batches(store) == [FIRST, PLANNED]


def test_a_step_that_is_recorded_in_part_still_knows_what_it_offered(store, tmp_path):
    store.add(1, 1, part := batch_of(b"planned one"))
    assert (store.internal_step(1), batches(store)) == (STEP, [FIRST, part])
    store.note_internal_step(1, None)
    assert batches(store) == [FIRST, part]
    assert b"planned two" not in (tmp_path / "trash.db").read_bytes()


def test_a_note_outlasts_the_emptying_of_the_trash(store, tmp_path):
    store.make_final([1])
    assert (store.internal_step(1), batches(store)) == (STEP, [])
    store.note_internal_step(1, None)
    assert b"planned" not in (tmp_path / "trash.db").read_bytes()
