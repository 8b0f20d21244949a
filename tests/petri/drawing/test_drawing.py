import copy
import itertools
import pickle
import signal
import subprocess
import sys
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest

import petri
from petri import errors
from petri.core import registry
from petri.core.registry import game_names, make_game
from petri.drawing import colours
from petri.drawing.artist import NOBODY
from petri.drawing.raster import to_image
from petri.drawing.scene import Circle, Line, Polygon, Scene, Text
from petri.drawing.svg import to_svg
from petri.parallel import Parallel
from petri.testing.playing import advance, legal, moves, play, started
from tests.commands import command
from tests.outside import Undrawn, UndrawnCards

every_game = pytest.mark.parametrize("game", game_names())


def shapes(env, kind, seat=None):
    return [shape for shape in env.game.artist().scene(env.states, seat).shapes if isinstance(shape, kind)]


def texts(env, seat=None):
    return [shape.text for shape in shapes(env, Text, seat)]


def named(env, *names):
    for name in names:
        env.step(env.action_number(name))
    return env


# Render modes


@every_game
def test_every_front_end_gives_the_same_picture(game):
    options = {"variant": "small", "render_mode": "rgb_array"}
    env, parallel = started(game, **options), Parallel(game, **options)
    single = gymnasium.make(f"petri:{game.capitalize()}-v0", seat=0, **options).unwrapped
    assert parallel._repr_svg_() is single._repr_svg_() is None
    parallel.reset(seed=0)
    single.reset(seed=0)
    scene = env.game.artist().scene(env.states)
    for each in (env, parallel, single):
        assert np.array_equal(each.render(), to_image(scene))
        assert each._repr_svg_() == to_svg(scene)
        each.close()
    assert started(game, variant="small", render_mode="svg").render() == to_svg(scene)
    assert (env.render().shape, env.render().dtype) == ((scene.height, scene.width, 3), np.uint8)
    assert np.array_equal(pickle.loads(pickle.dumps(env)).render(), env.render())


def corners(shape):
    if isinstance(shape, Polygon | Line):
        return shape.points if isinstance(shape, Polygon) else (shape.start, shape.end)
    return [shape.at if isinstance(shape, Text) else shape.centre]


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("penicillin", {"variant": "small"}),
        ("penicillin", {"variant": "small", "players": 8, "starting_spots": 2}),
        ("penicillin", {"paper_mm": (20, 600), "starting_spots": 2}),
        ("penicillin", {"paper_mm": (600, 20), "starting_spots": 2}),
        ("penicillin", {"paper_mm": (20, 20)}),
        ("penicillin", {"spot_mm": 0.5, "pitch_mm": 50, "starting_spots": 2}),
        ("fungal", {}),
        ("fungal", {"variant": "tiny"}),
        ("fungal", {"hand_size": 15}),
        ("fungal", {"cells": [[q, 0] for q in range(40)], "cores": [[0, 0], [39, 0]], "max_turns": 9}),
    ],
)
def test_a_whole_game_is_drawn_at_one_even_size_with_nothing_outside(game, options):
    if "cells" in options:
        options = options | {"control_areas": [[[19, 0]], [[20, 0]]]}
    env = started(game, **options)
    artist = env.game.artist()
    scenes = [artist.scene(env.states) for _ in itertools.islice(moves(env), 0, None, 5)] + [artist.scene(env.states)]
    ((width, height),) = {(scene.width, scene.height) for scene in scenes}
    assert width % 2 == height % 2 == 0
    points = np.array([point for scene in scenes for shape in scene.shapes for point in corners(shape)])
    assert ((points >= 0) & (points <= (width, height))).all()
    assert np.asarray(to_image(scenes[-1], 0.3)).min() < 200


def test_pixels_are_where_the_scene_says():
    drawn = (
        Circle((10, 10), 6, "#ff0000", "#000000", 2),
        Polygon(((20, 0), (40, 0), (40, 20), (20, 20)), "#0000ff", opacity=0.5),
        Line((0, 30), (40, 30), "#00ff00", 4),
    )
    pixels = np.asarray(to_image(Scene(40, 40, drawn, "")), int)
    expected = {(10, 10): (255, 0, 0), (10, 4): (0, 0, 0), (10, 30): (127, 127, 255), (29, 5): (0, 255, 0)}
    assert all(abs(pixels[at] - colour).max() < 3 for at, colour in expected.items())
    assert (pixels[[26, 33], 5] == 255).all()


def test_stable_baselines_gets_frames_from_its_default_mode():
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env("petri:Fungal-v0", 2, env_kwargs={"variant": "tiny"})
    envs.reset()
    first, second = envs.get_images()
    assert envs.render().size == first.size + second.size > 0


