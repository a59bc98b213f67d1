"""One grown tree for all values of `ccp_alpha`.

Cost-complexity pruning keeps the subtree with the least impurity plus alpha for each leaf. Where
cutting a branch and keeping it cost the same but for rounding, that alpha gets a fit of its own.
Cutting a tree by depth is not the same as growing a shallow one, so `max_depth` is not shared.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from protocol.search.sharing._answer import Answer, is_amount, valid

CLASSES: tuple[str, ...] = ("DecisionTreeClassifier", "ExtraTreeClassifier")
PARAMETERS: tuple[str, ...] = ("ccp_alpha",)

_CLOSE = 1e-11


def answer(
    estimator: Any,
    fit: Callable[..., Any],
    variants: list[dict[str, Any]],
    X: Any,
    y: Any,
    new: Any,
) -> Iterator[tuple[int, Answer]]:
    strengths = valid(variants, "ccp_alpha", is_amount)
    if len(strengths) < 2:
        return
    estimator = fit(X, y, ccp_alpha=0.0)
    tree = estimator.tree_
    alphas = np.array(list(strengths.values()), dtype=float)
    ends, doubtful = _pruned(tree, alphas)
    leaves, values = estimator.apply(new), tree.value[:, 0, :]
    for column, at in enumerate(strengths):
        if alphas[column] == 0:
            yield at, Answer.most_likely(estimator.classes_, values[leaves])
        elif not doubtful[column]:
            yield at, Answer.most_likely(estimator.classes_, values[ends[leaves, column]])


def _pruned(tree: Any, alphas: Any) -> tuple[Any, Any]:
    """Return, by node and alpha, the node at which its rows end; and which alphas are in doubt."""
    left, right = tree.children_left, tree.children_right
    levels, nodes = [], np.array([0])
    while len(nodes := nodes[left[nodes] >= 0]):
        levels.append(nodes)
        nodes = np.concatenate([left[nodes], right[nodes]])

    weights = tree.weighted_n_node_samples
    cost = (weights * tree.impurity / weights[0])[:, np.newaxis] + alphas
    gain = np.full(cost.shape, np.inf)
    for nodes in reversed(levels):
        gain[nodes] = cost[nodes] - (kept := cost[left[nodes]] + cost[right[nodes]])
        cost[nodes] = np.minimum(cost[nodes], kept)

    ends = np.repeat(np.arange(len(cost))[:, np.newaxis], len(alphas), axis=1)
    for nodes in levels:
        cut = (gain[nodes] <= 0) | (ends[nodes] != nodes[:, np.newaxis])
        for children in (left[nodes], right[nodes]):
            ends[children] = np.where(cut, ends[nodes], ends[children])
    reached = ends == np.arange(len(cost))[:, np.newaxis]
    return ends, (reached & ~(np.abs(gain) > _CLOSE)).any(axis=0)
