"""Rebuild the bundled datasets and their catalog from the packages that carry them.

pip install rdata
apt-get download r-cran-mlbench r-cran-kernlab weka
python datasets/rebuild.py FOLDER_WITH_THE_DEB_FILES
"""

import argparse
import gzip
import hashlib
import json
import subprocess
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import rdata
from scipy.io import arff
from sklearn import datasets

TARGET = "class"
LICENCE = "CC BY 4.0"  # by UCI's donation policy; not confirmed for each dataset
LICENCE_URL = "https://creativecommons.org/licenses/by/4.0/"
PACKAGE_LICENCES = {
    "scikit-learn": "BSD-3-Clause",
    "r-cran-mlbench": "GPL-2.0",
    "r-cran-kernlab": "GPL-2.0",
    "weka": "GPL-2.0-or-later",
}


@dataclass(frozen=True)
class Recipe:
    """Where a dataset is found, and what is done to it."""

    name: str
    title: str
    donors: str
    package: str
    item: str
    target: str = "Class"
    drop: tuple[str, ...] = ()
    speaker: str | None = None
    nominal: bool = False  # its factors are categories; otherwise they are numbers


RECIPES = [
    Recipe(
        "breast-w",
        "Breast Cancer Wisconsin (Original)",
        "W. H. Wolberg and O. Mangasarian",
        "r-cran-mlbench",
        "BreastCancer",
        drop=("Id",),
    ),
    Recipe(
        "credit-g",
        "Statlog (German Credit Data)",
        "H. Hofmann",
        "weka",
        "credit-g",
        "class",
        nominal=True,
    ),
    Recipe(
        "digits",
        "Optical Recognition of Handwritten Digits (test part)",
        "E. Alpaydin",
        "scikit-learn",
        "load_digits",
    ),
    Recipe(
        "dna",
        "Splice-junction Gene Sequences (Statlog coding)",
        "G. Towell, M. Noordewier and J. Shavlik",
        "r-cran-mlbench",
        "DNA",
    ),
    Recipe(
        "glass",
        "Glass Identification",
        "B. German and V. Spiehler",
        "r-cran-mlbench",
        "Glass",
        "Type",
    ),
    Recipe("ionosphere", "Ionosphere", "V. Sigillito", "r-cran-mlbench", "Ionosphere"),
    Recipe("iris", "Iris", "R. A. Fisher and M. Marshall", "scikit-learn", "load_iris"),
    Recipe(
        "satimage",
        "Statlog (Landsat Satellite)",
        "A. Srinivasan",
        "r-cran-mlbench",
        "Satellite",
        "classes",
    ),
    Recipe(
        "segment",
        "Image Segmentation",
        "Vision Group, University of Massachusetts, and C. Brodley",
        "weka",
        "segment-challenge + segment-test",
        "class",
    ),
    Recipe(
        "sonar",
        "Connectionist Bench (Sonar, Mines vs. Rocks)",
        "R. P. Gorman and T. Sejnowski",
        "r-cran-mlbench",
        "Sonar",
    ),
    Recipe(
        "soybean",
        "Soybean (Large)",
        "R. S. Michalski, R. L. Chilausky, M. Tan and J. Schlimmer",
        "r-cran-mlbench",
        "Soybean",
        nominal=True,
    ),
    Recipe(
        "spambase",
        "Spambase",
        "M. Hopkins, E. Reeber, G. Forman and J. Suermondt",
        "r-cran-kernlab",
        "spam",
        "type",
    ),
    Recipe(
        "vehicle",
        "Statlog (Vehicle Silhouettes)",
        "P. Mowforth and B. Shepherd, Turing Institute, Glasgow",
        "r-cran-mlbench",
        "Vehicle",
    ),
    Recipe(
        "vote",
        "Congressional Voting Records",
        "J. Schlimmer",
        "r-cran-mlbench",
        "HouseVotes84",
        nominal=True,
    ),
    Recipe(
        "vowel",
        "Connectionist Bench (Vowel Recognition, Deterding Data)",
        "D. Deterding and T. Robinson",
        "r-cran-mlbench",
        "Vowel",
        speaker="V1",
    ),
    Recipe(
        "wdbc",
        "Breast Cancer Wisconsin (Diagnostic)",
        "W. H. Wolberg, W. N. Street and O. Mangasarian",
        "scikit-learn",
        "load_breast_cancer",
    ),
    Recipe("wine", "Wine", "M. Forina and others", "scikit-learn", "load_wine"),
    Recipe("zoo", "Zoo", "R. Forsyth", "r-cran-mlbench", "Zoo", "type"),
]


def original(recipe: Recipe, root: Path) -> pd.DataFrame:
    """Return the table as its package holds it."""
    if recipe.package == "scikit-learn":
        bunch = getattr(datasets, recipe.item)(as_frame=True)
        return bunch.data.assign(**{recipe.target: bunch.target_names[bunch.target]})
    if recipe.package == "weka":
        folder = root / "usr/share/doc/weka/examples"
        parts = [arff.loadarff(folder / f"{each}.arff")[0] for each in recipe.item.split(" + ")]
        frame = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
        return frame.map(lambda cell: cell.decode().strip("'") if type(cell) is bytes else cell)
    library = root / "usr/lib/R/site-library" / recipe.package.removeprefix("r-cran-")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the files state no encoding; they are ASCII
        return rdata.read_rda(library / "data" / f"{recipe.item}.rda")[recipe.item]


def build(recipe: Recipe, root: Path, out: Path) -> dict[str, object]:
    """Write one dataset, and return its entry in the catalog."""
    frame = original(recipe, root).drop(columns=list(recipe.drop))
    labels = frame.pop(recipe.target)
    frame = frame.rename(columns=str).rename(columns={recipe.speaker: "speaker"})
    nominal = [name for name in frame if recipe.nominal and frame[name].dtype.kind == "O"]
    for name in frame.columns.difference(nominal):
        frame[name] = frame[name].astype(object).astype(float)
    frame = pd.concat([frame, labels.rename(TARGET)], axis=1)
    text = frame.to_csv(index=False, lineterminator="\n", na_rep="?", float_format="%.15g")
    content = gzip.compress(text.encode(), mtime=0)
    file = f"{recipe.name}.csv.gz"
    (out / file).write_bytes(content)
    return {
        "name": recipe.name,
        "title": recipe.title,
        "rows": len(frame),
        "features": frame.shape[1] - 1 - (recipe.speaker is not None),
        "classes": labels.nunique(),
        "donors": recipe.donors,
        "source": f"UCI Machine Learning Repository, by way of {recipe.package} ({recipe.item})",
        "licence": LICENCE,
        "licence_url": LICENCE_URL,
        "package_licence": PACKAGE_LICENCES[recipe.package],
        "file": file,
        "size": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
        "target": TARGET,
        "groups": recipe.speaker and "speaker",
        "categorical": nominal,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("debs", type=Path, help="the folder with the three Debian packages")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        for package in sorted(PACKAGE_LICENCES.keys() - {"scikit-learn"}):
            found = list(arguments.debs.glob(f"{package}_*.deb"))
            if len(found) != 1:
                parser.error(f"{arguments.debs} must hold one {package}_*.deb")
            subprocess.run(["dpkg-deb", "--extract", found[0], root], check=True)
        entries = [build(recipe, Path(root), arguments.out) for recipe in RECIPES]
    catalog = json.dumps(entries, indent=2) + "\n"
    (arguments.out / "catalog.json").write_text(catalog, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
