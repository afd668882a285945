"""Every single edit of a manifest, and the raw errors that they give."""

import copy
import json
from functools import reduce
from operator import getitem

from minekeras import UserError

GONE = object()


def places(value, path=()):
    """The path of every field. Of a list, and of the hashes of a split, one item stands for all."""
    yield path
    if isinstance(value, dict | list):
        keys = list(value) if isinstance(value, dict) else range(len(value))
        for key in keys if isinstance(value, dict) and "split" not in path[:-1] else keys[:1]:
            yield from places(value[key], (*path, key))


def wrong_values(value):
    yield from (GONE, None, "x", [], {}, True, -1, 0, 0.5)
    if isinstance(value, int | float):
        yield from (1, value + 1, 10**12, float("nan"))
    if isinstance(value, list):
        yield from (value[1:], value + value[:1])
    if isinstance(value, dict):
        yield value | {"x": 1}


def edited(fields, path, value):
    fields = copy.deepcopy(fields)
    parent = reduce(getitem, path[:-1], fields)
    if value is GONE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return fields


def raw_errors(manifest, use, under=()):
    """Call `use` with the field's path after each edit of the file, in or `under` a field. The file is put back."""
    fields, raw = json.loads(text := manifest.read_text()), []
    for path in filter(None, places(reduce(getitem, under, fields), under)):
        for value in wrong_values(reduce(getitem, path, fields)):
            manifest.write_text(json.dumps(edited(fields, path, value)))
            try:
                use(path)
            except UserError:
                pass
            except Exception as error:
                raw.append(f"{path} = {value!r:.40}: {error!r:.100}")
    manifest.write_text(text)
    return "\n".join(raw)
