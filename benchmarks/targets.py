"""A benchmark's table: printed as it is measured, checked against its targets, and then written into the manual."""

import manual


class Table:
    """`name` is that of its marks in the manual."""

    def __init__(self, name: str, *header: str) -> None:
        self._name, self._header, self._rows, self._met = name, header, [], True
        print("\n" + manual.table(header, []), flush=True)

    def add(self, work: str, *cells: str, met: bool = True) -> None:
        self._rows.append([work if met else f"{work} **(missed)**", *cells])
        self._met &= bool(met)
        print(manual.table(self._rows[-1], []).splitlines()[0], flush=True)

    def finish(self, whole: bool = True) -> bool:
        """Whether every target was met. Only a `whole` table replaces the manual's."""
        if whole:
            manual.write(self._name, manual.table(self._header, self._rows))
        return self._met


def times(ratio: float) -> str:
    """`1,560×`, `37×` or `1.78×`."""
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.3g}×"
