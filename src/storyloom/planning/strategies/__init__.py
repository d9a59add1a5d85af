"""The ways to keep characters the same. Each owns its portraits, prompts and checks."""

from storyloom.methods import Method
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.strategies.anchor import AnchorStrategy
from storyloom.planning.strategies.plain import PlainStrategy
from storyloom.planning.strategies.references import ReferenceStrategy
from storyloom.planning.strategies.shared_attention import SharedAttentionStrategy
from storyloom.planning.strategies.strategy import Strategy
from storyloom.story import Story

_STRATEGIES: dict[str, type[Strategy]] = {
    "plain": PlainStrategy,
    "consistory": SharedAttentionStrategy,
    "storydiffusion": SharedAttentionStrategy,
    "anchor": AnchorStrategy,
    "reference": ReferenceStrategy,
}


def strategy_for(story: Story, method: Method, model: Capabilities) -> Strategy:
    return _STRATEGIES[method.strategy.name](story, method, model)
