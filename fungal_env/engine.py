"""The rules of Fungal Feud. After every step, `playable` holds where the mover may lay each card in hand."""

from fungal_env.state import Board, State
from petri import rng
from petri.bitset import Bitset, add, assign, copy, discard, empty, single
from petri.jit import inline, jit
from petri.memory import clear, overwrite
from petri.record import Array
from petri.rules import TERMINATED, TRUNCATED

# The board


@inline
def seen_by(board: Board, seat: int, cell: int) -> int:
    """A cell's number from a seat's chair, or back."""
    return cell if seat == 0 else board.cells - 1 - cell


@inline
def supply(board: Board, own: Bitset, theirs: Bitset) -> int:
    """The cores are not among the tiles."""
    return board.tiles + 2 - len(own | theirs)


@inline
def placements(board: Board, seat: int, kind: int, own: Bitset, theirs: Bitset) -> Bitset:
    """The anchors at which a seat with the network `own` may lay a pattern."""
    touching, covering = empty(own), empty(own)
    for cell in own:
        touching |= board.touching[kind, seen_by(board, seat, cell)]
        covering |= board.covering[kind, seen_by(board, seat, cell)]
    anchors = touching - covering
    tiles = supply(board, own, theirs)
    if tiles < board.size[kind]:
        for anchor in anchors:
            if len(board.pattern[seat, kind, anchor] - theirs) > tiles:
                anchors -= single(anchors, anchor)
    return anchors


@inline
def rooted(board: Board, seat: int, cells: Bitset) -> Bitset:
    """Those of a seat's cells that have a chain to its core."""
    reached = frontier = single(cells, board.cores[seat])
    while frontier:
        near = empty(cells)
        for cell in frontier:
            near |= board.neighbours[cell]
        frontier = (near & cells) - reached
        reached |= frontier
    return reached


@inline
def spread(board: Board, state: State, kind: int, anchor: int) -> tuple[Bitset, Bitset]:
    """The mover's and the opponent's networks after a placement."""
    mover, opponent = state.player, 1 - state.player
    pattern, theirs = board.pattern[mover, kind, anchor], copy(state.network[opponent])
    if pattern & theirs:
        theirs = rooted(board, opponent, theirs - pattern)
    return state.network[mover] | pattern, theirs


# The cards


@inline
def _take(state: State, seat: int, generator: Array) -> None:
    """Move a random card of the draw pile to a hand."""
    card, kind = rng.below(generator, state.pile_size), 0
    while card >= state.pile[kind]:
        card -= state.pile[kind]
        kind += 1
    state.pile[kind] -= 1
    state.pile_size -= 1
    state.hands[seat, kind] += 1
    add(state.holds[seat], kind)


@jit
def draw(board: Board, state: State, seat: int, cards: int) -> None:
    for _ in range(cards):
        if state.pile_size == 0:
            for kind in range(board.kinds):
                state.pile_size += state.discards[kind]
            overwrite(state.pile, state.discards)
            clear(state.discards)
        _take(state, seat, state.rng)


@inline
def _discard(state: State, kind: int) -> None:
    state.hands[state.player, kind] -= 1
    state.discards[kind] += 1
    if state.hands[state.player, kind] == 0:
        discard(state.holds[state.player], kind)


@inline
def _give_up_hand(state: State, seat: int, heap: Array) -> None:
    for kind in state.holds[seat]:
        heap[kind] += state.hands[seat, kind]
        state.hands[seat, kind] = 0
    clear(state.holds[seat])


@jit
def resample(board: Board, state: State, generator: Array) -> None:
    opponent = 1 - state.player
    _give_up_hand(state, opponent, state.pile)
    state.pile_size += board.hand_size
    for _ in range(board.hand_size):
        _take(state, opponent, generator)
    state.rng[0] = rng.bits(generator)


# The turn


@jit
def offer_cards(board: Board, state: State) -> bool:
    """Work out where the mover may play, and say whether that is anywhere."""
    mover, anywhere = state.player, False
    for kind in state.holds[mover]:
        anchors = placements(board, mover, kind, state.network[mover], state.network[1 - mover])
        assign(state.playable[kind], anchors)
        anywhere |= bool(anchors)
    return anywhere


@jit
def is_deadlocked(board: Board, state: State) -> bool:
    """Whether neither player could place any kind of card of the deck anywhere."""
    for kind in range(board.kinds):
        for seat in range(2):
            if placements(board, seat, kind, state.network[seat], state.network[1 - seat]):
                return False
    return True


@inline
def has_won(board: Board, network: Bitset) -> bool:
    return not board.control - network


@jit
def reset(board: Board, state: State) -> None:
    state.player = state.turn = 0
    state.pile_size = board.deck_size
    overwrite(state.pile, board.copies)
    clear(state.discards)
    clear(state.hands)
    clear(state.withered)
    for seat in range(2):
        assign(state.network[seat], single(board.control, board.cores[seat]))
        clear(state.holds[seat])
        draw(board, state, seat, board.hand_size)
    offer_cards(board, state)


@jit
def step(board: Board, state: State, action: int) -> None:
    mover, opponent = state.player, 1 - state.player
    kind, anchor = decode(board, action)
    if kind == board.kinds:
        clear(state.withered)
        _give_up_hand(state, mover, state.discards)
        draw(board, state, mover, board.hand_size)
    else:
        own, theirs = spread(board, state, kind, anchor)
        assign(state.withered, state.network[opponent] - own - theirs)
        assign(state.network[mover], own)
        assign(state.network[opponent], theirs)
        _discard(state, kind)
        draw(board, state, mover, 1)

    state.turn += 1
    state.player = opponent
    if has_won(board, state.network[mover]) or (not offer_cards(board, state) and is_deadlocked(board, state)):
        state.status = TERMINATED
    elif state.turn == board.max_turns:
        state.status = TRUNCATED


# Action numbers


@inline
def decode(board: Board, action: int) -> tuple[int, int]:
    """An action's kind of card and its anchor. The kind past the last is the redraw."""
    return divmod(action, board.cells)


@inline
def is_legal(board: Board, state: State, action: int) -> bool:
    kind, anchor = decode(board, action)
    return kind == board.kinds or (kind in state.holds[state.player] and anchor in state.playable[kind])


@inline
def legal_actions(board: Board, state: State, actions: Array) -> int:
    """The redraw comes last."""
    count = 0
    for kind in state.holds[state.player]:
        for anchor in state.playable[kind]:
            actions[count] = kind * board.cells + anchor
            count += 1
    actions[count] = board.kinds * board.cells
    return count + 1


# The result


@inline
def score(board: Board, state: State, seat: int) -> int:
    return len(state.network[seat] & board.control)


@inline
def reward(board: Board, state: State, seat: int) -> float:
    return 1.0 if has_won(board, state.network[seat]) else -1.0 if has_won(board, state.network[1 - seat]) else 0.0
