"""Settings that the tests of every game share."""

from hypothesis import HealthCheck, settings

from petri.core.registry import game_class, game_names

PRESETS = [(game, variant) for game in game_names() for variant in game_class(game).variants]
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck])
