"""A new message that is being written, which may be a template."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from engine import Message
from engine.model.typed_text import parse_value
from engine.operations.templates import Maker, Template, typed_pattern
from engine.operations.well_formed import MalformedBody, declared_fault
from explorer.features.compose.body_editor import BodyEditor
from explorer.features.compose.message_dialog import MessageDialog
from explorer.features.compose.template_menu import TemplateMenu
from explorer.features.compose.template_preview import TemplatePreview
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.widgets.basics import Item, row
from explorer.widgets.dialog import Confirmation
from explorer.widgets.fields import Switch
from explorer.widgets.value_table import Parser


class DraftDialog(MessageDialog):
    """The base of the dialogs that write a new message, with templates and their preview."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        verb: str,
        workspace: Workspace,
        open_node: OpenNode,
        address: str,
    ) -> None:
        super().__init__(parent, title, verb, workspace, open_node, address)
        self.body = BodyEditor(workspace.decoding, self.problem.say)
        self.add_body(self.body)
        self.is_template = Switch("&Fill in placeholders")
        self.is_template.setToolTip("Such as {{counter}}. Otherwise all is sent as it is typed.")
        self.templates = TemplateMenu(workspace, self._to_save, self._offer, self.problem.say)
        self.preview = TemplatePreview(workspace, self._unchecked_composer)
        self.tabs.setTabVisible(self.tabs.addTab(self.preview, "Preview"), False)
        self.is_template.toggled.connect(self._offer_preview)

    def arrange(self, *below: Item, footer: tuple[Item, ...] = ()) -> None:
        """Lays out the dialog, with a subclass's own items below the tabs and in the footer."""
        templating = row(self.is_template, None, self.templates)
        self.lay_out(self._top, self.tabs, templating, *below, footer=(*footer, self.anyway))
        self.prefer_size(660, 560)
        self.body.text.setFocus()

    def load(self, template: Template) -> None:
        """Fills in all fields from a template."""
        headers = Message(**template.headers)
        self.body.load(template.body, headers.content_type)
        self.headers.load(headers)
        self.properties.load(headers.properties)
        self.is_template.setChecked(True)
        self.preview.refresh()

    def template(self) -> Callable[[], Template]:
        """Returns a function that gives the draft as a template.

        Call it on a worker: it may read a file.
        """
        return self._reader(typed_pattern)

    def composer(self) -> Callable[[], Maker]:
        """Returns a function that gives the maker of messages on a worker.

        That function raises `MalformedBody` if the body is not of its declared type, unless the
        user has chosen to send it anyway.
        """
        compose = self._unchecked_composer()

        def checked() -> Maker:
            make = compose()
            if fault := declared_fault(make(1)):
                raise MalformedBody(fault)
            return make

        return compose if self.anyway.value() else checked

    def fail(self, error: object) -> None:
        super().fail(error)
        if isinstance(error, MalformedBody):
            self.anyway.show()

    def _unchecked_composer(self) -> Callable[[], Maker]:
        if self.is_template.value():
            template = self.template()
            return lambda: template().maker()
        typed = self._reader(parse_value)
        return lambda: typed().verbatim()

    def _reader(self, parse: Parser) -> Callable[[], Template]:
        read_body, content_type = self.body.reader(parse)
        headers = self.headers.values()
        headers |= {"properties": self.properties.as_dict(parse), "content_type": content_type}
        return lambda: Template(read_body(), headers)

    def _to_save(self) -> Callable[[], Template]:
        template = self.template()
        self.is_template.setChecked(True)  # so that sending it now gives what loading it will
        return template

    def _offer(self, name: str, template: Template) -> None:
        if self.has_work():
            prompt = Confirmation(self, "Load", lambda: self.load(template))
            prompt.ask(f"Load the template “{name}”?", "It replaces what you have typed.")
            prompt.open()
        else:
            self.load(template)

    def _offer_preview(self, offered: bool) -> None:
        self.tabs.setTabVisible(self.tabs.indexOf(self.preview), offered)
