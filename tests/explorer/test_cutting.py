import pytest

from explorer.text.cutting import Names

TYPE = "Shop.Sales.Messages.{}, Shop, Version=1.0.0.0, Culture=neutral"


@pytest.mark.parametrize(
    ("names", "cut"),
    [
        (
            ["NServiceBus.ExceptionInfo.Message", "NServiceBus.ExceptionInfo.ExceptionType", "Id"],
            ["…Message", "…ExceptionType", "Id"],
        ),
        ([TYPE.format("PlaceOrder"), TYPE.format("PayOrder")], ["…PlaceOrder…", "…PayOrder…"]),
        (
            ["prod.eu.fulfilment.error", "prod.us.fulfilment.error"],
            ["…eu.fulfi…error", "…us.fulfi…error"],
        ),
        (
            ["Lamps for the hall 17", "Lamps for the hall 18"],
            ["Lamps for th…17", "Lamps for th…18"],
        ),
        (["A sentence with nothing like it"], ["A sentence wit…"]),
    ],
)
def test_names_are_cut_where_they_differ_least(names, cut):
    assert [Names(names).cut(name, 15) for name in names] == cut


def test_thousands_of_similar_names_stay_apart():
    queues = [f"tenant-{n:04}.billing.invoices.{end}" for n in range(1000) for end in ("in", "out")]
    names = Names(queues)
    assert len({names.cut(each, 12) for each in queues}) == len(queues)


@pytest.mark.parametrize("name", ["", "x" * 1000, "...", "a.b/", "日本語.注文😀.キュー", TYPE])
def test_any_name_fits_any_room(name):
    names = Names([name, name + "2"])
    for room in range(1, 70):
        cut = names.cut(name, room)
        assert len(cut) <= room
        assert (cut == name) == (len(name) <= room)
