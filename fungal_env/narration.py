"""Fungal Feud for somebody who is new to it: the rules, what an action did, and why the game ended."""

from fungal_env.notation import action_name, placement
from fungal_env.params import Layout
from petri.compiled.record import Array, members
from petri.drawing.words import counted, listed


def rules(layout: Layout) -> tuple[str, ...]:
    tiles = "tiles" if layout.draws_boards else f"{layout.tiles} tiles"
    return (
        "Grow from your mushroom. You win by covering every starred cell at the same time.",
        "On your turn, play a card: lay its pattern, without turning it, so that it borders your colour. It may "
        "not cover a mushroom or a tile of your own. Then you draw a card.",
        "Opposing tiles under the pattern flip to your colour. Those that lose their chain to their mushroom are "
        "cut off, and go back to the supply.",
        f"Each empty cell under the pattern takes one of the {tiles} of the common supply.",
        f"Instead of playing, you may redraw your whole hand. After {layout.max_turns} turns the game is a draw.",
    )


def account(layout: Layout, before: Array, action: int, after: Array) -> str:
    """It reads only the board, so it can name no card but the one that was played."""
    mover = int(before["player"][0])
    played = placement(layout, action, mover)
    if played is None:
        return "Redrew the whole hand."
    flipped = len(set(members(before["network"][0, 1 - mover])) & set(members(after["network"][0, mover])))
    counts = {"laid": len(played[1]) - flipped, "flipped": flipped, "cut off": len(members(after["withered"][0]))}
    effects = listed(f"{verb} {counted(count, 'tile')}" for verb, count in counts.items() if count)
    return f"Played {action_name(layout, action, mover)}: {effects}."


def ending(winner: str | None) -> str:
    return f"{winner} covers every starred cell." if winner else "No card of the deck fits anywhere, for either player."