@pytest.mark.parametrize("variables", [{"SDL_VIDEODRIVER": "dummy"}, {"SDL_VIDEODRIVER": "no-such-driver"}, {}])
def test_without_a_screen_human_prints_the_text(variables, monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    env = named(started("fungal", render_mode="human"), "redraw")
    assert capsys.readouterr().out.endswith(env.game.text(env.states) + "\n")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_process_with_a_window_can_be_terminated(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")
    monkeypatch.delenv("SDL_NO_SIGNAL_HANDLERS", raising=False)
    script = "import signal, petri.drawing.window as it; it.open_window(''); signal.raise_signal(signal.SIGTERM)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == -signal.SIGTERM


def test_human_shows_each_step_in_a_window_until_that_is_closed(monkeypatch, capsys):
    import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")
    env = started("fungal", variant="tiny", render_mode="human")
    env.metadata["render_fps"] = 1000
    named(env, "redraw")
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert np.array_equal(shown, to_image(env.game.artist().scene(env.states)))
    assert copy.deepcopy(env).position() == env.position()
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    named(env, "redraw", "redraw")
    assert not pygame.display.get_init()
    env.close()
    env.render()
    assert pygame.display.get_init()
    env.close()
    assert not pygame.display.get_init()
    assert "turn" not in capsys.readouterr().out


def test_without_the_extra_only_pixels_and_pages_are_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(errors, "find_spec", lambda name: name not in ("PIL", "pygame", "flask"))
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")
    env = started("fungal", render_mode="rgb_array")
    for draw in (env.render, lambda: started("fungal", render_mode="human")):
        with pytest.raises(errors.MissingExtraError, match=r"pip install \"\.\[play\]\""):
            draw()
    command("match", "fungal", "careful", "careful", "--games", 1, "--record", tmp_path)
    replay = "replay", tmp_path / "game-0001.json"
    assert command(*replay, "--out", tmp_path / "a.svg").status == 0
    for words in (replay, (*replay, "--out", tmp_path / "a.gif"), ("play", "fungal")):
        assert '"play" extra' in command(*words).err


# What the pictures show

CLOSING = {
    "spots": [{"cell": cell, "owner": 0, "feelers": 3} for cell in (42, 52, 242)]
    + [{"cell": 84, "owner": 1}, {"cell": 124, "owner": 1, "damage": 1}, {"cell": 499, "owner": 1, "feelers": 4}],
    "lines": [[42, 52], [42, 242]],
}


def test_penicillin_shows_feelers_lines_wounds_and_the_last_triangle():
    env = started("penicillin", position=CLOSING)

    def marks():
        lines = [line.stroke for line in shapes(env, Line)]
        shaded = [shape.fill for shape in shapes(env, Polygon) if shape.fill]
        return *(lines.count(colour) for colour in (*colours.SEATS[:2], colours.INK, colours.GREY)), shaded

    assert marks() == (2 + 5 + 1, 6, 1, 0, [])  # A has two lines, five free feelers, and the mover's underline.
    named(env, "link r2c12", "link r12c2")
    assert marks() == (3 + 3 + 1, 5, 1, 2, [colours.SEATS[0]])
    named(env, "pass", "pass")
    assert marks()[-1] == [colours.SEATS[0]]
    assert {"3 living", "2 living", "Player B to move: free action"} <= set(texts(env))


def test_the_shaded_triangles_are_those_that_the_engine_has_just_closed():
    from penicillin_env.drawing import last_triangles

    env, checked = started("penicillin", variant="small"), 0
    for _ in moves(env, ("heuristic",)):
        if waiting := (position := env.position())["triangles"]:
            checked += 1
            assert set(map(tuple, waiting)) <= set(last_triangles(position, 13))
    assert checked > 1


def test_a_preview_of_a_triangle_shows_what_it_would_hit_and_changes_nothing():
    env = named(started("penicillin", position=CLOSING), "link r2c12")
    before, artist = env.states.tobytes(), env.game.artist()
    preview = artist.preview(env.states, env.action_number("link r12c2"))
    assert preview.words == "Closes 1 triangle: wounds 1, kills 1, room to breed."
    (tool,) = artist.controls(env.states).tools
    ringed = [shape.centre for shape in preview.shapes if isinstance(shape, Circle) and shape.stroke == colours.WARNING]
    assert ringed == [tool.targets[env.action_number(name)] for name in ("link r4c4", "link r6c4")]
    assert env.states.tobytes() == before


CUTTING = {
    "tiles": [[[1, 0], [2, 0], [2, 1], [2, 2]], [[3, 4], [3, 3], [3, 2], [3, 1], [4, 0]]],
    "hands": [["spore"], ["hook"]],
    "draw_pile": ["pair"],
    "discards": [],
    "to_move": 0,
    "turn": 8,
}
PATTERNS = {"spore": [[0, 0]], "pair": [[0, 0], [1, 0]], "hook": [[0, 0], [1, 0], [1, 1]]}
THREE_CARDS = {
    "variant": "small",
    "hand_size": 1,
    "cards": [{"name": name, "cells": cells, "count": 1} for name, cells in PATTERNS.items()],
}


def test_fungal_feud_shows_hands_the_supply_and_what_was_just_cut_off():
    env = started("fungal", position=CUTTING, **THREE_CARDS)
    assert {"spore", "hook", "Supply 8 of 17", "0 of 4", "2 of 4", "Purple to move"} <= set(texts(env))
    assert [sorted(PATTERNS.keys() & texts(env, seat)) for seat in (0, 1, NOBODY)] == [["spore"], ["hook"], []]
    preview = env.game.artist().preview(env.states, env.action_number("spore at 3,2"))
    assert preview.words == "Lays 0, flips 1, cuts off 2."
    warned = [(line.start, line.end) for line in preview.shapes if getattr(line, "stroke", None) == colours.WARNING]
    named(env, "spore at 3,2")
    assert {"Supply 10 of 17", "Green to move. 2 just cut off"} <= set(texts(env))
    crosses = [(line.start, line.end) for line in shapes(env, Line) if line.stroke == colours.GREY]
    assert len(crosses) == 4
    assert sorted(crosses) == sorted(warned)
    assert "Purple to move" in texts(named(env, "redraw"))


@pytest.mark.parametrize(("game", "options"), [("penicillin", {"allow_pass": True, "players": 3}), ("fungal", {})])
def test_every_legal_action_has_a_place_or_a_button_and_a_preview(game, options):
    env = started(game, variant="small", **options)
    artist = env.game.artist()
    for action in moves(env):
        controls = artist.controls(env.states)
        assert set(controls.buttons) <= legal(env) <= set(controls.buttons).union(*(t.targets for t in controls.tools))
        assert all(len(set(tool.targets.values())) == len(tool.targets) for tool in controls.tools)
        assert action in controls.buttons or artist.preview(env.states, action).shapes


def test_the_caption_tells_every_kind_of_end():
    tiny = {"variant": "tiny", "illegal_action": "lose"}
    three = {"players": 3, "paper_mm": (40, 20), "max_feelers": 2}
    assert "A draw: out of turns" in texts(named(started("fungal", **tiny), *["redraw"] * 6))
    assert "Purple loses by an illegal move" in texts(play(started("fungal", **tiny), 2))
    for options, caption in (
        (three, "Player A and Player B share first place"),
        (three | {"players": 2}, "A draw"),
        (three | {"paper_mm": (20, 20)}, "Player A wins"),
    ):
        env = play(started("penicillin", **options), 0)
        list(moves(env, ("careful",)))
        assert caption in texts(env)


def test_a_cards_name_stays_text():
    name = '</text><script>"&'
    env = started("fungal", variant="tiny", cards=[{"name": name, "cells": [[0, 0]], "count": 2}])
    picture = ElementTree.fromstring(env._repr_svg_())
    assert [element.text for element in picture].count(name) == 2
    assert not [element for element in picture.iter() if "script" in element.tag]


# Full loss of each kind of cone, on linear RGB (Machado, Oliveira and Fernandes, 2009).
VISION = {
    "usual": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def least_difference(palette, vision):
    """In CIELAB, where about 2 is just noticeable."""
    levels = np.array([colours.channels(colour) for colour in palette]) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    xyz = (linear @ np.transpose(VISION[vision])).clip(0, 1) @ to_xyz.T / to_xyz.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 4 / 29).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    return min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2))


