import json
from pathlib import Path

from engine.bodies import Choice, parse, unwrap
from engine.bodies.outline import outline
from engine.bodies.tree import TOP

SAMPLES = Path(__file__).parent / "samples"
INDEX = json.loads((SAMPLES / "index.json").read_bytes())


def sample(kind):
    return (SAMPLES / f"{kind}.bin").read_bytes()


class Read:
    """A body as the inspector reads it."""

    def __init__(self, data, content_type=None, format=None, encoding=None):
        self.body = unwrap(data, content_type, Choice(format, encoding))
        self.contents = parse(self.body)
        self.tree = tree = self.contents.tree
        self.trail = self.body.trail
        self.notes = " ".join([*self.body.notes, self.contents.problem]).strip()
        self.outline = outline(tree)

    @property
    def fields(self):
        """The value and the type of each single value, by path."""
        tree = self.tree
        leaves = [each for each in range(len(tree)) if not tree.shape(each).is_branch]
        return {tree.path_text(each): (tree.values[each], tree.kinds[each]) for each in leaves}

    def table(self, number=0):
        """The headings, and then the rows. None stands for a missing cell."""
        table, values = self.tree.tables[number], self.tree.values
        rows = map(table.row, range(table.row_count))
        return [list(table.columns), *([None if c == TOP else values[c] for c in r] for r in rows)]
