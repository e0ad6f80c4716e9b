"""Gather and label the photos that both networks train on: `python -m tools.training.gather --help`."""

import argparse
import pickle
from pathlib import Path

import cv2
from tqdm import tqdm

from .photos import Labeller, read_coco, read_frames, read_masks, read_voc, read_yolo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    many = {"type": Path, "action": "extend", "nargs": "+", "default": []}
    pairs = {"type": Path, "action": "append", "nargs": 2, "default": []}
    parser.add_argument("--coco", **many, help="COCO instances files, in which everyone has a box")
    parser.add_argument("--yolo", **pairs, metavar=("IMAGES", "LABELS"), help="everyone has a box, of class 0")
    parser.add_argument("--voc", **many, help="folders of pictures and Pascal VOC files; bystanders are added")
    parser.add_argument("--masks", **pairs, metavar=("IMAGES", "MASKS"), help="people to cut out and paste")
    parser.add_argument("--frames", **many, help="videos or folders of frames with no labels")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    labelled = [*map(read_coco, args.coco), *(read_yolo(*folders) for folders in args.yolo)]
    partly = [*map(read_voc, args.voc), *(read_masks(*pair) for pair in args.masks), *map(read_frames, args.frames)]
    # The small copies of COCO share many photos.
    photos = list({photo.pixels.tobytes(): photo.shrunk() for source in labelled[::-1] for photo in source}.values())
    labeller, rest = Labeller(), [photo.shrunk() for source in partly for photo in source]
    photos += map(labeller.complete, tqdm(rest, "labelling", mininterval=30))
    args.out.write_bytes(pickle.dumps(photos))
    print(f"{len(photos)} photos, {sum(len(photo.boxes) for photo in photos)} boxes")


if __name__ == "__main__":
    main()
