import pytest

from engine.operations import transfer


def declines(ui, keys, *words):
    ui.press(keys)
    prompt = ui.dialog()
    for each in words:
        assert each in f"{prompt.question.text()} {prompt.detail.text()}"
    ui.push(prompt, "Cancel")
    assert ui.window.isVisible()


@pytest.mark.parametrize("keys", ["Ctrl+Q", "Ctrl+W"])
def test_closing_asks_before_it_drops_a_temporary_queues_messages(ui, node, keys):
    ui.create("", "Temporary")
    open_node, queue = ui.workspace.open_node, node.open(ui.workspace.info.address)
    queue.send_many(["a", "b"])
    ui.counts(queue.address, 2)
    declines(ui, keys, "Discard 2 messages in 1 temporary queue?")
    assert queue.depth() == 2
    ui.press(keys)
    ui.click(ui.dialog().ok)
    assert open_node not in ui.workspace.open_nodes


def test_closing_asks_nothing_of_empty_temporary_queues_or_another_programs(ui, node):
    ui.create("", "Temporary")
    with node.create_temporary_queue() as theirs:
        theirs.send("x")
        ui.counts(theirs.address, 1)
        ui.press("Ctrl+Q")
        assert (ui.window.isVisible(), theirs.depth()) == (False, 1)


def test_one_prompt_names_a_transaction_and_an_unsent_message(ui):
    ui.press("Ctrl+T")
    draft = ui.compose("typed")
    ui.window.close()
    prompt = next(each for each in ui.dialogs() if each is not draft)
    assert "Roll back the open transaction" in prompt.question.text()
    assert "Discard 1 message that you are writing?" in prompt.detail.text()


def test_closing_the_samples_asks_about_messages_that_were_moved_there(ui, orders):
    orders.send("real")
    ui.menu("File", "Try Sample Queues")
    ui.until(lambda: ui.workspace.open_node.scratch and ui.workspace.info)
    samples = ui.workspace.open_node
    transfer.move(orders, samples.node.open("orders"))
    ui.until(lambda: samples.reversible)
    declines(ui, "Ctrl+W", "Discard the messages that you moved to samples?")
