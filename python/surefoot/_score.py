"""How likely a model finds a text."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Score:
    """`tokens` has each token's text and log-probability, except for the first if the model has no BOS token."""

    logprob: float
    perplexity: float
    tokens: list[tuple[str, float]]
