"""An environment's render modes. Each imports its library when it first draws."""

import os
import sys
from typing import TYPE_CHECKING

import numpy as np

from petri.compiled.record import Array
from petri.core.game import Game
from petri.drawing.svg import to_svg
from petri.errors import require

if TYPE_CHECKING:
    from petri.drawing.window import Window


def may_have_screen() -> bool:
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


class Renderer:
    def __init__(self, game: Game) -> None:
        self._game, self._artist = game, game.artist()
        self._window: Window | None = None
        driver = os.environ.get("SDL_VIDEODRIVER")
        self._headless = driver == "dummy" if driver else not may_have_screen()

    def svg(self, states: Array) -> str:
        return to_svg(self._artist.scene(states))

    def pixels(self, states: Array) -> Array:
        """(height, width, 3) uint8."""
        require("Drawing pixels", "play", "PIL")
        from petri.drawing.raster import to_image

        return np.array(to_image(self._artist.scene(states)))

    def show(self, states: Array, fps: float) -> None:
        """In a window or, where there is no screen, as text."""
        if self._window is None and not self._headless:
            require("A window", "play", "PIL", "pygame")
            from petri.drawing.window import open_window

            self._window = open_window(self._game.name)
            self._headless = self._window is None
        if self._window is None:
            print(self._game.text(states))
        elif self._window.is_open:
            self._window.show(self.pixels(states), fps)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
