import numpy as np
from numpy.typing import NDArray

def parse(
    text: bytes, kind: int
) -> tuple[NDArray[np.int32], list[tuple[bytes, int]], int, str | None]: ...
