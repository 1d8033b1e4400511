"""Refits the classifiers to their examples, and scores them on a held-out fifth."""

import os
import tempfile
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import django
import numpy as np

from scripts.services import OUR_SETTINGS, ROOT

# The examples' vectors, so that a later run embeds only those that are new.
VECTORS = ROOT / ".cache" / "example-vectors.npz"


def vectors_of(texts: Sequence[str]) -> np.ndarray:
    from memoryhub.providers.embeddings.embedder import embedder

    known = {}
    if VECTORS.exists():
        with np.load(VECTORS) as stored:
            if stored["model"] == embedder().label:
                known = dict(zip(stored["texts"], stored["vectors"], strict=True))
    if new := [text for text in texts if text not in known]:
        known.update(zip(new, embedder().embed(new) or [], strict=True))
        VECTORS.parent.mkdir(exist_ok=True)
        vectors = np.array(list(known.values()))
        np.savez(VECTORS, model=embedder().label, texts=list(known), vectors=vectors)
    return np.array([known[text] for text in texts])


def report(title: str, outcomes: list[tuple[str, str]]) -> None:
    """Prints how often each label was found, given pairs of true and chosen labels."""
    totals = Counter(label for label, _ in outcomes)
    right = Counter(label for label, chosen in outcomes if label == chosen)
    print(f"{title}: {right.total() / totals.total():.1%} of {totals.total()} held out")
    for label, total in sorted(totals.items()):
        print(f"  {label:14} {right[label] / total:6.1%} of {total}")


def refit(folder: Path, *, with_misses: bool) -> None:
    from memoryhub.classifier.classifier import DEFAULT_MODEL_FILE, WORDS_FILE
    from memoryhub.classifier.examples import read_examples, read_word_classes
    from memoryhub.classifier.fitting import fit
    from memoryhub.providers.embeddings.embedder import embedder

    examples = read_examples(folder)
    classes = read_word_classes(folder)
    embedded = vectors_of([example.text for example in examples])
    is_held_out = np.array([example.is_held_out for example in examples])
    rest = [example for example in examples if not example.is_held_out]
    # To judge by words is to have vectors of no width.
    variants = [
        (WORDS_FILE, "", embedded[:, :0]),
        (DEFAULT_MODEL_FILE, embedder().label, embedded),
    ]
    for name, model, vectors in variants:
        trial = fit(rest, vectors[~is_held_out], classes=classes)
        outcomes = []
        for example, vector in zip(examples, vectors, strict=True):
            if example.is_held_out:
                chances = trial.chances(example.text, vector)
                chosen = max(chances, key=chances.__getitem__)
                outcomes.append((example.label, chosen))
                if with_misses and chosen != example.label:
                    print(f"  {example.label} taken for {chosen}: {example.text}")
        report(f"{folder.name}, {model or 'words alone'}", outcomes)
        fit(examples, vectors, model=model, classes=classes).save(folder / name)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    files = ROOT.glob("memoryhub/language/*/examples/*/*/*.txt")
    folders = sorted({path.parent.parent for path in files})
    names = sorted({folder.name for folder in folders})
    parser.add_argument("--only", choices=names, help="refit this classifier alone")
    parser.add_argument("--misses", action="store_true", help="list each wrong label")
    given = parser.parse_args()
    # The weights that ship are for the default model, whatever is configured here.
    for name in [name for name in os.environ if name.startswith(OUR_SETTINGS)]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as home:
        os.environ["MEMORYHUB_HOME"] = home
        os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
        django.setup()
        from django.conf import settings

        from memoryhub.providers.embeddings.embedder import embedder

        settings.MEMORYHUB_EMBEDDING_MODEL = settings.DEFAULT_EMBEDDING_MODEL
        settings.MEMORYHUB_EMBEDDING_URL = ""
        if not embedder().is_ready():
            raise SystemExit("The default embedding model could not be loaded.")
        for folder in folders:
            if given.only in (None, folder.name):
                refit(folder, with_misses=given.misses)


if __name__ == "__main__":
    main()
