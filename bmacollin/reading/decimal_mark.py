"""Settle whether a file writes a half as 0.5 or as 0,5."""

from dataclasses import dataclass

from bmacollin._common import DataError
from bmacollin.reading.cells import NUMBER_WITH, PLAINLY_GROUPED, TWO_READINGS, Cells


@dataclass(frozen=True)
class DecimalMark:
    """What is known of a file's decimal mark.

    Attributes
    ----------
    mark : {".", ","}
    source : str
        The cell that shows it, if the user did not give it.
    known : bool
        Whether there is a reason to believe it.
    grouping : bool
        Whether the other mark is known to separate thousands.
    """

    mark: str
    source: str = ""
    known: bool = True
    grouping: bool = True

    def check(self, cells: Cells) -> None:
        """Stop unless a numeric column has just one reading."""
        for mark, where in cells.needs().items():
            if mark != self.mark and self.source:
                raise DataError(
                    [f"the decimal mark is not consistent: see {self.source} and {where}"]
                )
            if mark != self.mark:
                raise DataError([f"the decimal mark is not {self.mark!r}: see {where}"])
        if self.grouping:
            return
        doubtful = cells.matching(TWO_READINGS)
        if self.known and doubtful.any():
            doubtful &= ~cells.texts.str.contains(self.mark, regex=False).to_numpy(bool)
        if doubtful.any():
            example = cells.texts[doubtful].iloc[0]
            mark = self.mark if self.known else example[-4]
            reading = "a decimal" if mark in example else "thousands"
            problem = (
                f"{cells.where(doubtful)} could have a decimal mark or a thousands separator. "
                f"Say which the file uses: decimal='.' or decimal=','. With {mark!r} it is "
                f"read as {reading}."
            )
            raise DataError([problem], options={"decimal": mark})


def find_mark(used: list[Cells], others: list[Cells], likely_dot: bool) -> DecimalMark:
    """Return the mark that the used columns show, or else the one that the others agree on."""
    shown: dict[str, str] = {}
    for cells in used:
        shown = shown or cells.needs()
    if not shown:
        shown = {mark: where for cells in others for mark, where in cells.needs().items()}
    if len(shown) != 1:
        return DecimalMark(".", known=likely_dot, grouping=False)
    ((mark, source),) = shown.items()
    grouping = any(
        (cells.matching(PLAINLY_GROUPED) & cells.matching(NUMBER_WITH[mark])).any()
        for cells in used + others
        if cells.numeric
    )
    return DecimalMark(mark, source, grouping=grouping)
