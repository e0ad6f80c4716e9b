"""Activity on Weizmann, leaving one person out: the paper's four variants and the product's."""

import argparse
import json
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.metrics import confusion_matrix
from tqdm import tqdm

from sthog.attributes import flow
from sthog.attributes.activity import kernel
from sthog.learn import activity
from sthog.learn.activity import Example
from tools.attributes import weizmann

VARIANTS: dict[str, Callable[[flow.Moves], np.ndarray]] = {
    "appearance": lambda moves: moves.looks,
    "motion": lambda moves: moves.motion(rotated=False),
    "both": lambda moves: moves.features(rotated=False),
    "both, with rotation": lambda moves: moves.features(),
}
PRODUCT = "both, with rotation and measures"


def examples(kind: str) -> tuple[list[Example], list[Example]]:
    """Those to learn from and those to test: every take at 12.5 fps, as the agent would read it."""

    def example(take: weizmann.Take, first: int = 0, *, mirrored: bool = False) -> Example:
        frames = np.ascontiguousarray(take.frames[first::2, :, :: -1 if mirrored else 1])
        boxes = map(weizmann.box_of, frames) if kind == "masks" else [weizmann.STRIP_BOX] * len(frames)
        shots = zip(np.arange(len(frames)) * 2 / weizmann.FPS, frames, boxes, strict=True)
        return Example(take.action, take.person, weizmann.units_of(shots))

    takes = getattr(weizmann, kind)()
    tests = [example(take) for take in takes]
    return tests + [example(take, 1, mirrored=True) for take in takes], tests


def _by_words(train: Sequence[Example], test: Sequence[Example], variant: str) -> list[str]:
    features = [np.vstack([VARIANTS[variant](unit.moves) for unit in example.units]) for example in (*train, *test)]
    codebook = activity.fit_codebook(np.vstack(features[: len(train)]), activity.WORDS)
    known, asked = np.split(np.sqrt([flow.words(some, codebook) for some in features]), [len(train)])
    labels = [example.label for example in train]
    factor, weights, biases = activity.fit_svm(known, labels, [example.person for example in train])
    return [sorted(set(labels))[best] for best in (kernel(factor * asked, factor * known) @ weights + biases).argmax(1)]


def leave_one_out(learned: Sequence[Example], tests: Sequence[Example], variant: str = PRODUCT) -> dict[str, object]:
    truth, found = [], []
    for person in tqdm(sorted({example.person for example in tests}), variant, leave=False, disable=None):
        train, test = [e for e in learned if e.person != person], [e for e in tests if e.person == person]
        truth += [example.label for example in test]
        if variant == PRODUCT:
            model = activity.fit(train)
            found += [model.labels[model.scores(example.units).argmax()] for example in test]
        else:
            found += _by_words(train, test, variant)
    return {
        "right": round(100 * float(np.mean(np.array(truth) == found)), 1),
        "confusion": dict(zip(sorted(set(truth)), confusion_matrix(truth, found).tolist(), strict=True)),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    for kind in ("masks", "strips"):
        made = examples(kind)
        for variant in (*VARIANTS, PRODUCT):
            print(json.dumps({"set": kind, "variant": variant} | leave_one_out(*made, variant)), flush=True)


if __name__ == "__main__":
    main()
