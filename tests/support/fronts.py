"""Several hosts for one real broker, each of which can die or fall silent."""

import re

from tests.engine.service.channels.proxy import Proxy
from tests.support.broker_process import HOST


class _Port(Proxy):
    is_silent, calls = False, 0

    def _relay(self, caller):
        self.calls += 1
        super()._relay(caller)

    def _pass(self, data, to):
        return bool(data) if self.is_silent else super()._pass(data, to)


class Front:
    """One host, with a port for messages and one for HTTP."""

    def __init__(self, broker):
        self.main, self.web = _Port(lambda: broker.base), _Port(lambda: broker.base + 2)
        self.place = f"{HOST}:{self.main.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.die()

    def die(self):
        self.main.close()
        self.web.close()

    def fall_silent(self):
        self.main.is_silent = self.web.is_silent = True


def through(url, *fronts):
    """A broker's URL, with these hosts in place of its own."""
    start, middle, path = re.fullmatch(r"(.*@)[^/?]*(.*=)http://[^/]*(.*)", url).groups()
    webs = ",".join(f"http://{HOST}:{each.web.port}{path}" for each in fronts)
    return f"{start}{','.join(each.place for each in fronts)}{middle}{webs}"
