"""The reader of a wheelhouse's records, and the pages that are made from them."""

from support.box import ROOT

SCRIPT = """
import copy, json, random
from html.parser import HTMLParser
from cudaop._wheelhouse.pages import pages_for
from cudaop._wheelhouse.record import record_from

stored = json.load(open(FIXTURE))
assert record_from(stored).to_json() == stored

class Tags(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag != "script" and "onclick" not in dict(attributes)

dice = random.Random(1)
odd = [None, 1, -1, True, "", [], {}, [1], {"a": 1}, "../x", "a/b", '"><script>', '" onclick="', "\\udc80"]
read = 0
for _ in range(3000):
    changed = copy.deepcopy(stored)
    part = dice.choice([changed, changed["facts"], changed["facts"]["torch"]])
    key = dice.choice(sorted(part))
    part.pop(key) if dice.random() < 0.1 else part.update({key: dice.choice(odd)})
    try:
        record = record_from(changed)
    except cudaop.InputError:
        continue
    read += 1
    for path, text in pages_for([record]).items():
        assert ".." not in path and not path.startswith("/")
        Tags().feed(text)
assert 500 < read < 2500, read
"""


def test_a_record_is_read_whole_or_refused(box):
    fixture = ROOT / "tests/fixtures/wheelhouse-1/record.json"
    box.python(SCRIPT.replace("FIXTURE", repr(str(fixture))))