@pytest.mark.parametrize("vision", VISION)
def test_colour_blind_readers_can_tell_all_seats_apart(vision):
    assert least_difference([*colours.SEATS, colours.WHITE], vision) > 15
    assert least_difference([*make_game("fungal").artist().colours, colours.WHITE], vision) > 30
    assert least_difference(["#b05030", "#707a20"], "deutan") < 10  # A red and a green that the measure must confuse.


def test_every_spot_carries_its_owners_letter():
    env = advance(started("penicillin", players=8, starting_spots=2), 16)
    assert [texts(env).count(letter) for letter in "ABCDEFGH"] == [2 + 1] * 8


# A game from outside


def test_a_game_without_a_drawing_is_drawn_as_its_text(monkeypatch, tmp_path):
    monkeypatch.setitem(registry._registered, Undrawn.name, Undrawn)
    env = advance(started(Undrawn.name, variant="small", render_mode="rgb_array"), 12)
    assert [text.text for text in ElementTree.fromstring(env._repr_svg_()).findall("{*}text")] == env.game.text(
        env.states
    ).splitlines()
    assert (env.render() < 128).sum() > 1000
    words = "careful", "careful", "--set", "paper_mm=[40,40]", "--games", 1, "--record", tmp_path
    assert command("match", Undrawn.name, *words).status == 0
    assert command("replay", tmp_path / "game-0001.json", "--out", tmp_path / "a.gif", "--size", 100).status == 0


def test_the_text_of_a_game_with_secrets_is_drawn_only_for_the_mover():
    env = petri.Env(UndrawnCards(**THREE_CARDS))
    env.reset(options={"position": CUTTING})
    assert ["holds spore" in " ".join(texts(env, seat)) for seat in (None, 0, 1, NOBODY)] == [True, True, False, False]
