def test_the_filter_reads_a_body_in_its_declared_charset(ui, orders):
    orders.send("Grüße", label="wide", content_type="text/plain; charset=utf-16")
    orders.send("Grüße".encode(), label="odd", content_type="text/plain; charset=nonsense")
    orders.send("Hello", label="other")
    ui.shows(ui.feed.table, 2, "other", "odd", "wide")
    ui.fill(ui.feed.filter, "grüße")
    ui.shows(ui.feed.table, 2, "odd", "wide")
