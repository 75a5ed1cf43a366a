import pytest

from engine import Capability, InvalidAddress, Unsupported
from engine.backends import BACKENDS, backend_of, parse_url


@pytest.mark.parametrize("backend", BACKENDS, ids=lambda each: each.title)
def test_each_scheme_leads_to_its_back_end_and_its_usual_port(backend):
    for scheme, port in zip(backend.schemes, backend.ports, strict=True):
        url = f"{scheme.upper()}://clerk@localhost"
        assert (backend_of(url), parse_url(url).port) == (backend, port)


def test_an_unknown_scheme_is_told_the_known_ones():
    assert backend_of("amqp") is None
    with pytest.raises(InvalidAddress, match=r"with queuescope://, amqp:// or activemq://\."):
        parse_url("http://localhost")


def test_the_reason_for_a_missing_capability_comes_from_the_back_end(node):
    with pytest.raises(Unsupported, match="Only RabbitMQ has virtual hosts"):
        node.require(Capability.ROUTING)
