"""Prints the geometry of a laminography scan: parallel rays that meet a turning plate at a tilt."""
import json
from math import cos, radians, sin

TILT = radians(30)  # of the rays, out of the plane of rotation
VIEWS = 180


def view(turn: float) -> list[float]:
    ray = [-sin(turn) * cos(TILT), cos(turn) * cos(TILT), sin(TILT)]
    detector_middle = [0.0, 0.0, 0.0]
    bin_step = [cos(turn), sin(turn), 0.0]
    row_step = [sin(turn) * sin(TILT), -cos(turn) * sin(TILT), cos(TILT)]
    return ray + detector_middle + bin_step + row_step


print(json.dumps({"type": "vectors", "beam": "parallel", "rows": 64, "bins": 96,
                  "vectors": [view(radians(360 * k / VIEWS)) for k in range(VIEWS)]}))
