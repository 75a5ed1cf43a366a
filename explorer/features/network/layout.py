"""Where the map puts each node: in columns, by the number of links from this one."""

from engine.service.channels.survey import Survey


def columns(survey: Survey) -> list[list[str]]:
    """The nodes' names in columns, by the number of links from this node.

    Nodes follow the order of those that lead to them, so that few links cross.
    """
    neighbours: dict[str, list[str]] = {}
    for one, other in (span.ends for span in survey.spans):
        neighbours.setdefault(one, []).append(other)
        neighbours.setdefault(other, []).append(one)
    found, seen = [[survey.here]], {survey.here}
    for column in found:
        beyond = (far for near in column for far in sorted(neighbours.get(near, ())))
        if fresh := [name for name in dict.fromkeys(beyond) if name not in seen]:
            seen.update(fresh)
            found.append(fresh)
    return found
