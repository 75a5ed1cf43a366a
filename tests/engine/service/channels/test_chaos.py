from tests.engine.service.channels import chaos


def test_kills_and_cuts_lose_double_and_reorder_nothing(tmp_path):
    faults, done = chaos.run(tmp_path, messages=3000, strikes=4, seed=1)
    assert faults == {"lost": 0, "doubled": 0, "reordered": 0, "dead": 0, "errors": 0}
    assert done["arrived"] == 3000
    assert min(done["kills"], done["cuts"]) > 0
