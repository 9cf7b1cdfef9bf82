"""What the driver does for every trainer: it loses no run to its output, and resumes validation."""

import errno

import numpy as np
import pytest
import wordvec_rs as wv
from labeled_texts import labeled
from topics import PLAIN, topic_lines
from wordvec_rs._train.checkpoint import FILE_NAME
from wordvec_rs._train.running import Destination

LINES = topic_lines(200)
TEXTS, LABELS = labeled(200)
EXACT = {"deterministic": True, "workers": 1, "epochs": 3}
TRAINERS = {
    "words": lambda **options: wv.train(LINES, **PLAIN | EXACT | options),
    "glove": lambda **options: wv.train(LINES, method="glove", dim=8, **EXACT | options),
    "dbow": lambda **options: wv.train_documents(LINES, method="dbow", dim=8, **EXACT | options),
    "sif": lambda **options: wv.train_documents(LINES, window=2, dim=8, **EXACT | options),
    "classifier": lambda **options: wv.train_classifier(TEXTS, LABELS, **EXACT | options),
}
each_trainer = pytest.mark.parametrize("train", TRAINERS.values(), ids=TRAINERS)


def numbers_of(model):
    if isinstance(model, wv.Classifier):
        return model.probabilities(TEXTS)
    return getattr(model, "documents", model).vectors


def full_disk(model):
    raise OSError(errno.ENOSPC, "No space left on device")


def never(epoch):
    pytest.fail("an epoch was trained")


@each_trainer
@pytest.mark.parametrize("last", [2, 3])
def test_an_output_that_fails_costs_no_training(train, last, tmp_path):
    def stop(epoch):
        assert type(epoch.snapshot()) is type(train(epochs=1))
        if epoch.number == last:
            epoch.stop()

    state, path = tmp_path / "state", tmp_path / "model"
    with pytest.raises(OSError, match="No space"):
        train(checkpoint=state, output=Destination(full_disk), on_epoch=stop)
    assert (state / FILE_NAME).exists()
    model = train(checkpoint=state, output=path, on_epoch=never)
    saved = (wv.load if isinstance(model, wv.Embeddings) else type(model).load)(path)
    assert np.array_equal(numbers_of(saved), numbers_of(train(on_epoch=stop)))
    assert len(saved.report.loss) == last
    assert not list(state.iterdir())


@each_trainer
def test_an_output_is_checked_before_training(train, tmp_path):
    def refuse(keys):
        raise ValueError(f"cannot hold {len(list(keys))} keys")

    with pytest.raises(FileNotFoundError, match="absent"):
        train(output=tmp_path / "absent" / "model", on_epoch=never)
    with pytest.raises(ValueError, match=r"native format, which \.csv does not stand for"):
        train(output=tmp_path / "model.csv.gz", on_epoch=never)
    with pytest.raises(ValueError, match=r"cannot hold (60|200|4) keys"):
        train(output=Destination(print, refuse), on_epoch=never)


def test_an_output_may_not_replace_or_join_its_input(tmp_path):
    (folder := tmp_path / "texts").mkdir()
    (path := folder / "a.txt").write_text(text := "\n".join(LINES))
    (link := tmp_path / "link").hardlink_to(path)
    for source, output in (str(path), path), ([path], link), (folder, folder / "model"):
        for train in wv.train, wv.train_documents, wv.train_classifier:
            with pytest.raises(ValueError, match="is the input"):
                train(source, output=output)
    assert path.read_text() == text


def test_an_update_without_data_still_writes_its_output(tmp_path):
    old = wv.train(LINES, **PLAIN)
    with pytest.warns(UserWarning, match="unchanged"):
        wv.train([], init=old, output=tmp_path / "model")
    assert np.array_equal(wv.load(tmp_path / "model").vectors, old.vectors)


def noisy(**options):
    """Half of the labels are random, so that accuracy peaks early and training stops."""
    random = np.random.default_rng(0)
    labels = [own if random.random() < 0.5 else LABELS[random.integers(200)] for own in LABELS]
    options = EXACT | {"epochs": 30, "patience": 3, "validation": 0.3} | options
    return wv.train_classifier(TEXTS, labels, **options)


def interrupt_at(number):
    def interrupt(epoch):
        if epoch.number == number:
            raise KeyboardInterrupt

    return interrupt


def test_a_resumed_run_with_validation_ends_as_an_unbroken_one(tmp_path):
    unbroken = noisy()
    best, last = unbroken.report.details["best_epoch"], len(unbroken.report.loss)
    assert best < last < 30
    for number in range(1, last + 1):
        with pytest.raises(KeyboardInterrupt):
            noisy(checkpoint=tmp_path, on_epoch=interrupt_at(number))
        resumed = noisy(checkpoint=tmp_path)
        assert resumed.report.details == unbroken.report.details
        assert np.array_equal(numbers_of(resumed), numbers_of(unbroken))


def test_scores_on_other_held_out_texts_are_not_mixed_in(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        noisy(checkpoint=tmp_path, validation=labeled(50, seed=1), on_epoch=interrupt_at(1))
    with pytest.raises(ValueError, match="the hash of validation"):
        noisy(checkpoint=tmp_path, validation=labeled(50, seed=2))
