"""The same calls on the same vectors, under gensim's `KeyedVectors` and ours."""

import pickle

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose, assert_array_equal
from wordvec_rs import compat

gensim = pytest.importorskip("gensim")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Adding single")

KEYS = [f"w{row}" for row in range(40)] + ["W1", "café"]
VECTORS = np.random.default_rng(0).normal(size=(len(KEYS), 6)).astype(np.float32)


def keyed(library):
    vectors = library.models.KeyedVectors(6)
    vectors.add_vectors(KEYS, VECTORS)
    return vectors


def assert_alike(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        assert_alike([ours[key] for key in theirs], list(theirs.values()))
    elif isinstance(theirs, list | tuple):
        assert isinstance(ours, list if isinstance(theirs, list) else tuple)
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif isinstance(theirs, np.ndarray | float | np.floating):
        assert np.shape(ours) == np.shape(theirs)
        assert_allclose(ours, theirs, 1e-4, 1e-6)
    else:
        assert ours == theirs


QUERIES = [
    lambda kv: (len(kv), "w1" in kv, "x" in kv, kv.index_to_key, kv.key_to_index, str(kv)),
    lambda kv: (kv["w3"], kv[3], kv[["w1", "café"]], kv.get_index("x", -1), kv.has_index_for("x")),
    lambda kv: (kv.get_vector("w3", norm=True), kv["w3"].flags.writeable, kv.get_normed_vectors()),
    lambda kv: kv.get_mean_vector(["w1", "x", VECTORS[2]], [1, 5, -2], post_normalize=True),
    lambda kv: kv.get_mean_vector(["w1", "x", "w2"], pre_normalize=False),
    lambda kv: kv.most_similar("w1"),
    lambda kv: kv.most_similar(["w1", ("w2", 0.5), VECTORS[7]], ["w3"], topn=100),
    lambda kv: kv.most_similar(negative=["w3"], restrict_vocab=9),
    lambda kv: kv.most_similar(VECTORS[:2], clip_start=5, clip_end=20, topn=3),
    lambda kv: (kv.most_similar("w1", topn=None), kv.most_similar("w1", topn=0)),
    lambda kv: (kv.similar_by_word("w2", 3), kv.similar_by_vector(VECTORS[2], 3, 20)),
    lambda kv: (kv.most_similar_cosmul(["w1", "w2"], ["w3"]), kv.most_similar_cosmul("w1")),
    lambda kv: (kv.similarity("w1", "w2"), kv.distance("w1", "w2")),
    lambda kv: kv.n_similarity(["w1", "w2", "x"], ["w3"]),
    lambda kv: (kv.distances("w1"), kv.distances(VECTORS[0], ["w4", "w2"])),
    lambda kv: kv.cosine_similarities(VECTORS[0], VECTORS[3:9]),
    lambda kv: (kv.rank("w1", "w9"), kv.closer_than("w1", "w9")),
    lambda kv: kv.most_similar_to_given("w1", ["w2", "w3", "w4"]),
    lambda kv: (kv.doesnt_match([*KEYS[:5], "x"]), kv.rank_by_centrality(KEYS[:5], False)),
    lambda kv: kv.relative_cosine_similarity("w1", "w2", 4),
    lambda kv: kv.vectors_for_all(["w2", "x", "w1", "w2"]).vectors,
    lambda kv: (kv.add_vectors(["w1", "new"], VECTORS[:2]), kv.vectors, kv.index_to_key),
    lambda kv: (kv.add_vectors(["w1", "new"], VECTORS[5:7], replace=True), kv.vectors),
    lambda kv: (kv.add_vector("new", VECTORS[0]), kv.__setitem__("w2", VECTORS[9]), kv.vectors),
    lambda kv: (kv.set_vecattr("w2", "tag", "noun"), kv.get_vecattr("w2", "tag")),
    lambda kv: (kv.init_sims(replace=True), kv.vectors),
    lambda kv: (kv.set_vecattr("w5", "count", 3), kv.sort_by_descending_frequency(), kv.vectors),
]


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_gives_gensims_result(query):
    assert_alike(query(keyed(compat)), query(keyed(gensim)))


@pytest.mark.parametrize(
    ("query", "error"),
    [
        (lambda kv: kv["x"], KeyError),
        (lambda kv: kv[999], KeyError),
        (lambda kv: kv.most_similar("x"), KeyError),
        (lambda kv: kv.similarity("w1", "x"), KeyError),
        (lambda kv: kv.get_vecattr("w1", "count"), KeyError),
        (lambda kv: kv.most_similar(), ValueError),
        (lambda kv: kv.most_similar_cosmul(negative=["w1"]), ValueError),
        (lambda kv: kv.doesnt_match(["x"]), ValueError),
        (lambda kv: kv.add_vectors(["a"], np.ones((1, 5))), ValueError),
        (lambda kv: kv.n_similarity([], ["w1"]), ZeroDivisionError),
        (lambda kv: kv.vocab, AttributeError),
    ],
)
@pytest.mark.parametrize("library", [gensim, compat])
def test_a_bad_query_raises_gensims_error(library, query, error):
    with pytest.raises(error):
        query(keyed(library))


def test_a_query_sees_vectors_that_were_written_after_the_last():
    kv = keyed(compat)
    kv.most_similar("w1")
    kv.vectors[7] = 100 * kv.vectors[1]
    assert kv.most_similar("w1", topn=1) == [("w7", pytest.approx(1))]


def test_integer_keys_are_never_rows():
    kv = compat.KeyedVectors(6)
    kv.add_vectors([7, 2**40, 1], VECTORS[:3])
    assert 0 not in kv
    assert_array_equal(kv[1], VECTORS[2])
    with pytest.raises(KeyError):
        kv[0]


def test_word_movers_distance_is_the_cheapest_plan():
    kv = compat.KeyedVectors(1)
    kv.add_vectors(list("abcd"), [[0], [10], [1], [13]])
    assert kv.wmdistance("aab?", "cd", norm=False) == pytest.approx(1 / 2 + 13 / 6 + 3 / 3)
    assert kv.wmdistance("a", "?") == float("inf")


@pytest.mark.parametrize(
    "options", [{}, {"case_insensitive": False}, {"restrict_vocab": 30, "dummy4unknown": True}]
)
def test_evaluations_give_gensims_results(options, tmp_path):
    rng, reference = np.random.default_rng(1), keyed(gensim)
    analogies, pairs = [], ["# a\tcomment\t1", "broken line", "w1\tx\t3"]
    for number in range(90):
        a, b, c, d = rng.choice(KEYS, 4, replace=False).tolist()
        answer = reference.most_similar([b, c], [a])[0][0] if number % 2 else d
        analogies += [f": part {number}", "too short", "w1 w2 w3 x"] if number % 30 == 0 else []
        analogies.append(f"{a} {b} {c} {answer}")
        pairs.append(f"{a}\t{b}\t{round(reference.similarity(a, b) * 2 + rng.normal())}")
    for name, lines in ("analogies", analogies), ("pairs", pairs):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
        results = [
            getattr(keyed(library), f"evaluate_word_{name}")(str(tmp_path / name), **options)
            for library in (compat, gensim)
        ]
        assert_alike(*results)
    assert_allclose(results[0][1].pvalue, results[1][1].pvalue, rtol=1e-6)


def test_ratings_with_decimal_commas_are_not_passed_over(tmp_path):
    (tmp_path / "pairs").write_text("w1\tw2\t1\nw1\tw3\t2\nw2\tw3\t7,5\n")
    with pytest.raises(ValueError, match="line 3: the rating has a decimal comma"):
        keyed(compat).evaluate_word_pairs(tmp_path / "pairs")


def test_analogies_are_scored_by_the_function_named(tmp_path):
    kv, rng = keyed(compat), np.random.default_rng(2)
    questions = [rng.choice([k for k in KEYS if k.islower()], 3, replace=False) for _ in range(40)]
    lines = [f"{a} {b} {c} {kv.most_similar_cosmul([b, c], [a])[0][0]}" for a, b, c in questions]
    (path := tmp_path / "analogies").write_text("\n".join([": all", *lines]), "utf-8")
    scores = [
        kv.evaluate_word_analogies(path, case_insensitive=False, similarity_function=name)[0]
        for name in ("most_similar", "most_similar_cosmul")
    ]
    assert scores[0] < scores[1] == 1
    with pytest.raises(ValueError, match="similarity_function must be"):
        kv.evaluate_word_analogies(path, similarity_function="other")


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
def test_either_reads_what_the_other_writes(binary, name, tmp_path):
    path, counts, results = str(tmp_path / name), str(tmp_path / "counts"), []
    for writer, reader in (gensim, gensim), (gensim, compat), (compat, gensim):
        kv = keyed(writer)
        kv.set_vecattr("w5", "count", 9)
        kv.save_word2vec_format(path, counts, binary, total_vec=2 * len(kv))
        kv.save_word2vec_format(path, counts, binary, write_header=False, prefix="*", append=True)
        load = reader.models.KeyedVectors.load_word2vec_format
        loaded = [
            load(path, counts, binary),
            load(path, binary=binary, limit=9, datatype=np.float16),
        ]
        results.append([(k.index_to_key, k.vectors, k.vectors.dtype, k.expandos) for k in loaded])
    assert_alike(results[1], results[0])
    assert_alike(results[2], results[0])


@pytest.mark.parametrize(
    ("content", "binary", "error"),
    [
        (b"3 2\na 1 2\n", False, EOFError),
        (b"2 2\na 12345678b 123", True, EOFError),
        (b"1 2\n\xff 1 2\n", False, UnicodeDecodeError),
        (b"a 1 2\n", False, ValueError),
    ],
)
@pytest.mark.parametrize("library", [gensim, compat])
def test_a_bad_file_raises_gensims_error(library, content, binary, error, tmp_path):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(error):
        library.models.KeyedVectors.load_word2vec_format(str(tmp_path / "bad"), binary=binary)


@pytest.mark.parametrize("mmap", [None, "r"])
def test_save_and_load_keep_attributes_and_open_natively(mmap, tmp_path):
    kv = keyed(compat)
    kv.set_vecattr("w2", "tag", "noun")
    kv.save(tmp_path / "kv")
    loaded = compat.KeyedVectors.load(tmp_path / "kv", mmap=mmap)
    assert loaded.get_vecattr("w2", "tag") == "noun"
    assert loaded.vectors.flags.writeable == (mmap is None)
    assert loaded.most_similar("w1") == pickle.loads(pickle.dumps(kv)).most_similar("w1")
    assert_array_equal(wv.load(tmp_path / "kv")[KEYS], VECTORS)


def test_gensims_pickle_is_refused_with_lines_that_convert_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keyed(gensim).save("old")
    with pytest.raises(ValueError, match="pickle") as caught:
        compat.KeyedVectors.load("old")
    scope = {"gensim": gensim, "wordvec_rs": wv, "path": "old"}
    for line in str(caught.value).splitlines()[1:]:
        exec(line.strip(), scope)
    assert_array_equal(compat.KeyedVectors.load("model.safetensors")[KEYS], VECTORS)


def test_cosines_round_as_programs_expect():
    kv = keyed(compat)
    assert {kv.distance(key, key) for key in KEYS} == {0}
    assert all(kv.n_similarity([key], ["w1"]) == kv.similarity(key, "w1") for key in KEYS)
