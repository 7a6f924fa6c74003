"""Darwin Core archives, read as their meta.xml describes them (dwc.tdwg.org/text)."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, TextIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from diffatd.base.errors import FileError
from diffatd.formats.tables.delimited import MAX_LINE, Names, Table, matches, split

Record = dict[str, str]
Opener = Callable[[Any], TextIO]


def archive_table(
    name: str, folder: Any, names: Names, text_of: Opener, member: str | None = None
) -> Table | None:
    """The occurrences in a folder or a zip file, if it has a meta.xml that lists any `member`.

    Each takes what it lacks from its event or taxon, and from the events above that.
    """
    if not (folder / "meta.xml").is_file():
        return None
    try:
        root = ElementTree.fromstring(text_of(folder / "meta.xml").read(MAX_LINE))
    except ElementTree.ParseError as error:
        if member:  # It may well belong to something else.
            return None
        raise FileError(f"{name} has a damaged meta.xml ({error}); download it again.") from error
    core = root.find("{*}core")
    own = next((part for part in root if _term(part, "rowType") == "Occurrence"), None)
    if core is None or own is None or (member and member not in _files(core) + _files(own)):
        return None
    fields = [field for part in (own, core) for field in part.findall("{*}field")]
    terms = list(dict.fromkeys(_term(field, "term") for field in fields))
    header = [terms[positions[0]] for positions in matches(terms, names).values()]
    if not {"lon", "lat"} <= matches(header, names).keys():
        return None
    wanted = {*header, "parentEventID", "eventID"}

    def rows() -> Iterator[tuple[int, list[str]]]:
        above = [] if own is core else [r for _, r in _read(name, folder, core, wanted, text_of)]
        by_id = {record["id"]: record for record in above}
        by_event = {record.get("eventID") or record["id"]: record for record in above}
        for number, record in _read(name, folder, own, wanted, text_of):
            parent = by_id.get(record["id"])
            for _ in range(20):  # A loop of parents must end.
                if parent:
                    record = parent | {key: text for key, text in record.items() if text}
                    parent = by_event.get(parent.get("parentEventID") or "\n")
            yield number, [record.get(term, "") for term in header]

    return Table(name, header, rows())


def _read(
    name: str, folder: Any, part: Element, wanted: set[str], text_of: Opener
) -> Iterator[tuple[int, Record]]:
    delimiter = part.get("fieldsTerminatedBy", ",").replace("\\t", "\t")
    quote = part.get("fieldsEnclosedBy", '"')
    fields = {_term(field, "term"): field for field in part.findall("{*}field")}
    fields = {term: field for term, field in fields.items() if term in wanted}
    for key in (*part.findall("{*}id"), *part.findall("{*}coreid")):
        fields["id"] = key
    try:
        skipped = int(part.get("ignoreHeaderLines") or 0)
        columns = [(t, int(f.get("index", -1)), f.get("default", "")) for t, f in fields.items()]
        if len(delimiter) != 1 or len(quote) > 1 or skipped < 0:
            raise ValueError(f"fields that end in {delimiter!r} and are quoted by {quote!r}")
    except ValueError as error:
        raise FileError(f"{name} has a damaged meta.xml ({error}); download it again.") from error
    for file in _files(part):
        if ".." in file or file.startswith("/") or not (folder / file).is_file():
            raise FileError(f"{name} lacks {file}, which its meta.xml lists; download it again.")
        text = text_of(folder / file)
        rows = split(name, iter(partial(text.readline, MAX_LINE), ""), delimiter, quote)
        for number, row in islice(enumerate(rows, 1), skipped, None):
            if any(row):
                values = {t: (0 <= n < len(row) and row[n]) or usual for t, n, usual in columns}
                yield number, {"id": ""} | values


def _files(part: Element) -> list[str]:
    return [(location.text or "").strip() for location in part.findall("{*}files/{*}location")]


def _term(element: Element, attribute: str) -> str:
    return element.get(attribute, "").rpartition("/")[2]
