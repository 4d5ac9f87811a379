"""Installs conda-forge packages where micromamba is missing: conda_install.py CACHE PREFIX PIN..."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(cache: Path, prefix: str, pins: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        pins,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix, cache_dir=cache / "packages", show_progress=False)


asyncio.run(install(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
