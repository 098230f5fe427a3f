"""Tables to download."""

import io
from collections.abc import Iterable, Sequence

from flask import Response

from imagery.tables import write_rows


def table(name: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> Response:
    file = io.StringIO()
    write_rows(file, header, rows)
    disposition = {"Content-Disposition": f"attachment; filename={name}.csv"}
    return Response(file.getvalue(), mimetype="text/csv", headers=disposition)
