import json
import sqlite3
from contextlib import closing

import pytest

from protocol import InputError, SealedError
from protocol.sealing import Folder, Vault
from protocol.sealing import _vault as vault_module
from protocol.sealing._events import Export


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path / "study")
    with folder.writing():
        Vault(folder).create()
        for number in range(3):
            folder.ledger.append(Export(dataset=None, what=str(number)))
    return folder


def execute(folder, statement):
    with closing(sqlite3.connect(folder.ledger.path)) as database, database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("DELETE FROM entries WHERE position = 4", "cut off"),
        ("DELETE FROM entries", "cut off"),
        ("DELETE FROM entries WHERE position = 2", "breaks at entry 2"),
        ("UPDATE entries SET body = replace(body, '\"1\"', '\"7\"')", "at entry 3"),
        ("DROP TABLE entries", "cannot be read"),
    ],
)
def test_an_edit_of_the_ledger_is_found(folder, statement, cause):
    execute(folder, statement)
    with pytest.raises(SealedError, match=cause):
        Folder(folder.path)


@pytest.mark.parametrize("name", ["ledger.sqlite", "ledger-head.json"])
def test_a_missing_half_of_the_ledger_is_named(folder, name):
    (folder.path / name).unlink()
    with pytest.raises(SealedError, match=f"{name} is missing"):
        Folder(folder.path)


def test_a_crash_between_an_entry_and_its_count_loses_nothing(folder):
    head = (folder.path / "ledger-head.json").read_bytes()
    folder.ledger.append(Export(dataset=None, what=str(3)))
    (folder.path / "ledger-head.json").write_bytes(head)
    again = Folder(folder.path)
    again.ledger.append(Export(dataset=None, what=str(4)))
    assert [entry.what for entry in Folder(folder.path).ledger.find(Export)] == list("01234")


def test_a_newer_format_is_refused_with_the_way_on(folder):
    execute(folder, "PRAGMA user_version = 2")
    with pytest.raises(InputError, match=r"format_version 2.*Upgrade"):
        Folder(folder.path)
    head = folder.path / "ledger-head.json"
    head.write_text(json.dumps(json.loads(head.read_text()) | {"format_version": 9}))
    with pytest.raises(InputError, match=r"ledger-head.json has format_version 9"):
        Folder(folder.path)


def test_a_second_writer_is_refused(folder):
    with folder.writing(), pytest.raises(InputError, match="Another process"):  # noqa: SIM117
        with Folder(folder.path).writing():
            pass


def test_a_ledger_cannot_name_a_file_outside_its_folder(folder):
    with pytest.raises(SealedError, match="outside the study"):
        folder.checked("../secret")


def test_the_vault_holds_no_plain_text_and_notices_a_swapped_file(folder, monkeypatch):
    monkeypatch.setattr(vault_module, "_CHUNK", 16)
    vault, secret = Vault(folder), b"a very secret test row" * 5
    vault.write("a.vault", secret)
    assert b"secret" not in (folder.path / "a.vault").read_bytes()
    assert Vault(folder).read("a.vault") == secret
    (folder.path / "a.vault").rename(folder.path / "b.vault")
    with pytest.raises(SealedError, match="does not decrypt"):
        vault.read("b.vault")
