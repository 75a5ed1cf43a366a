"""The verbs for the lab's lessons. They play on scratch nodes, so --node is not used."""

from pathlib import Path

import click

from explorer.cli.common.output import Output
from explorer.cli.common.tables import table
from explorer.cli.common.verb import connecting_verb


@connecting_verb("list")
def list_lessons(_location: str | None, output: Output) -> None:
    """List the built-in lessons."""
    from engine.lab.lesson import lessons

    if output.as_json:
        for each in lessons():
            about = {"name": each.name, "title": each.title, "summary": each.summary}
            output.record(about | {"steps": len(each.steps)})
    else:
        rows = [(each.name, len(each.steps), each.title) for each in lessons()]
        output.lines(*table(("LESSON", "STEPS", "TITLE"), rows))


@connecting_verb("run")
@click.argument("name", metavar="NAME_OR_FILE")
def run(_location: str | None, output: Output, name: str) -> None:
    """Play a lesson with no window, and fail if an expected outcome is missed."""
    from engine.lab.lesson import lessons, load
    from engine.lab.player import Player

    lesson = next((each for each in lessons() if each.name == name), None)
    if not (lesson or Path(name).exists()):
        raise click.ClickException(
            f"“{name}” is neither a file nor a lesson that “queuescope lesson list” shows."
        )
    with Player(lesson or load(name)) as player:
        for number, step in enumerate(player.lesson.steps, 1):
            remarks = [transition.remark for transition in player.step() if transition.remark]
            findings = player.findings[-1]
            if output.as_json:
                met = all(each.is_met for each in findings)
                record = {"step": number, "title": step.title, "met": met, "remarks": remarks}
                output.record(record | {"outcomes": list(map(str, findings))})
            else:
                output.lines(
                    f"{number}. {step.title}",
                    *(f"   note    {remark}" for remark in remarks),
                    *(f"   {'ok' if each.is_met else 'MISSED':6}  {each}" for each in findings),
                )
        if player.misses:
            raise click.ClickException(" ".join(player.misses))


lesson = click.Group(
    "lesson",
    [list_lessons, run],
    help="List the lab's lessons, or play one with no window.",
    epilog="Each command takes --json.",
)
