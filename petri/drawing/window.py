"""The window of `render_mode="human"`."""

import os

import pygame

from petri.compiled.record import Array

os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # Else SDL swallows SIGTERM, in forked children too.


class Window:
    """A process has one, which its environments share."""

    def __init__(self, title: str) -> None:
        self._title, self._clock = title, pygame.time.Clock()
        self.is_open = True

    def show(self, pixels: Array, fps: float) -> None:
        """Wait until the last picture has had its time, unless the user has closed the window."""
        pygame.display.init()  # Another environment may have closed it.
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
            return
        picture, screen = pygame.surfarray.make_surface(pixels.swapaxes(0, 1)), pygame.display.get_surface()
        if screen is None or screen.get_size() != picture.get_size():
            screen = pygame.display.set_mode(picture.get_size())
        pygame.display.set_caption(self._title)
        screen.blit(picture, (0, 0))
        self._clock.tick(fps)
        pygame.display.flip()

    def close(self) -> None:
        self.is_open = False
        pygame.display.quit()


def open_window(title: str) -> Window | None:
    """None if there is no screen. SDL then fails, or falls back unasked on a driver that shows nothing."""
    try:
        pygame.display.init()
    except pygame.error:
        return None
    driver = pygame.display.get_driver()
    if driver in ("dummy", "offscreen") and driver != os.environ.get("SDL_VIDEODRIVER"):
        pygame.display.quit()
        return None
    return Window(title)
