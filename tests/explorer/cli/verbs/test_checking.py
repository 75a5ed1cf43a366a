import shutil

from tests.engine.support import spoil


def test_a_sound_node_passes(cli, orders):
    orders.send_many(["a", "b"])
    assert cli.text("check") == "Checked 2 messages and the file, and found no damage.\n"


def test_a_damaged_message_is_named_by_each_verb_that_meets_it(cli, node, orders, node_path):
    id, _ = orders.send_many(["pay 100", "sound"])
    node.close()
    spoil(node_path, b"pay 100", b"pay 900")
    backup = node_path.with_name("backup")
    assert id in cli.text("backup", backup)
    for location in (node_path, node_path, backup):
        result = cli.run("check", "--node", location)
        assert (result.status, id in result.output.decode()) == (1, True)
    assert cli("peek", "orders").strip() == b"sound"


def test_a_copy_without_its_log_opens_once_that_is_given_up(cli, node, orders, node_path):
    node.store.housekeeper.stop()
    node.store.database.checkpoint()
    orders.send("only in the log")
    copy = shutil.copy(node_path, node_path.with_name("copy.mq"))
    assert f"{node_path}-wal" in cli.error("list", "--node", copy)
    assert "--yes" in cli.error("check", "--without-log", "--node", copy)
    assert "no damage" in cli.text("check", "--without-log", "--yes", "--node", copy)
    assert cli.json("browse", "orders", "--node", copy) == []


def test_looking_at_a_backup_leaves_it_as_it_is(cli, orders, tmp_path):
    orders.send("x")
    (folder := tmp_path / "backups").mkdir()
    cli("backup", backup := folder / "shop.mqbackup")
    before = backup.read_bytes()
    for verb in ("list", "browse orders", "peek orders", "show orders", "log", "trash", "check"):
        cli(*verb.split(), "--node", backup)
    cli("export", "orders", tmp_path / "out.jsonl", "--node", backup)
    assert [each.read_bytes() for each in folder.iterdir()] == [before]
