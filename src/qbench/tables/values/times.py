"""Times of day and durations, as seconds."""

import pandas as pd
import pyarrow as pa

from qbench.tables.values.notation import all_match

CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
HOURS = r"[-+]?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
TIME = rf"^(?:{CLOCK}|{HOURS}|-?\d+ days?(?:,? {HOURS})?|P(?:\d+D)?T(?:[\d.]+[HMS])+)$"


def as_seconds(values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return None unless all cells are times. 16:15 is hours and minutes."""
    if values.null_count == len(values) or not all_match(values, TIME):
        return None
    text = values.to_pandas().str.upper().str.replace(r"(?<=\d),(?=\d)", ".", regex=True)
    is_short = text.str.fullmatch(r"[-+]?\d+:\d\d( ?[AP]M)?", na=False)
    if text[is_short].str.match(r"[3-9]\d|2[5-9]").any() and text.str.count(":").eq(2).any():
        return None  # 59:10 beside 1:02:03 is minutes and seconds
    text = text.mask(is_short, text.str.replace(r"(:\d\d)", r"\1:00", regex=True))
    spans = text.str.replace(r" ?[AP]M$", "", regex=True).str.replace("DAY", "day")
    seconds = pd.to_timedelta(spans.str.replace("dayS", "days"), errors="coerce").dt.total_seconds()
    half_days = text.str.extract("([AP])M$")[0].map({"A": 0, "P": 43_200})
    seconds = (seconds % 43_200 + half_days).fillna(seconds)
    return pa.chunked_array([seconds]) if seconds.isna().sum() == values.null_count else None
