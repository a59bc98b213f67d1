"""`openml:ID` against a stand-in that answers in the form of OpenML's REST API, version 1."""

import gzip
import hashlib
import io
import json
import socket
import urllib.request
from collections import ChainMap
from email.message import Message
from urllib.error import HTTPError, URLError
from urllib.response import addinfourl

import pytest
from sklearn.datasets import fetch_openml

from protocol import InputError, read_dataset
from tests.data.helpers import content

ATTRIBUTES = {"id": "numeric", "class": "{no,yes}", "size": "numeric", "grade": "{1,2}"}
HEAD = "@relation r\n" + "".join(f"@attribute {a} {b}\n" for a, b in ATTRIBUTES.items()) + "@data\n"
FILES = {
    7: ("ARFF", HEAD + "1,yes,0.5,2\n2,no,?,1\n3,no,0,1\n"),
    8: ("Sparse_ARFF", HEAD + "{0 1,1 yes,2 0.5,3 2}\n{0 2,2 ?}\n{0 3}\n"),
    9: ("ARFF", HEAD.replace("{1,2}", "{'a, b','50%'}") + "1,yes,1,'a, b'\n2,no,1,'50%'\n"),
    10: (
        "ARFF",
        HEAD.replace("size numeric", "size integer [1,9]").replace("1,2", "a,b")
        + "1,yes,1,a\n2,no,9,b\n",
    ),
    11: ("ARFF", HEAD.replace("size numeric", "size integer") + "1,yes,0.5,2\n2,no,1.5,1\n"),
    12: (
        "ARFF",
        HEAD.replace("{1,2}", "{'50%',b}").replace("size numeric", "size date yyyy-MM-dd")
        + "1,yes,1970-01-02,'50%'\n2,no,1970-01-04,b\n",
    ),
    13: ("Sparse_ARFF", HEAD + "{0 1,1 yes,2 0.5}\n{}\n{}\n"),
}
CONTENT = {"size": [0.5, None, 0], "grade": ["2", "1", "1"], "class": ["yes", "no", "no"]}


def replies(number):
    kind, text = FILES[number]
    description = {
        "id": str(number),
        "name": "tiny",
        "version": "1",
        "description": "Three rows.",
        "format": kind,
        "status": "active",
        "file_id": str(number),
        "url": f"https://openml.invalid/data/v1/download/{number}/tiny.arff",
        "default_target_attribute": "class",
        "row_id_attribute": "id",
        "md5_checksum": hashlib.md5(text.encode()).hexdigest(),
    }
    if number == 13:
        del description["default_target_attribute"]
    features = [
        {
            "index": str(index),
            "name": name,
            "data_type": "numeric" if declared == "numeric" else "nominal",
            "is_target": json.dumps(name == "class"),
            "is_ignore": "false",
            "is_row_identifier": json.dumps(name == "id"),
            "number_of_missing_values": str(int(name == "size")),
        }
        for index, (name, declared) in enumerate(ATTRIBUTES.items())
    ]
    qualities = [{"name": "NumberOfInstances", "value": "3.0"}]
    return {
        f"json/data/{number}": json.dumps({"data_set_description": description}),
        f"json/data/features/{number}": json.dumps({"data_features": {"feature": features}}),
        f"json/data/qualities/{number}": json.dumps({"data_qualities": {"quality": qualities}}),
        f"download/{number}": text,
    }


class StandIn(urllib.request.OpenerDirector):
    """Answers every request of `urllib` itself."""

    online = True

    def open(self, request, data=None, timeout=None):
        self.timeouts.append(timeout)
        if not self.online:
            raise URLError("Name or service not known")
        url, headers = request.full_url, Message()
        for path, reply in ChainMap(*map(replies, FILES)).items():
            if url.removesuffix("/tiny.arff").endswith(path):
                headers["Content-Encoding"] = "gzip"
                return addinfourl(io.BytesIO(gzip.compress(reply.encode())), headers, url, 200)
        unknown = b'{"error": {"code": "111", "message": "Unknown dataset"}}'
        raise HTTPError(url, 412, "Precondition Failed", headers, io.BytesIO(unknown))


@pytest.fixture(autouse=True)
def openml(tmp_path, monkeypatch):
    def no_network(*_args, **_options):
        pytest.fail("A request got past the stand-in.")

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    stand_in = StandIn()
    stand_in.timeouts = []
    urllib.request.install_opener(stand_in)
    yield stand_in
    urllib.request.install_opener(None)


@pytest.mark.parametrize("number", [7, 8])
def test_a_dataset_has_its_declared_target_and_types_and_no_id(number):
    dataset = read_dataset(f"openml:{number}")
    assert content(dataset) == CONTENT
    assert (dataset.name, dataset.notes) == (f"openml-{number}", [])


def test_values_in_single_quotes_stay_whole():
    assert read_dataset("openml:9").X["grade"].tolist() == ["a, b", "50%"]


def test_a_header_with_a_range_is_read():
    assert read_dataset("openml:10").X["size"].tolist() == [1, 9]


def test_fractions_under_integer_are_kept():
    assert read_dataset("openml:11").X["size"].tolist() == [0.5, 1.5]


def test_a_percent_sign_survives_beside_a_date():
    assert content(read_dataset("openml:12")) == {
        "size": [1, 3],
        "grade": ["50%", "b"],
        "class": ["yes", "no"],
    }


def test_last_rows_of_zeros_and_a_target_that_is_only_flagged():
    dataset = read_dataset("openml:13")
    assert (dataset.y.tolist(), dataset.notes) == (["yes", "no", "no"], [])


def test_a_copy_that_scikit_learn_cached_is_read_offline(openml):
    fetch_openml(data_id=7, parser="liac-arff")
    openml.online = False
    assert content(read_dataset("openml:7")) == CONTENT


def test_no_request_waits_for_ever(openml):
    read_dataset("openml:7")
    assert openml.timeouts == [60] * 3


def test_a_damaged_copy_is_fetched_again(tmp_path):
    read_dataset("openml:7")
    for path in tmp_path.rglob("*.gz"):
        path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes())[:-12]))
    assert content(read_dataset("openml:7")) == CONTENT


def test_another_target_can_be_named():
    assert read_dataset("openml:7", target="grade").y.tolist() == [2, 1, 1]


def test_a_dataset_that_was_read_once_is_read_offline(openml):
    read_dataset("openml:7")
    openml.online = False
    assert content(read_dataset("openml:7")) == CONTENT


def test_being_offline_is_a_clear_error(openml):
    openml.online = False
    with pytest.raises(InputError, match="Cannot reach OpenML for openml:7.*offline"):
        read_dataset("openml:7")


@pytest.mark.parametrize(
    ("source", "message"), [("openml:99", "Check the number"), ("openml:iris", "needs the number")]
)
def test_an_unknown_dataset_is_a_clear_error(source, message):
    with pytest.raises(InputError, match=message):
        read_dataset(source)
