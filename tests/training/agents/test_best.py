import pytest

import petri
from petri.core.registry import make_game
from petri.errors import NewSetupWarning
from petri.evaluation.match import play_match
from petri_training import checkpoint, load_config
from petri_training.agents.best import FOLDER, shipped_file

FOR_TWO = [(game, variant) for game in ("fungal", "penicillin") for variant in ("standard", "small")]
SHIPPED = [(version, *setup) for version in ("v1", "v2") for setup in FOR_TWO] + [
    ("v2", "fungal", "mini"),
    ("v2", "fungal", "generated"),
    ("v2", "penicillin", "four"),
    ("v2", "penicillin", "teams"),
    ("v3", "penicillin", "standard"),
    ("v3", "penicillin", "small"),
    ("v3", "penicillin", "four"),
    ("v3", "penicillin", "teams"),
    ("v3", "fungal", "generated"),
]


def test_each_shipped_file_is_tested():
    assert set(FOLDER.glob("*/*.safetensors")) == {FOLDER / v / f"{game}-{it}.safetensors" for v, game, it in SHIPPED}


@pytest.mark.parametrize(("version", "game", "variant"), SHIPPED)
def test_best_ships_small_and_with_the_config_that_made_it(version, game, variant):
    path = FOLDER / version / f"{game}-{variant}.safetensors"
    assert shipped_file(f"best-{version}", make_game(game, variant=variant)) == path
    metadata, config = checkpoint.read(path)[0], load_config(path.with_suffix(".yaml"))
    assert path.stat().st_size < 5 * 2**20
    assert [setup.parameters() for setup in metadata.games()] == [setup.parameters() for setup in config.games()]
    assert (metadata.network, metadata.value, metadata.search) == (config.network, config.value, config.search)


@pytest.mark.parametrize(("version", "game", "variant"), SHIPPED)
def test_the_network_of_best_beats_heuristic(version, game, variant):
    """This fails if the features or the network no longer mean what released weights were trained on."""
    game, (games, least) = make_game(game, variant=variant), (2000, 0.57) if variant == "mini" else (48, 0.65)
    agents = [f"best-{version}+search:0", *["heuristic"] * (game.num_teams - 1)]
    assert play_match(game, agents, games, seed=0).score() > least


def test_the_agent_for_generated_boards_plays_the_held_out_ones():
    assert shipped_file("best-v2", make_game("fungal", variant="generated-test")).stem == "fungal-generated"


def test_one_best_plays_both_games_and_refuses_other_variants():
    best = petri.load_agent("best", seed=0)
    for game in ("fungal", "penicillin"):
        env = petri.make(game, variant="small")
        env.reset(seed=0)
        assert env.last()[0]["action_mask"][best.act(env)]
    env = petri.make("penicillin", players=3)
    env.reset(seed=0)
    with pytest.raises(petri.InvalidInputError, match="no best agent ships for this variant of penicillin"):
        best.act(env)


def test_best_plays_a_near_setup_with_the_nearest_network_and_says_so():
    game = make_game("fungal", variant="small", tiles=16)
    assert shipped_file("best-v1", game).stem == "fungal-small"
    with pytest.warns(NewSetupWarning, match="tiles is 17 there and 16 here"):
        petri.load_agent("best").check(game)
    assert shipped_file("best-v1", make_game("fungal", variant="tiny")) is None
