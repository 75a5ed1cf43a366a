from engine import QueueFull
from engine.service.worker import Backoff, Worker


class Failing(Worker):
    """Raises each of the errors in turn, and then stops."""

    def __init__(self, *errors):
        super().__init__("test")
        self.errors, self.problems = list(errors), []

    def work(self):
        if self.errors:
            raise self.errors.pop(0)
        self.stopping.set()

    def recover(self, error):
        self.problems.append(str(error))


def test_a_worker_outlasts_any_error_and_logs_only_the_unexpected(caplog):
    with Failing(KeyError("k"), QueueFull("It is full.")) as worker:
        worker.start()
        assert worker.join(60)
    assert worker.problems == ["Something unexpected went wrong: KeyError('k')", "It is full."]
    assert caplog.messages == ["Unexpected error in a test"]
    caplog.clear()


def test_a_backoff_doubles_up_to_its_limit_and_starts_afresh():
    backoff = Backoff(1, 5)
    assert [backoff.next() for _ in range(5)] == [1, 2, 4, 5, 5]
    assert backoff.after(10**6) == 5
    backoff.reset()
    assert backoff.next() == 1
