"""Fungal Feud in words: the names of actions, why one is illegal, and the table as text."""

from typing import Any

from fungal_env.hexgrid import Hex, anchored, half_turn, neighbours
from fungal_env.params import Card, Layout
from fungal_env.position import COLOURS


def placement(layout: Layout, action: int, seat: int) -> tuple[Card, list[Hex]] | None:
    """An action's card and the cells that it would cover, anchor first, in the layout's coordinates. None redraws."""
    kind, anchor = divmod(action, len(layout.cells))
    if kind == len(layout.cards):
        return None
    cells = sorted(anchored(layout.cards[kind].cells, layout.order[anchor]))
    return layout.cards[kind], [half_turn(cell, layout.cells) for cell in cells] if seat else cells


def action_name(layout: Layout, action: int, seat: int) -> str:
    played = placement(layout, action, seat)
    return "redraw" if played is None else "{} at {},{}".format(played[0].name, *played[1][0])


def why_illegal(layout: Layout, position: dict[str, Any], action: int) -> str:
    mover = position["to_move"]
    played = placement(layout, action, mover)
    if played is None:
        return "the game is over"
    (card, cells), terrain = played, layout.terrain(position)
    own, theirs = ({(q, r) for q, r in position["tiles"][seat]} for seat in (mover, 1 - mover))
    if card.name not in position["hands"][mover]:
        return "that card is not in your hand"
    if any(cell not in layout.cells for cell in cells):
        return "the pattern would leave the board"
    if any(cell in terrain.blocked for cell in cells):
        return "the pattern would cover a blocked cell"
    if any(cell in layout.cores for cell in cells):
        return "the pattern would cover a core"
    if own.intersection(cells):
        return "the pattern would cover a tile of your own colour"
    if not any(near in own or near == layout.cores[mover] for cell in cells for near in neighbours(cell)):
        return "the pattern must lie next to a cell of your colour"
    supply = terrain.tiles - len(own | theirs)
    return f"the pattern needs {len(set(cells) - theirs)} new tiles, and the supply holds {supply}"


def text(layout: Layout, position: dict[str, Any], over: bool) -> str:
    """Capitals are cores, `p` and `g` tiles, `#` is blocked and brackets are control cells. It has the mover's hand."""
    terrain = layout.terrain(position)
    marks = dict.fromkeys(layout.cells, ".") | dict.fromkeys(terrain.blocked, "#")
    for colour, core, tiles in zip(COLOURS, layout.cores, position["tiles"], strict=True):
        marks |= {core: colour[0].upper()} | dict.fromkeys(map(tuple, tiles), colour[0])
    control = set(terrain.control)
    left = min(2 * q + r for q, r in marks)
    rows: dict[int, str] = {}
    for q, r in sorted(marks, key=lambda cell: cell[::-1]):
        mark = f"[{marks[q, r]}]" if (q, r) in control else f" {marks[q, r]} "
        rows[r] = rows.get(r, "").ljust(2 * (2 * q + r - left)) + mark
    mover = position["to_move"]
    supply = terrain.tiles - sum(map(len, position["tiles"]))
    return "\n".join(
        [
            *(row.rstrip() for row in rows.values()),
            f"turn {position['turn']} of {layout.max_turns}; supply {supply}; draw pile {len(position['draw_pile'])}",
            f"discards: {', '.join(position['discards']) or 'none'}",
            "the game is over"
            if over
            else f"player_{mover} ({COLOURS[mover]}) holds {', '.join(position['hands'][mover])}",
        ]
    )
