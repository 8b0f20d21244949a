"""The game's own network on the observation, as the trainers call it."""

from torch import Tensor, nn

from petri.adapters.networks import MaskedNetwork
from petri.core.game import Game
from petri.errors import InvalidInputError

from ..config import Network
from .inputs import Inputs
from .layers import tensor
from .ragged import owners


def game_network(config: Network, game: Game) -> MaskedNetwork:
    if config.stack > 1:
        raise InvalidInputError("the network observation reads one frame, so network.stack must be 1; mlp takes more")
    try:
        return game.network(config.observation, width=config.width, depth=config.depth, **config.options)
    except TypeError as error:
        raise InvalidInputError(f"network.options do not suit the network of {game.name}: {error}") from error


class Legal(nn.Module):
    """Lets a `MaskedNetwork` take `Inputs`. No mask is made, and no logit of an illegal action."""

    def __init__(self, network: MaskedNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        arrays = inputs.summary, owners(inputs.move_counts), inputs.actions
        return self.network.legal_logits(*(tensor(array, self) for array in arrays))
