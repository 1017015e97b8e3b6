"""Rows that are chosen by index: embedding bags, experts and the edges of graphs."""

from .base import Array, Namespace, Operand, Shape, indices, unread, workload

TABLE = (100000, 64)
NODES = 20000


# Where rows are gathered, they are the main array.
@workload(lambda k: [TABLE, indices((1024 * k, 16), TABLE[0])], "reduction", bfloat16=True)
def embedding_bag(xp: Namespace, table: Array, ids: Array) -> Array:
    """A recommender's sum of the embeddings of each user's items."""
    return xp.embedding_bag(table, ids)


@workload(lambda k: [unread(TABLE), indices((1024 * k, 16), TABLE[0]), (1024 * k, 64)], "scatter")
def embedding_bag_grad(xp: Namespace, table: Array, ids: Array, g: Array) -> Array:
    return xp.pull_back(lambda table: xp.embedding_bag(table, ids), table, g)


@workload(lambda k: [(16384 * k, 64)], "scatter")
def expert_routing(xp: Namespace, logits: Array) -> tuple[Array, Array]:
    """The Switch Transformer's router: each token's gate, and the loss that balances the load."""
    tokens, experts = logits.shape
    probabilities = xp.softmax(logits, -1)
    gates = xp.amax(probabilities, (1,))
    load = xp.add_to_rows(xp.zeros((experts,), logits), logits.argmax(-1), xp.ones_like(gates))
    return gates, experts * (load / tokens * probabilities.mean(0)).sum()


def routed_rows(scale: int) -> list[Shape | Operand]:
    return [(1024 * scale, 1024), indices((256 * scale, 4), 1024 * scale), (256 * scale, 4)]


@workload(routed_rows, "reduction", bfloat16=True)
def expert_combine(xp: Namespace, outputs: Array, slots: Array, scores: Array) -> Array:
    """Brings each token's four results back from the experts' order, and weighs them."""
    return (outputs[slots] * xp.softmax(scores, -1)[..., None]).sum(1)


@workload(lambda k: [*routed_rows(k), (256 * k, 1024)], "scatter")
def expert_combine_grad(
    xp: Namespace, outputs: Array, slots: Array, scores: Array, g: Array
) -> list[Array]:
    def combine(outputs: Array, scores: Array) -> Array:
        return expert_combine(xp, outputs, slots, scores)

    return xp.pull_back_all(combine, [outputs, scores], g)


@workload(lambda k: [(NODES, 64), *[indices((16384 * k,), NODES)] * 2, (16384 * k,)], "scatter")
def graph_attention(
    xp: Namespace, nodes: Array, sources: Array, targets: Array, scores: Array
) -> Array:
    """A softmax over the edges into each node, and the sum of their messages by those weights."""
    weights = xp.exp(scores)
    totals = xp.add_to_rows(xp.zeros((NODES,), nodes), targets, weights)
    messages = nodes[sources] * (weights / totals[targets])[:, None]
    return xp.add_to_rows(xp.zeros_like(nodes), targets, messages)
