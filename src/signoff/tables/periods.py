"""A column of dates as months, quarters or years."""

from typing import Literal

import numpy as np

from signoff.base.arrays import IntArray
from signoff.tables.cells import Column
from signoff.tables.times import DateOrder, written_times

Period = Literal["month", "quarter", "year"]


def periods_of(
    name: str, column: Column, period: Period | None, order: DateOrder | None
) -> tuple[IntArray, list[str]]:
    """Each row's period, or -1, and the periods' labels in order of time. Zones are passed over.

    With no `period`, it is the shortest that gives at most about twenty.
    """
    levels = column.levels()
    times = written_times(name, levels.keys, order)["time"].to_numpy().astype(np.int64)
    months = times.astype("datetime64[ms]").astype("datetime64[M]").astype(int) + 12 * 1970
    span = int(np.ptp(months)) if len(months) else 0
    period = period or ("month" if span < 20 else "quarter" if span < 60 else "year")
    length = {"month": 1, "quarter": 3, "year": 12}[period]
    starts, codes = np.unique(months // length * length, return_inverse=True)
    labels = [
        {
            "month": f"{year}-{month + 1:02}",
            "quarter": f"{year} Q{month // 3 + 1}",
            "year": f"{year}",
        }[period]
        for year, month in (divmod(start, 12) for start in starts.tolist())
    ]
    return np.append(codes, -1)[levels.codes], labels
