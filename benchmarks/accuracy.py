"""`python -m benchmarks.accuracy DATA` prints the docs' figures on the public data in DATA.

It also draws RELION's main classes above those found from scratch, in classes.png.
"""

import sys
from dataclasses import replace
from pathlib import Path

import mrcfile
import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import cryobake as cb
from cryobake.averaging.evidence import report_of
from cryobake.averaging.gallery import to_grey
from tests.support.class_means import METHODS, averaged, correlations
from tests.support.specimens import f1

JOB = "relion-class2d/Class2D/job010"


def row(*cells):
    print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|")


def picking(data):
    print("\nF1 of auto: alone, with thirty clicks (mean of five draws), and with two micrographs")
    for name, diameter_px in (("betagal", 108), ("apoferritin", 78)):
        paths = {path.stem: path for path in sorted((data / name / "micrographs").iterdir())}
        sets = {"images": cb.PickSet.from_rows(list(paths), [], [])}
        sets["truth"] = cb.read_picks(data / name / "picks/reference").picks
        truth, options = cb.align_names(sets)["truth"], cb.PickOptions(diameter_px=diameter_px)
        two = truth.renamed({each: each for each in list(paths)[:2]})
        clicks = [two.where(np.random.default_rng(s).permutation(len(two)) < 30) for s in range(5)]
        scores = [
            f1(
                truth,
                cb.pick_particles(paths, options, examples=e),
                diameter_px / 2,
                list(paths)[2:],
            )
            for e in (None, *clicks, two)
        ]
        row(name, scores[0], np.mean(scores[1:-1]), f"{scores[-1]:.4f}")


def largest(result, count):
    return sorted(report_of(result).classes, key=lambda one: -one.particles)[:count]


def methods(particles):
    print("\nThe six largest classes: resolution and mean FRC to 16 Å; with 30% turned; AUC")
    numbers, rng = (
        [one.number for one in largest(cb.average(particles), 6)],
        np.random.default_rng(0),
    )
    six = particles[np.isin(particles.classes, numbers)]
    wrong = rng.random(len(six)) < 0.3
    turned = replace(six, psi_deg=six.psi_deg + wrong * rng.uniform(30, 330, len(six)))
    for method in METHODS:
        cells = []
        for result in (averaged(six, method), averaged(turned, method)):
            halves = [one.robust for one in largest(result, 6)]
            cells.append(f"{np.mean([half.resolution_angstrom for half in halves]):.1f} Å")
            cells.append(np.mean([half.frc[:14] for half in halves]))
        areas = [roc_auc_score(~wrong[one.rows], one.weights) for one in result.classes]
        row(method, *cells, np.mean(areas))


def laid_on(target, image):
    """Turn and shift an image to fit another, by trying every 3°."""
    turns = np.array([ndimage.rotate(image, a, reshape=False, order=1) for a in range(0, 360, 3)])
    products = np.fft.irfft2(np.fft.rfft2(target) * np.fft.rfft2(turns).conj())
    turn, *shift = np.unravel_index(products.argmax(), products.shape)
    return np.roll(turns[turn], shift, axis=(0, 1))


def classification(data, particles):
    print("\nRELION's class, size and resolution; the likest class from scratch; their correlation")
    given = cb.average(particles)
    found = cb.average(
        cb.classify(particles, cb.ClassifyOptions(classes=12, diameter_angstrom=200))
    )
    ours, pairs = report_of(found).classes, []
    for theirs in largest(given, 6):
        mean = mrcfile.read(data / JOB / "run_it025_classes.mrcs")[theirs.number - 1]
        aligned = np.stack([laid_on(mean, each) for each in found.means])
        likeness = correlations(aligned, np.broadcast_to(mean, aligned.shape), 26 / 64, 3.54 / 20)
        one = ours[best := likeness.argmax()]
        sizes = (
            f"{each.particles}, {each.robust.resolution_angstrom:.1f} Å" for each in (theirs, one)
        )
        row(theirs.number, *sizes, f"{likeness[best]:.2f}")
        pairs.append(np.vstack(to_grey(np.float32([mean, aligned[best]]))))
    Image.fromarray(np.hstack(pairs)).resize((6 * 192, 2 * 192)).save("classes.png")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    particles = cb.read_particles(data / JOB / "run_it025_data.star")
    picking(data)
    methods(particles)
    classification(data, particles)
