"""A million steps beside the references, and a hundred million under the invariants. `-s` shows the counts."""

import pytest

from petri.testing.playing import MOSTLY_CAREFUL
from petri.testing.soak import soak

pytestmark = pytest.mark.heavy

MIXED = (*MOSTLY_CAREFUL, "heuristic")
TABLES = [
    *(("penicillin", {"variant": v, "players": n}) for v in ("standard", "letter", "small") for n in (2, 3, 8)),
    *(("fungal", {"variant": v}) for v in ("standard", "small", "mini", "tiny")),
]
every_table = pytest.mark.parametrize(("game", "options"), TABLES, ids=str)


@every_table
@pytest.mark.parametrize(
    "agents", [["random"], ["careful"], ["heuristic"], MIXED], ids=lambda it: "+".join(sorted({*it}))
)
def test_beside_the_reference(game, options, agents):
    steps = {"penicillin": 17_000, "fungal": 33_000}[game]
    if agents == MIXED and game == "penicillin":
        options = options | {"random_setup": True, "allow_pass": True}
    tally = soak(game, agents=agents, seed=1, steps=steps, **options)
    print(f"\nreference {game} {tally.steps} steps {tally.games} games {dict(tally.events)}")
    assert tally.steps >= steps


@every_table
def test_under_the_invariants(game, options):
    steps = {"penicillin": 3_500_000, "fungal": 23_000_000}[game]
    tally = soak(game, agents=MIXED, seed=1, steps=steps, batch=True, **options)
    print(f"\ninvariants {game} {tally.steps} steps {tally.games} games")
    assert tally.steps >= steps
