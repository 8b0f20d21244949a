"""The rules of Fungal Feud. After every step, `playable` holds where the mover may lay each card in hand."""

from fungal_env.state import Board, State
from petri.compiled import rng
from petri.compiled.bitset import Bitset, add, assign, copy, discard, empty, rotated, single
from petri.compiled.jit import inline, jit
from petri.compiled.memory import clear, overwrite
from petri.compiled.record import Array
from petri.core.rules import TERMINATED, TRUNCATED

# The board


@inline
def supply(board: Board, own: Bitset, theirs: Bitset) -> int:
    """The cores are not among the tiles."""
    return board.tiles + 2 - len(own | theirs)


@inline
def around(board: Board, cells: Bitset) -> Bitset:
    """The neighbours of some cells."""
    near = empty(cells)
    for direction in range(6):
        near |= rotated(cells & board.has_neighbour[direction], board.directions[direction])
    return near


@inline
def covered(board: Board, seat: int, kind: int, anchor: int) -> Bitset:
    """The cells under a pattern."""
    return rotated(board.pattern[seat, kind], anchor)


@inline
def placements(board: Board, seat: int, kind: int, own: Bitset, theirs: Bitset) -> Bitset:
    """The anchors at which a seat with the network `own` may lay a pattern."""
    near = around(board, own)
    touching = on_own = flipping = empty(own)
    for index in range(board.largest):
        to_anchor = -board.offsets[seat, kind, index]
        touching |= rotated(near, to_anchor)
        on_own |= rotated(own, to_anchor)
        flipping |= rotated(theirs, to_anchor)
    anchors: Bitset = (touching & board.fits[seat, kind]) - on_own
    tiles = supply(board, own, theirs)
    if tiles < board.size[kind]:  # Only flips, which need no tile, can make up for a short supply.
        anchors &= flipping
        for anchor in anchors if board.size[kind] - tiles > 1 else empty(own):
            if len(covered(board, seat, kind, anchor) - theirs) > tiles:
                anchors -= single(anchors, anchor)
    return anchors


@inline
def rooted(board: Board, seat: int, cells: Bitset) -> Bitset:
    """Those of a seat's cells that have a chain to its core."""
    reached = frontier = copy(board.cores[seat])
    while frontier:
        frontier = (around(board, frontier) & cells) - reached
        reached |= frontier
    return reached


@inline
def spread(board: Board, state: State, kind: int, anchor: int) -> tuple[Bitset, Bitset]:
    """The mover's and the opponent's networks after a placement."""
    mover, opponent = state.player, 1 - state.player
    pattern, theirs = covered(board, mover, kind, anchor), copy(state.network[opponent])
    if pattern & theirs:
        theirs = rooted(board, opponent, theirs - pattern)
    return state.network[mover] | pattern, theirs


# The cards


@inline
def deal(state: State, seat: int, kind: int) -> None:
    """Move a card of the draw pile to a hand."""
    state.pile[kind] -= 1
    state.pile_size -= 1
    state.hands[seat, kind] += 1
    add(state.holds[seat], kind)


@inline
def _take(state: State, seat: int, generator: Array) -> None:
    """Deal a random card."""
    card, kind = rng.below(generator, state.pile_size), 0
    while card >= state.pile[kind]:
        card -= state.pile[kind]
        kind += 1
    deal(state, seat, kind)


@inline
def reshuffle_if_empty(board: Board, state: State) -> None:
    """Before a card is drawn."""
    if state.pile_size == 0:
        for kind in range(board.kinds):
            state.pile_size += state.discards[kind]
        overwrite(state.pile, state.discards)
        clear(state.discards)


@jit
def draw(board: Board, state: State, seat: int, cards: int) -> None:
    for _ in range(cards):
        reshuffle_if_empty(board, state)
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
    for kind in range(board.kinds):  # Anchors left from the opponent's turn would tell what it held.
        if kind not in state.holds[state.player]:
            clear(state.playable[kind])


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


@inline
def lay_out(board: Board, state: State) -> None:
    """A new game, before the hands are drawn."""
    state.player = state.turn = 0
    state.pile_size = board.deck_size
    overwrite(state.pile, board.copies)
    clear(state.discards)
    clear(state.hands)
    clear(state.withered)
    for seat in range(2):
        assign(state.network[seat], board.cores[seat])
        clear(state.holds[seat])


@jit
def reset(board: Board, state: State) -> None:
    lay_out(board, state)
    for seat in range(2):
        draw(board, state, seat, board.hand_size)
    offer_cards(board, state)


@jit
def step(board: Board, state: State, action: int) -> None:
    mover = state.player
    draw(board, state, mover, take_turn(board, state, action))


@inline
def take_turn(board: Board, state: State, action: int) -> int:
    """All of a step but its chance. Returns how many cards the mover has yet to draw."""
    mover, opponent = state.player, 1 - state.player
    kind, anchor = decode(board, state, action)
    if kind == board.kinds:
        clear(state.withered)
        _give_up_hand(state, mover, state.discards)
    else:
        own, theirs = spread(board, state, kind, anchor)
        assign(state.withered, state.network[opponent] - own - theirs)
        assign(state.network[mover], own)
        assign(state.network[opponent], theirs)
        _discard(state, kind)

    state.turn += 1
    state.player = opponent
    if has_won(board, state.network[mover]) or (not offer_cards(board, state) and is_deadlocked(board, state)):
        state.status = TERMINATED
    elif state.turn == board.max_turns:
        state.status = TRUNCATED
    return board.hand_size if kind == board.kinds else 1


# Action numbers


@inline
def encode(board: Board, state: State, kind: int, anchor: int) -> int:
    return int(kind * board.cells + board.number[state.player, anchor])


@inline
def decode(board: Board, state: State, action: int) -> tuple[int, int]:
    """An action's kind of card and its anchor's bit. The kind past the last is the redraw."""
    kind, number = divmod(action, board.cells)
    return kind, board.bit[state.player, number] + 0


@inline
def is_legal(board: Board, state: State, action: int) -> bool:
    kind, anchor = decode(board, state, action)
    return kind == board.kinds or (kind in state.holds[state.player] and anchor in state.playable[kind])


@inline
def legal_actions(board: Board, state: State, actions: Array) -> int:
    """The redraw comes last."""
    count = 0
    for kind in state.holds[state.player]:
        for anchor in state.playable[kind]:
            actions[count] = encode(board, state, kind, anchor)
            count += 1
    actions[count] = board.kinds * board.cells
    return count + 1


@inline
def mark_legal(board: Board, state: State, mask: Array, mark: int) -> None:
    if not mark:  # The mask is short, and each of the loops below ends in a mispredicted branch.
        clear(mask)
        return
    number, cells = board.number[state.player], board.cells
    for kind in state.holds[state.player]:
        for anchor in state.playable[kind]:
            mask[kind * cells + number[anchor]] = 1
    mask[board.kinds * cells] = 1


# The result


@inline
def score(board: Board, state: State, seat: int) -> int:
    return len(state.network[seat] & board.control)


@inline
def reward(board: Board, state: State, seat: int) -> float:
    return 1.0 if has_won(board, state.network[seat]) else -1.0 if has_won(board, state.network[1 - seat]) else 0.0
