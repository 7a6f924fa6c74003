"""A list of sites as a part of a store. Their features are kept as layers, apart from this."""

import json
from dataclasses import astuple
from typing import Any

import numpy as np

from diffatd.base.packing import Arrays
from diffatd.space.described import Encoded, Pictures
from diffatd.space.own_columns import OwnColumns
from diffatd.space.sites import Sites
from diffatd.store.layers import Part


def sites_part(sites: Sites) -> Part:
    # As bytes among the arrays, since the settings of a part may not exceed 100 MB.
    arrays: Arrays = {"ids": np.frombuffer(json.dumps(sites.ids).encode(), np.uint8)}
    pictures = sites.pictures and vars(sites.pictures)
    described: dict[str, Any] = {
        "molecules": list(sites.molecules.items()),
        "pictures": pictures,
        "details": sites.details,
    }
    if any(described.values()):
        described["unreadable"] = sites.encoded.unreadable
        arrays["described"] = np.frombuffer(json.dumps(described).encode(), np.uint8)
    if sites.columns.names:
        arrays["columns"] = np.frombuffer(json.dumps(astuple(sites.columns)).encode(), np.uint8)
    if sites.positions is not None:
        arrays["positions"] = sites.positions
    return {"size": sites.size, "axes": sites.axes}, arrays


def sites_in(part: Part) -> Sites:
    (about, arrays), sites = part, Sites.__new__(Sites)  # They were checked when first given.
    sites.size, sites.axes, sites.given_features = about["size"], tuple(about["axes"]), None
    sites.ids, sites.positions = json.loads(arrays["ids"].tobytes()), arrays.get("positions")
    described = json.loads(arrays["described"].tobytes()) if "described" in arrays else {}
    sites.molecules, sites.details = dict(described.get("molecules", ())), described.get("details")
    sites.encoded = Encoded(unreadable=tuple(described.get("unreadable", ())))
    if pictures := described.get("pictures"):
        sites.pictures = Pictures(**pictures | {"scale": tuple(pictures["scale"])})
    own = json.loads(arrays["columns"].tobytes()) if "columns" in arrays else ((), ())
    sites.columns = OwnColumns().joined(0, own)
    return sites
