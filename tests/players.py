"""Agents as a user would write them, for tests to load by import path."""


class First:
    """Always takes the first legal action."""

    def act(self, env):
        return env.last()[0]["action_mask"].argmax()


class Fixed:
    def __init__(self, action):
        self.action = action

    def act(self, env):
        return self.action


class Takes:
    """Keeps its arguments, and takes the first legal action of many games at once."""

    def __init__(self, checkpoint, temperature=1.0, seed=None, **more):
        self.given = {"checkpoint": checkpoint, "temperature": temperature, "seed": seed, **more}

    def act_batch(self, observation, action_mask):
        return action_mask.argmax(axis=1)


class Uniform:
    name = "uniform"

    def probabilities(self, observation, action_mask):
        return action_mask / action_mask.sum(axis=1, keepdims=True)
