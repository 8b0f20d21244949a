import os

import pytest

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # Else the libraries' checkers open windows.

pytest.register_assert_rewrite("petri.testing.contract", "petri.testing.playing")
