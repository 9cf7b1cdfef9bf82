"""Zip and tar archives are read as the folders that they hold."""

import gzip
import io
import random
import tarfile
import zipfile

import pytest
import wordvec_rs as wv
from wordvec_rs.corpus import _archives

LETTERS = {
    "letters/b.txt": b"kind regards",
    "letters/Thumbs.db": b"\xd0\xcf\0",
    "letters/a/z.gz": gzip.compress(b"dear\nfriend"),
    "__MACOSX/letters/._a.txt": b"\0\5",
    "letters/a.txt": b"",
}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def tgz(files):
    return gzip.compress(tarred(files))


PACKERS = pytest.mark.parametrize("pack", [zipped, tarred, tgz])


@PACKERS
def test_an_archive_is_its_folder(tmp_path, pack):
    for name, content in LETTERS.items():
        (tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "folder" / name).write_bytes(content)
    (tmp_path / "archive").write_bytes(pack(LETTERS))
    nested = pack({"inner": zipped(LETTERS)})
    for source in (tmp_path / "folder", tmp_path / "archive", io.BytesIO(nested)):
        corpus = wv.Corpus(source)
        assert list(corpus) == [["dear"], ["friend"], ["kind", "regards"]]
        assert corpus.document_ends.tolist() == [2, 2, 4]
    assert wv.Corpus(io.BytesIO(pack({"only": b"a\nb\nc"}))).documents == 3
    records = {"2.csv": b"n,text\n1,b", "1.jsonl": b'{"text": "a"}', "_SUCCESS": b""}
    assert list(wv.Corpus(io.BytesIO(pack(records)), field="text")) == [["a"], ["b"]]


def test_a_tar_is_sorted_in_any_memory():
    names = [f"{number:02}" for number in range(30)]
    archive = tarred({name: name.encode() for name in random.Random(0).sample(names, 30)})
    for memory in (0, 9, 999):
        expansion = _archives.Expansion.of("tar", len(archive))
        members = _archives.sorted_tar_members(lambda: io.BytesIO(archive), "", expansion, memory)
        assert [opened.read(9).decode() for _, opened in members] == names


@PACKERS
def test_an_archive_that_is_cut_short_is_refused(tmp_path, pack):
    whole = pack({name: name.encode() * 600 for name in "abc"})
    for length in (300, 1024, 1536, 1700, 3072) if pack is tarred else (40, len(whole) - 5):
        (tmp_path / "cut").write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"cut.*cut short or corrupt"):
            wv.Corpus(tmp_path / "cut")


@pytest.mark.parametrize("pack", [zipped, tgz])
def test_an_archive_may_not_expand_without_limit(monkeypatch, pack):
    monkeypatch.setattr(_archives, "ALWAYS_ALLOWED", 100_000)
    spaces = b"a" + b" " * 2_000_000
    for content in (spaces, gzip.compress(spaces), zipped({"inner": spaces})):
        with pytest.raises(ValueError, match="expands past the limit"):
            wv.Corpus(io.BytesIO(pack({"outer": content})))


def tar_of(*members):
    """Each member is a name with its bytes, or with the kind and the target of a link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, *rest in members:
            member, content = tarfile.TarInfo(name), b""
            if len(rest) == 2:
                member.type, member.linkname = rest
            else:
                member.size = len(content := rest[0])
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_a_tar_gives_what_unpacking_it_would():
    twice = tar_of(("b", b"old"), ("a", b"first"), ("./b", b"new"))
    assert list(wv.Corpus(io.BytesIO(twice))) == [["first"], ["new"]]
    linked = tar_of(
        (".store/x", b"kept"),
        ("d/soft", tarfile.SYMTYPE, "../.store/x"),
        ("m", b"middle"),
        ("z", tarfile.LNKTYPE, ".store/x"),
    )
    for memory in (0, 999):
        expansion = _archives.Expansion.of("tar", len(linked))
        members = _archives.sorted_tar_members(lambda: io.BytesIO(linked), "", expansion, memory)
        assert [opened.read(9) for _, opened in members] == [b"kept", b"middle", b"kept"]
    for archive, fault in [
        (zipped({"inner": twice}), "stored twice"),
        (zipped({"inner": linked}), "d/soft is a link"),
        (tar_of(("a", b"text"), ("b", tarfile.SYMTYPE, "../a")), "b is a link to no file"),
    ]:
        with pytest.raises(ValueError, match=fault):
            wv.Corpus(io.BytesIO(archive))


def test_other_zip_files_are_refused():
    with pytest.raises(ValueError, match="office document"):
        wv.Corpus(io.BytesIO(zipped({"[Content_Types].xml": b"<Types/>"})))
    archive = b"a"
    for _ in range(5):
        archive = zipped({"inner": archive})
    with pytest.raises(ValueError, match="nested"):
        wv.Corpus(io.BytesIO(archive))
