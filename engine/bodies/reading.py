"""A body with all that is known of it, as the window and the command line show it."""

from dataclasses import dataclass

from engine.bodies.body import AUTOMATIC, Body, Choice, unwrap
from engine.bodies.contents import Contents, parse, preface
from engine.bodies.format import Syntax, View
from engine.bodies.outline import outline
from engine.bodies.pages import Pages, SourcePages, StringPages
from engine.bodies.tree import Tree
from engine.model.limits import MAX_PARSED_BYTES


@dataclass(frozen=True)
class Reading:
    """An unwrapped body together with its fields, ready to be shown."""

    body: Body
    contents: Contents | None = None  # None until the fields are read

    @property
    def tree(self) -> Tree:
        """Its fields. Until they are read, only those of its layers' headers."""
        return self.contents.tree if self.contents else self.body.headers

    @property
    def notes(self) -> list[str]:
        """Sentences about whatever is damaged, doubtful or left unread."""
        if self.contents and self.contents.problem:
            return [*self.body.notes, self.contents.problem]
        return list(self.body.notes)

    @property
    def views(self) -> list[View]:
        """The views that have something to show, or may have once the fields are read."""
        format, awaited = self.body.format, bool(self.body.format.read and not self.contents)
        offered = {
            View.TEXT: format.is_text or awaited or len(self.tree),
            View.TREE: awaited or len(self.tree),
            View.TABLE: self.tree.tables or (awaited and format.view is View.TABLE),
            View.IMAGE: format.view is View.IMAGE,
            View.HEX: True,
        }
        return [view for view, has_content in offered.items() if has_content]

    @property
    def first_view(self) -> View:
        """The view to open it in."""
        wanted = View.TEXT if is_long_text(self.body) else self.body.format.view
        # Headers in front of bytes, or one value that a tree would cut short.
        if (wanted is View.HEX and len(self.tree)) or (wanted is View.TREE and len(self.tree) == 1):
            return View.TEXT
        return wanted if wanted in self.views else self.views[0]

    def pages(self, indented: bool = True) -> Pages:
        """What the text view shows: the body's own text, or else an outline of its fields."""
        body = self.body
        readable = self.contents.readable if self.contents else None
        if body.format.is_text and not (indented and readable):
            is_json = body.format.syntax is Syntax.JSON
            return SourcePages(body.inside, indented and is_json, preface(body))
        if readable:
            return StringPages(readable)
        return StringPages(outline(self.tree) + "\n" if len(self.tree) else "")


def is_long_text(body: Body) -> bool:
    """Whether it is a text so long that its fields are read only on request."""
    return body.format.is_text and len(body.inside.data) > MAX_PARSED_BYTES


def read(data: bytes, content_type: str | None = None, choice: Choice = AUTOMATIC) -> Reading:
    """Unwraps and parses a body. A very long text is only unwrapped."""
    body = unwrap(data, content_type, choice)
    return Reading(body, None if is_long_text(body) else parse(body))
