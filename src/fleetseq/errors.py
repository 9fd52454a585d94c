"""Failures that a user can put right, which the command prints without a traceback."""

import os


class FleetseqError(Exception):
    """A foreseeable failure. The message names the cause and the fix."""


class InputError(FleetseqError):
    """A fault in one file, at a place such as "line 3" where one is known."""

    def __init__(self, path: str | os.PathLike[str], problem: str, place: str = "") -> None:
        super().__init__(f"{path}, {place}: {problem}" if place else f"{path}: {problem}")
