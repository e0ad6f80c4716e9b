"""Gait by Radon template and 2DPCA on CASIA-A's side view: two takes train, two test."""

import argparse
import collections
import json
from pathlib import Path

import cv2
import numpy as np

from tools import periodic_gait
from tools.footage import archived_pictures

FPS, AXES = 25, 21


def templates() -> dict[tuple[str, str], np.ndarray]:
    takes = collections.defaultdict(dict)
    for path, mask in archived_pictures("casia-a.tar.xz", "/00_", cv2.IMREAD_GRAYSCALE):
        if mask.any() and not mask[:, [0, -1]].any():
            takes[path.parts[-3], path.parts[-2][-1]][int(path.stem[-3:])] = mask
    made = {}
    for take, frames in sorted(takes.items()):
        numbers = sorted(frames)
        leftward = np.nonzero(frames[numbers[-1]])[1].mean() < np.nonzero(frames[numbers[0]])[1].mean()
        masks = [cv2.flip(frames[n], 1) if leftward else frames[n] for n in numbers]
        made[take] = periodic_gait.walk_template(np.array(numbers) / FPS, masks)
    return made


def recognition(made: dict[tuple[str, str], np.ndarray], *, rows: bool = False, frobenius: bool = False) -> float:
    train = [take for take in made if take[1] in "12" and made[take] is not None]
    test = [take for take in made if take[1] in "34"]
    axes = periodic_gait.fit_2dpca(np.stack([made[take] for take in train]), AXES, rows=rows)
    features = {take: axes.T @ (x.T if rows else x) for take, x in made.items() if x is not None}
    gallery = np.stack([features[take] for take in train])
    nearest = {
        t: train[periodic_gait.matrix_distance(features[t], gallery, frobenius=frobenius).argmin()]
        for t in test
        if t in features
    }
    return round(100 * sum(take[0] == found[0] for take, found in nearest.items()) / len(test), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--write", type=Path, metavar="FILE", help="refit the cue's axes into a file such as models/gait.npz"
    )
    args, made = parser.parse_args(), templates()
    forms = {"column": {}, "column, Frobenius": {"frobenius": True}, "row": {"rows": True}}
    print(json.dumps({name: recognition(made, **form) for name, form in forms.items()}))
    if args.write:
        axes = periodic_gait.fit_2dpca(np.stack([x for x in made.values() if x is not None]), AXES)
        np.savez(args.write, axes=axes.astype(np.float32))


if __name__ == "__main__":
    main()
