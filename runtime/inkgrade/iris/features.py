"""What the network is shown, in training and at the kiosk alike."""

from __future__ import annotations

import cv2
import numpy as np

from inkgrade.iris.code import texture
from inkgrade.iris.eye import COLUMNS, ROWS
from inkgrade.pages.page import Grey

MODEL, INPUT, OUTPUT = "iris", "iris", "log_probs"
SHAPE = (1, ROWS // 2, COLUMNS // 2)


def network_input(strip: Grey) -> np.ndarray:
    pattern = cv2.resize(texture(strip), SHAPE[:0:-1], interpolation=cv2.INTER_AREA)
    return np.tanh(pattern / (2.5 * np.abs(pattern).mean() + 1e-6))[None].astype(np.float32)
