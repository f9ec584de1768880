"""Questions about a directed graph, given as each node's successors."""

from collections.abc import Collection, Mapping


def reachable(successors: Mapping[str, Collection[str]], start: str) -> set[str]:
    """The nodes at the end of one or more steps from `start`."""
    seen: set[str] = set()
    todo = [start]
    while todo:
        new = set(successors.get(todo.pop(), ())) - seen
        seen |= new
        todo += new
    return seen


def loops(successors: Mapping[str, Collection[str]]) -> list[frozenset[str]]:
    """The largest groups in which every node can reach every other, and itself."""
    reach = {node: reachable(successors, node) for node in successors}
    groups = (frozenset(other for other in reach[node] if node in reach.get(other, ())) for node in successors)
    return [group for group in dict.fromkeys(groups) if group]
