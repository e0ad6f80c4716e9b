"""What weather, wind and automatic exposure do to a camera's pictures. Each takes a picture and its time."""

import cv2
import numpy as np


def street(size=(320, 240)):
    """Scenery with edges everywhere."""
    rng, picture = np.random.default_rng(0), np.full((*size[::-1], 3), 120, np.uint8)
    for x, y, width, height, level in rng.integers((0, 0, 8, 8, 50), (*size, 50, 50, 190), (150, 5)).tolist():
        cv2.rectangle(picture, (x - 20, y - 20, width, height), (level,) * 3, cv2.FILLED)
    return cv2.GaussianBlur(picture, (0, 0), 0.8)


def _warped(picture, across, down, degrees=0):
    move = cv2.getRotationMatrix2D((picture.shape[1] / 2, picture.shape[0] / 2), degrees, 1)
    move[:, 2] += across, down
    return cv2.warpAffine(picture, move, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def steady(picture, time):
    return picture


def noise(picture, time):
    return (picture + np.random.default_rng(round(time * 1000)).normal(0, 5, picture.shape)).clip(0, 255).astype("u1")


def exposure(picture, time):
    return cv2.convertScaleAbs(picture, alpha=1 + 0.25 * np.sin(2 * np.pi * time))


def lights_out(picture, time):
    return cv2.LUT(picture, (150 * (np.arange(256) / 255) ** 1.6 + 10).astype("u1")) if time > 1.5 else picture


def cloud(picture, time):
    shade = 1 - 0.4 * np.exp(-(((np.arange(picture.shape[1]) - 120 * time) / 90) ** 2))
    return (picture * shade[:, None]).astype("u1")


def sway(picture, time):
    return _warped(picture, 4 * np.sin(8 * time), 2.4 * np.sin(12 * time))


def rocking(picture, time):
    return _warped(picture, 0, 0, 0.8 * np.sin(3 * time))


def bump(picture, time):
    return _warped(picture, 19, -11) if time > 1.5 else picture


def snow(picture, time):
    picture, rng = picture.copy(), np.random.default_rng(round(time * 1000))
    for x, y in rng.integers(0, picture.shape[1::-1], (picture.size // 6000, 2)).tolist():
        cv2.line(picture, (x, y), (x + 4, y + 16), (235, 235, 235), 2, cv2.LINE_AA)
    return picture


ALL = [steady, noise, exposure, lights_out, cloud, sway, rocking, bump, snow]
