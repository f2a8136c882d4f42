"""`repo add --from` with 50 rows and with 500, each into a new workspace."""

import shutil
from pathlib import Path

ROWS = {"small": 50, "large": 500}


def write_listing(folder: Path, model: Path, rows: int) -> Path:
    """Each row is a copy of the bare repository `model`. It needs no fetch, whose cost would hide ours."""
    folder.mkdir()
    names = [f"service-{index:03}" for index in range(rows)]
    for name in names:
        shutil.copytree(model, folder / f"{name}.git", ignore=shutil.ignore_patterns("*.sample"))
    listing = folder / "services.csv"
    listing.write_text(
        "name,url,test,engineer\n" + "".join(f"{name},{name}.git,true,engineer\n" for name in names)
    )
    return listing
