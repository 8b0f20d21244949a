"""A replay as pictures: one moment, or an animated GIF."""

import io

import numpy as np

from petri.compiled.record import Array
from petri.drawing.colours import INK
from petri.drawing.scene import Scene
from petri.errors import require
from petri.evaluation.replay import Replay

MAX_FRAMES = 600
_SHORTEST_MS, _USUAL_MS, _LAST_MS = 100, 700, 3000
_USUAL_SECONDS = 40
_COLOURS, _PALETTE_FRAMES = 127, 6


def moment(replay: Replay, step: int | None = None) -> Scene:
    """The table after `step` actions, or after all of them, with the last one outlined."""
    artist = replay.game.artist()
    scene = artist.scene(replay.states(step), None)
    step = len(replay.actions) if step is None else step
    return scene.under(artist.mark(replay.actions[step - 1], replay.movers[step - 1], INK) if step else ())


def to_gif(replay: Replay, size: int | None = None, seconds: float | None = None) -> bytes:
    """`size` is the longer side in pixels. Where `seconds` leave too little time for every action, some are skipped."""
    require("A GIF", "play", "PIL")
    from PIL import Image

    from petri.drawing.raster import to_image

    actions = len(replay.actions)
    total_ms = min(_USUAL_MS * actions, 1000 * _USUAL_SECONDS) if seconds is None else 1000 * seconds
    count = min(actions, max(1, int(total_ms // _SHORTEST_MS)), MAX_FRAMES - 1)
    steps = np.linspace(0, actions, count + 1).round().astype(int).tolist()

    def picture(step: int) -> Image.Image:
        scene = moment(replay, step)
        return to_image(scene, size / max(scene.width, scene.height) if size else 1.0)

    # With one palette and no dithering, what stays the same between frames costs nothing and does not flicker.
    samples = [picture(step) for step in sorted({*steps[:: -(-len(steps) // _PALETTE_FRAMES)], actions})]
    palette = _palette(np.concatenate([np.asarray(sample) for sample in samples]))
    frames = (_indexed(np.asarray(picture(step)), palette) for step in steps)
    durations = [10 * round(total_ms / max(1, count) / 10)] * count + [_LAST_MS]  # A GIF counts in hundredths.

    def image(indices: Array) -> Image.Image:
        frame = Image.fromarray(indices)
        frame.putpalette(palette.tobytes())
        return frame

    out, images = io.BytesIO(), map(image, frames)
    next(images).save(out, "GIF", save_all=True, append_images=images, duration=durations, loop=0, optimize=True)
    return out.getvalue()


def _packed(pixels: Array) -> Array:
    packed: Array = pixels[..., 0].astype(np.int32) << 16 | pixels[..., 1].astype(np.int32) << 8 | pixels[..., 2]
    return packed


def _unpacked(packed: Array) -> Array:
    return np.stack([packed >> 16, packed >> 8 & 255, packed & 255], axis=-1)


def _palette(pixels: Array) -> Array:
    """Colours of the picture itself, so that flat areas keep theirs exactly: each mends the most error that is left."""
    packed, counts = np.unique(_packed(pixels), return_counts=True)
    colours = _unpacked(packed)
    chosen: list[Array] = []
    errors = np.full(len(colours), 3 * 255**2)
    while len(chosen) < _COLOURS and errors.any():
        chosen.append(colours[np.argmax(errors * counts)])
        errors = np.minimum(errors, ((colours - chosen[-1]) ** 2).sum(axis=1))
    return np.array(chosen, np.uint8)


def _indexed(pixels: Array, palette: Array) -> Array:
    """Each pixel's nearest colour. Pillow's own lookup is coarse, and turns white paper grey."""
    packed = _packed(pixels)
    present = np.unique(packed)
    nearest = np.empty(2**24, np.uint8)
    nearest[present] = ((_unpacked(present)[:, None] - palette) ** 2).sum(axis=2).argmin(axis=1)
    indices: Array = nearest[packed]
    return indices
