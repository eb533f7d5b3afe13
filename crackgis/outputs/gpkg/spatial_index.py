"""A layer's R-tree, and the triggers that keep it true while QGIS edits the layer."""

import math
import sqlite3

import numpy as np

from crackgis.outputs.gpkg.database import Database, has_table, insert, quoted
from crackgis.trace.polylines import Floats, Ints

_CELL = np.dtype([("id", ">i8"), ("box", ">f4", 4)])  # box: min x, max x, min y, max y
_ROOT = 1


def suspend(database: Database, table: str, column: str) -> None:
    """Drop the triggers, which call functions that only GIS programs give to SQLite."""
    query = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE"
    for (name,) in database.execute(query, (table,)).fetchall():
        if name.lower().startswith(f"rtree_{table}_{column}_".lower()):
            database.execute(f"DROP TRIGGER {quoted(name)}")


def rebuild(
    database: Database, table: str, column: str, key: str, fids: Ints, bounds: Floats
) -> None:
    """Index exactly these features, and put the triggers back."""
    index = f"rtree_{table}_{column}"
    if has_table(database, index):
        database.execute(f"DROP TABLE {quoted(index)}")
    database.execute(
        f"CREATE VIRTUAL TABLE {quoted(index)} USING rtree(id, minx, maxx, miny, maxy)"
    )
    database.execute(
        "INSERT OR IGNORE INTO gpkg_extensions VALUES (?, ?, 'gpkg_rtree_index', "
        "'http://www.geopackage.org/spec120/#extension_rtree', 'write-only')",
        (table, column),
    )
    located = np.isfinite(bounds).all(axis=1)
    fids, boxes = fids[located], bounds[located][:, [0, 2, 1, 3]]
    try:
        _pack(database, index, fids, boxes)
    except sqlite3.OperationalError as error:
        if "may not be modified" not in str(error):
            raise
        # SQLite in its defensive mode, as Apple builds it, guards an R-tree's inner tables.
        rows = zip(fids.tolist(), *boxes.T.tolist(), strict=True)
        database.executemany(f"INSERT INTO {quoted(index)} VALUES (?, ?, ?, ?, ?)", rows)
    _add_triggers(database, index, quoted(table), quoted(column), quoted(key))


def _pack(database: Database, index: str, fids: Ints, boxes: Floats) -> None:
    """Write the tree's nodes directly, leaves first: several times quicker than row by row."""
    if not len(fids):
        return
    nodes, leaves, parents = (quoted(f"{index}_{part}") for part in ("node", "rowid", "parent"))
    (size,) = database.execute(f"SELECT length(data) FROM {nodes}").fetchone()
    capacity = (size - 4) // _CELL.itemsize
    ids, boxes = fids, _rounded_outwards(boxes)
    depth, first_free = 0, _ROOT + 1
    while True:
        order = _tile_order(boxes, capacity)
        ids, boxes = ids[order], boxes[order]
        starts = np.arange(0, len(ids), capacity)
        is_root = len(starts) == 1
        numbers = np.arange(len(starts)) + (_ROOT if is_root else first_free)
        data = _nodes(ids, boxes, capacity, size, depth if is_root else 0)
        database.executemany(
            f"INSERT OR REPLACE INTO {nodes} VALUES (?, ?)",
            zip(numbers.tolist(), data, strict=True),
        )
        by_id = np.argsort(ids)
        holders = [ids[by_id].tolist(), numbers[by_id // capacity].tolist()]
        insert(database, parents if depth else leaves, ["?", "?"], holders)
        if is_root:
            return
        lows, highs = np.minimum.reduceat(boxes, starts), np.maximum.reduceat(boxes, starts)
        ids, boxes = numbers, np.where([True, False, True, False], lows, highs)
        depth, first_free = depth + 1, first_free + len(starts)


def _rounded_outwards(boxes: Floats) -> Floats:
    """The tree holds single precision, which in UTM is good to half a metre."""
    outwards = np.array([-np.inf, np.inf, -np.inf, np.inf], np.float32)
    return np.asarray(np.nextafter(boxes.astype(np.float32), outwards), np.float64)


def _tile_order(boxes: Floats, capacity: int) -> Ints:
    """Sort-tile-recursive packing: strips by x, each sorted by y."""
    per_strip = capacity * math.ceil(math.sqrt(len(boxes) / capacity))
    by_x = np.argsort(boxes[:, 0], kind="stable")
    return by_x[np.lexsort((boxes[by_x, 2], np.arange(len(boxes)) // per_strip))]


def _nodes(ids: Ints, boxes: Floats, capacity: int, size: int, depth: int) -> list[bytes]:
    cells = np.zeros(len(ids), _CELL)
    cells["id"], cells["box"] = ids, boxes
    groups = (cells[start : start + capacity] for start in range(0, len(ids), capacity))
    return [
        (depth.to_bytes(2) + len(group).to_bytes(2) + group.tobytes()).ljust(size, b"\0")
        for group in groups
    ]


def _add_triggers(database: Database, index: str, table: str, shape: str, key: str) -> None:
    """The six triggers of the standard's R-tree extension."""
    tree = quoted(index)
    located = f"(NEW.{shape} NOT NULL AND NOT ST_IsEmpty(NEW.{shape}))"
    same, moved = f"OLD.{key} = NEW.{key}", f"OLD.{key} != NEW.{key}"
    box = ", ".join(f"ST_{edge}(NEW.{shape})" for edge in ("MinX", "MaxX", "MinY", "MaxY"))
    add = f"INSERT OR REPLACE INTO {tree} VALUES (NEW.{key}, {box});"
    remove = f"DELETE FROM {tree} WHERE id = OLD.{key};"
    remove_both = f"DELETE FROM {tree} WHERE id IN (OLD.{key}, NEW.{key});"
    for name, event, condition, action in (
        ("insert", "INSERT", located, add),
        ("update1", f"UPDATE OF {shape}", f"{same} AND {located}", add),
        ("update2", f"UPDATE OF {shape}", f"{same} AND NOT {located}", remove),
        ("update3", "UPDATE", f"{moved} AND {located}", remove + add),
        ("update4", "UPDATE", f"{moved} AND NOT {located}", remove_both),
        ("delete", "DELETE", f"OLD.{shape} NOT NULL", remove),
    ):
        database.execute(
            f"CREATE TRIGGER {quoted(f'{index}_{name}')} AFTER {event} ON {table} "
            f"WHEN {condition} BEGIN {action} END"
        )
