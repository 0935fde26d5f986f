"""Which weights of a mixed model each of some swaps can change, read from the graph."""

from collections.abc import Iterable

from theorycheck.graphs.dag import bits, mask_of
from theorycheck.identify.unknown.mixed.exchanges import centre_of
from theorycheck.models.oriented import OrientedModel

# The u-leaves or latents that can be picked, under the keys of a `Choice`.
Options = dict[int, list[int]]


class Reach:
    """Which weights the swaps in `options` can change. `blocks` has them by equation, and then by group."""

    def __init__(self, view: OrientedModel, options: Options) -> None:
        self.options, dag = options, view.dag
        self.blocks: dict[int, dict[int, int]] = {}
        self._group_of = {v: centre_of(key) for key in options for v in (options[key] if key < 0 else [key])}
        self._pivots = mask_of(self._group_of)
        # What a swap writes into the equations of others, and into its own group's.
        self._passed: dict[int, int] = {}
        self._met: dict[int, int] = {}
        self._own: dict[int, int] = {}
        for centre in sorted(set(map(centre_of, options))):
            leaves, latents = options.get(centre, []), options.get(~centre, [])
            met = 1 << centre | (dag.parents[centre] if latents else 0)
            for leaf in leaves:
                met |= dag.parents[leaf]
            self._met[centre] = met
            self._passed[centre] = passed = self._closed(met)
            for pivot in [centre] * bool(leaves) + latents:
                for child in bits(dag.children[pivot]):
                    self.blocks.setdefault(child, {})[centre] = passed
            for vertex in (centre, *leaves):
                self.blocks.setdefault(vertex, {})[centre] = passed | self._closed(dag.parents[centre])
                self._own[vertex] = centre
        self._parents = dag.parents
        self._equations: dict[int, list[int]] = {}
        for vertex, block in self.blocks.items():
            for centre in block:
                self._equations.setdefault(centre, []).append(vertex)

    def equations(self, centres: Iterable[int]) -> list[int]:
        """The variables whose equations these groups can change."""
        return sorted({vertex for centre in centres for vertex in self._equations[centre]})

    def _groups_in(self, parents: int) -> list[int]:
        return [self._group_of[pivot] for pivot in bits(parents & self._pivots)]

    def _closed(self, parents: int) -> int:
        for centre in self._groups_in(parents):
            parents |= self._passed.get(centre, 0)
        return parents

    def restricted(self, centres: Iterable[int]) -> Options:
        return {key: self.options[key] for c in centres for key in (c, ~c) if key in self.options}

    def scope(self, parent: int, child: int) -> Options:
        """The swaps on which one weight can depend."""
        found = [centre for centre, mask in self.blocks.get(child, {}).items() if mask >> parent & 1]
        for centre in found:
            met = self._met[centre] | (self._parents[centre] if centre == self._own.get(child) else 0)
            leading = (c for c in self._groups_in(met) if self._passed[c] >> parent & 1)
            found += [c for c in dict.fromkeys(leading) if c not in found]
        return self.restricted(found)

    def components(self) -> list[list[int]]:
        """The groups, in sets such that no weight depends on two sets."""
        sets = {centre: [centre] for centre in self._passed}
        for block in self.blocks.values():
            writer: dict[int, int] = {}
            for centre, mask in block.items():
                for other in {writer.setdefault(parent, centre) for parent in bits(mask)}:
                    if (joined := sets[other]) is not (own := sets[centre]):
                        joined += own
                        sets.update(dict.fromkeys(own, joined))
        return [sorted(centres) for first, centres in sets.items() if centres[0] == first]
