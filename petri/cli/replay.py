"""`petri replay`."""

import errno
import math
import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from petri.agents.loading import load_agent
from petri.cli.options import Trust
from petri.cli.play import Browser, Port
from petri.errors import InvalidInputError, StorageError, require
from petri.evaluation.replay import Replay
from petri.files.storage import write_atomically


def replay(
    file: Annotated[Path, typer.Argument(help="A replay, as `petri match --record` writes.", show_default=False)],
    out: Annotated[Path | None, typer.Option(help="A .gif of the game, or an .svg of one moment.")] = None,
    step: Annotated[
        int | None, typer.Option(min=0, help="The moment, in actions taken. An SVG's default is the end.")
    ] = None,
    size: Annotated[int | None, typer.Option(min=100, max=1200, help="A GIF's longer side, in pixels.")] = None,
    seconds: Annotated[float | None, typer.Option(min=1, max=600, help="How long a GIF takes to play.")] = None,
    port: Port = 0,
    browser: Browser = True,
    adviser: Annotated[
        str | None, typer.Option(help="The agent whose value the viewer graphs. The default is heuristic.")
    ] = None,
    trust: Trust = False,
) -> None:
    """Watch a recorded game in the browser, or draw it."""
    from petri.drawing.film import moment, to_gif
    from petri.drawing.svg import to_svg

    kind = None if out is None else out.suffix.lower()
    if kind not in (None, ".gif", ".svg"):
        raise InvalidInputError(f"--out must end in .gif or .svg, which {out} does not")
    if kind != ".gif" and (size, seconds) != (None, None):
        raise InvalidInputError("--size and --seconds are for a GIF")
    if kind == ".gif" and step is not None:
        raise InvalidInputError("a GIF shows the whole game; --step is for an SVG or the viewer")
    if kind is not None and adviser is not None:
        raise InvalidInputError("--adviser is for the viewer, so leave out --out")
    if seconds is not None and math.isnan(seconds):
        raise InvalidInputError("--seconds must be a number")
    game = Replay.load(file)
    if out is not None:
        _check_writable(out)
        write_atomically(out, to_gif(game, size, seconds) if kind == ".gif" else to_svg(moment(game, step)).encode())
        typer.echo(f"Wrote {out}")
        return
    require("The viewer", "play", "flask")
    from petri.web.server import serve
    from petri.web.viewer import viewer_app

    advising = None if adviser is None else load_agent(adviser, 0, trust=trust)
    serve(viewer_app(game, step or 0, advising), port, browser)


def _check_writable(path: Path) -> None:
    """A GIF can take minutes to draw, so find out first."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}").close()
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from error
