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
