"""The offsets of time zones that are given by name, as in 10:00 CEST."""

import pandas as pd

# By the hours ahead of UTC. No library maps these names, since some have several meanings.
NAMES = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt", -4: "edt",
    -3: "brt", 0: "wet", 1: "cet west bst wat", 2: "cest eet sast cat", 3: "eest msk eat", 7: "wib",
    8: "awst hkt sgt", 9: "jst kst", 9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt", 12: "nzst",
    13: "nzdt",
}  # fmt: skip
HOURS = {name: hours for hours, names in NAMES.items() for name in names.split()}
# Beside an Asian zone, these may be the times of China, the Philippines and Bangladesh.
ALSO_ASIAN = ["cst", "pst", "bst"]


def zone_offsets(times: pd.Series, names: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the hours that each name adds to UTC, and the names that prevent an order.

    A time that states its offset needs no name. If all times have one unknown zone, they are in
    order as they stand.
    """
    is_stated = times.isin([t for t in times.unique() if set(t) & set("+-zug")])
    names = names.mask(is_stated)
    hours = names.map(HOURS).astype(float)
    hours = hours.mask(names.isin(ALSO_ASIAN) & hours.between(7, 9).any())
    is_mixed = names.nunique() + is_stated.any() > 1
    return hours.fillna(0), names.where(hours.isna() & is_mixed)
