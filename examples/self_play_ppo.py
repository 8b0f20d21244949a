"""Self-play PPO in one file, to copy and change. It needs only torch and `petri.make_batch`.

    python examples/self_play_ppo.py --game fungal --variant small

One network plays every seat. Turns do not simply alternate, and any seat may end the game, so the critic estimates
the return of every seat at every step, and a move is output by its own seat's.
"""

import argparse
import math

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import petri

GAMES, HORIZON, EPOCHS, MINIBATCH = 256, 16, 2, 512
GAMMA, LAMBDA, CLIP, ENTROPY, LEARNING_RATE = 0.98, 0.9, 0.2, 0.01, 2e-3


class Network(nn.Module):
    def __init__(self, batch: petri.Batch) -> None:
        super().__init__()
        self.actions, self.players = batch.game.num_actions, batch.game.players
        self.scale = 1 / torch.tensor(batch.view.space().high).flatten()
        self.layers = nn.Sequential(
            nn.Linear(len(self.scale), 128),
            nn.ReLU(),
            nn.Linear(128, 128),
            nn.ReLU(),
            nn.Linear(128, self.actions + self.players),
        )

    def forward(self, observation: Tensor, mask: Tensor, mover: Tensor) -> tuple[Categorical, Tensor]:
        """The mover's policy, and each seat's value, (rows, players)."""
        logits, values = self.layers(observation.flatten(1) * self.scale).split([self.actions, self.players], dim=1)
        turns_away = (torch.arange(self.players) - mover[:, None]) % self.players  # Observations start from the mover.
        return Categorical(logits=logits.masked_fill(mask == 0, -1e9), validate_args=False), values.gather(
            1, turns_away
        )


def inputs(step: petri.Step) -> tuple[Tensor, Tensor, Tensor]:
    return torch.from_numpy(step.observation), torch.from_numpy(step.action_mask), torch.from_numpy(step.player)


def advantages(rewards: Tensor, values: Tensor, ended: Tensor, gamma: float, lam: float) -> Tensor:
    """GAE for every seat. `rewards` is (steps, games, players), `values` has one more step, `ended` is (steps, games).

    A truncated game counts as ended: the turn is observed, and the limit is a draw.
    """
    result, following = torch.empty_like(rewards), torch.zeros_like(rewards[0])
    for t in reversed(range(len(rewards))):
        discount = gamma * ~ended[t, :, None]
        following = result[t] = rewards[t] + discount * (values[t + 1] + lam * following) - values[t]
    return result


@torch.no_grad()
def collect(network: Network, batch: petri.Batch, step: petri.Step) -> tuple[petri.Step, list[Tensor]]:
    """Play on from `step`. Returns the last step, and the columns that `update` takes, with a row for each move."""
    rows, values, rewards, ended = [], [], [], []
    for _ in range(HORIZON):
        policy, value = network(*inputs(step))
        action = policy.sample()
        rows.append((*inputs(step), action, policy.log_prob(action)))
        step = batch.step(action.numpy())
        values.append(value)
        rewards.append(torch.from_numpy(step.rewards))
        ended.append(torch.from_numpy(step.terminated | step.truncated))
    estimates = torch.stack([*values, network(*inputs(step))[1]])
    advantage = advantages(torch.stack(rewards), estimates, torch.stack(ended), GAMMA, LAMBDA)
    observation, mask, mover, action, log_prob = (torch.cat(column) for column in zip(*rows, strict=True))
    own_advantage = advantage.flatten(0, 1).gather(1, mover[:, None])[:, 0]
    return step, [observation, mask, mover, action, log_prob, own_advantage, (advantage + estimates[:-1]).flatten(0, 1)]


def update(network: Network, optimiser: torch.optim.Optimizer, columns: list[Tensor]) -> None:
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(columns[0])).split(MINIBATCH):
            observation, mask, mover, action, old_log_prob, advantage, returns = (column[rows] for column in columns)
            policy, values = network(observation, mask, mover)
            ratio = (policy.log_prob(action) - old_log_prob).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
            loss = -gain + 0.5 * (values - returns).square().mean() - ENTROPY * policy.entropy().mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimiser.step()


@torch.no_grad()
def score(network: Network, game: str, variant: str, games: int) -> str:
    """Against `careful`, in each seat in turn. Only a slot's first game counts, or short games would count more."""
    batch = petri.make_batch(game, games, seed=12345, variant=variant)
    step, seat = batch.reset(), torch.arange(games) % network.players
    points = torch.full((games,), math.nan)
    while points.isnan().any():
        actions = torch.from_numpy(batch.sample("careful"))
        if (own := points.isnan() & (torch.from_numpy(step.player) == seat)).any():
            actions[own] = network(*(column[own] for column in inputs(step)))[0].sample()
        step = batch.step(actions.numpy())
        rewards = torch.from_numpy(step.rewards)
        first = rewards == rewards.max(dim=1, keepdim=True).values
        earned = first[torch.arange(games), seat] * torch.where(first.sum(dim=1) == 1, 1.0, 0.5)
        points = torch.where(points.isnan() & torch.from_numpy(step.terminated | step.truncated), earned, points)
    mean, spread = points.mean().item(), 1.96**2 / games  # Wilson's interval.
    half = math.sqrt(spread * mean * (1 - mean) + spread**2 / 4)
    low, high = ((mean + spread / 2 + sign * half) / (1 + spread) for sign in (-1, 1))
    return f"{mean:.3f} against careful in {games} games (95% interval {low:.3f} to {high:.3f})"


def main(game: str = "fungal", variant: str = "small", steps: int = 200_000, games: int = 1000, seed: int = 0) -> None:
    torch.manual_seed(seed)
    batch = petri.make_batch(game, GAMES, seed=seed, variant=variant)
    network, step = Network(batch), batch.reset()
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    print("untrained:", score(network, game, variant, games), flush=True)
    for _ in range(math.ceil(steps / (GAMES * HORIZON))):
        step, columns = collect(network, batch, step)
        update(network, optimiser, columns)
    print("trained:", score(network, game, variant, games))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Self-play PPO.", argument_default=argparse.SUPPRESS)
    for name, kind in main.__annotations__.items():
        if name != "return":
            parser.add_argument(f"--{name}", type=kind)
    main(**vars(parser.parse_args()))
