"""Each case in `cases/` is a small repository. A line's `==>` lists all that it uses and is not `ok`.

An entry is an algorithm, or `?` for one chosen at run time. `ALGORITHM:status` also checks the status.
"""

import pytest

from tests.support.scanning import CASES, annotated_files, files_of, scanned


@pytest.mark.parametrize("case", CASES)
def test_case(case, tmp_path):
    files = annotated_files(CASES[case])
    expected = {
        (path, number, entry.strip())
        for path, code in files.items()
        for number, line in enumerate(code.split("\n"), 1)
        for entry in line.partition(" ==> ")[2].split(";")
        if entry
    }
    report = scanned(tmp_path, files_of(CASES[case]))
    found = set()
    for use in report.uses:
        name = "?" if use.family == "unknown" else use.algorithm
        in_full = (use.path, use.line, f"{name}:{use.status}")
        if in_full in expected or use.status != "ok":
            found.add(in_full if in_full in expected else (use.path, use.line, name))
    assert sorted(found) == sorted(expected)
    assert (report.files.read, report.files.read_in_part) == (len(files), ())
