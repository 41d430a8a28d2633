"""Connected groups of variables that share none. Groups that overlap would count the same data many times."""

import numpy as np

from controlarm.core.arrays import Indices, Mask


def disjoint_subgraphs(edges: Mask, size: int) -> list[Indices]:
    """Groups of `size` variables, with neighbours next to each other in the list. Only the graph decides them.

    A group starts at the variable with the fewest free neighbours, and grows by the same rule. That uses up the
    ends of a network first, which strands few variables.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    linked = (edges | edges.T) & ~np.eye(len(edges), dtype=bool)
    free, groups = np.ones(len(edges), bool), []
    while free.any():
        group: list[int] = []
        choices = np.flatnonzero(free)
        while len(choices) and len(group) < size:
            group.append(int(choices[(linked[choices] & free).sum(axis=1).argmin()]))
            free[group[-1]] = False
            choices = np.flatnonzero(linked[group].any(axis=0) & free)
        if len(group) == size:
            groups.append(np.sort(group))
    place = reverse_cuthill_mckee(csr_array(linked), symmetric_mode=True).argsort()
    return sorted(groups, key=lambda group: place[group].min())
