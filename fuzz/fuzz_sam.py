"""SAM text, through sorting, marking, recalibration and both writers."""

from harness import fuzz
from prep_seeds import SAMS, through_every_kernel

fuzz(through_every_kernel, SAMS)
