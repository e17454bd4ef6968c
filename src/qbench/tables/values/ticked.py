"""Tell a survey's ticked answers, such as 2,5 for the second and the fifth, from numbers."""

import pyarrow as pa
import pyarrow.compute as pc

from qbench.tables.values.notation import all_match

CODE = r"(?:[1-9]|[1-3]\d|9[6-9])"  # 96 to 99 stand for "other" or "none"
# So many different decimals would include one such as 3,3.
MANY_PAIRS = 20


def holds_ticked_codes(values: pa.ChunkedArray, has_point: bool) -> bool:
    """`has_point` says whether another column has a point as its decimal mark."""
    if not all_match(values, rf"^{CODE}(?:, ?{CODE})*$"):
        return False
    cells = pc.unique(values.drop_null()).to_pylist()
    lists = [list(map(int, cell.split(","))) for cell in cells if "," in cell]
    if not lists or any(len(set(codes)) < len(codes) for codes in lists):
        return False
    if any(len(codes) > 2 for codes in lists):
        return True
    ascend = all(first < second for first, second in lists)
    if has_point or len(lists) >= MANY_PAIRS:
        return ascend or max(map(max, lists)) < 10
    # Doses such as 1,5 and 2,5 ascend too, but they do not vary on both sides of the comma.
    return ascend and all(len(set(side)) > 2 for side in zip(*lists, strict=True))
