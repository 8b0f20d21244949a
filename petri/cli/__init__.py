"""The `petri` command. Other packages add commands by entry points in the group `petri.commands`."""

import sys

import typer

from petri.cli import bench, exploitability, export, listing, match, play, replay, score, soak, tournament
from petri.core.registry import plugins
from petri.errors import PetriError

app = typer.Typer(
    help="Multi-agent environments for two growth games, with trainers, baselines and ratings.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name, _point in plugins("petri.commands").items():
    app.command(_name)(_point.load())
app.command("match")(match.match)
app.command("tournament")(tournament.tournament)
app.command("play")(play.play)
app.command("replay")(replay.replay)
app.command("exploitability")(exploitability.exploitability)
app.command("score")(score.score)
app.command("export")(export.export)
app.command("bench")(bench.bench)
app.command("soak")(soak.soak)
app.command("list")(listing.list_all)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in its cause on stderr and status 2, with no traceback."""
    try:
        app(arguments, prog_name="petri")
    except (PetriError, OSError) as error:
        print(f"petri: {error}", file=sys.stderr)
        sys.exit(2)
