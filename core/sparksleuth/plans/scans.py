"""What a scan reads: its table, files, columns and filters. `None` where it does not say."""

import re
from collections.abc import Hashable, Iterator
from typing import Literal, NamedTuple, cast

from sparksleuth.model.plans import Plan, PlanNode
from sparksleuth.plans.expressions import Expression, Form
from sparksleuth.plans.nodes import Expressions, once_per_text, parsed
from sparksleuth.plans.table_names import catalog_name, split_path
from sparksleuth.spark.operators import CACHE_SCAN, SCAN, Kind

_FILE_SCAN = re.compile(
    r"(?>\w*?Scan)\w*+ (parquet|orc|csv|json|text|avro|hive|delta)\b ?([^\s\[]*)", re.I
)
_LOCATION = re.compile(r"Location: \w[^\[,]{0,200}+\[([^,\]]+)")
_JDBC_TABLE = re.compile(r"(?:\(?\s*select\b.*?\bfrom\s+)?([\w.\"`]+)", re.I | re.S)
_PLAIN_JDBC_TABLE = re.compile(r"JDBCRelation\(([\w.\"`]++)\)")
# Each begins with plain text, which is many times quicker to find than one pattern for all.
_DELTA_LOG = tuple(
    map(
        re.compile,
        (
            *("_delta_log", "Delta(?:LogFileIndex| Table (?:State|Checkpoint))"),
            r"#(?:(?<=\bcheckpointMetadata#)|(?<=\bsidecar#)|(?<=\bcommitInfo#))",
        ),
    )
)
_DELTA_VERSION = re.compile(r"\b(?:Delta\[version=|version[=:] ?|@v)(\d+)")
_ICEBERG_SCAN = re.compile(r"^BatchScan.*(?:IcebergScan|\[filters=)")
_HUDI_SCAN = re.compile(r"\bHoodie\w*FileIndex|\bMergeOnRead\w+Relation")
_DELTA_INDEX = re.compile(r"\b(?:PreparedDelta|Tahoe\w+)FileIndex")
_TABLE_AFTER_RELATION = re.compile(r"[)\w] (\w+(?:\.\w+)+) ?\[")
# Spark cuts each field short on its own, and leaves its brackets open.
_FIELD = re.compile(r",? [A-Z]\w{1,40}: ")
_V2_FILES = re.compile(r"\] (?:Gpu)?(Parquet|Orc|CSV|Json|Text|Avro)Scan ")
_V2_TABLE = re.compile(
    r"^\w*BatchScan ([\w`-]+(?:\.[\w`-]+)*)(?:\[|$)"
    r"|IcebergScan\(table=([\w.`/:-]+)"
    r"|\] ([\w.`/:-]+) (?:\(branch=\w*\) )?\[filters="
)
_HIVE_TABLE = re.compile(r"HiveTableRelation \[?(`[\w`.]+`)")
_SCHEMA_TOKEN = re.compile(r"[<>]|(?<=[<,])(?P<name>[^<>,:]++):(?P<type>\w+)")
_VARIABLE_WIDTH = frozenset({"string", "binary", "array", "map", "struct", "variant"})
_ICEBERG, _CONNECTOR = "iceberg", "connector"


class Relation(NamedTuple):
    format: str
    name: str
    part: str = ""
    """The path beneath the table's folder. Two parts of one table are different data."""

    @property
    def hides_its_files(self) -> bool:
        """A connector picks the files, so two scans that look alike may read different ones."""
        return self.format in (_ICEBERG, _CONNECTOR)

    @property
    def id(self) -> str:
        return f"{self.format}:{self.name}"


@once_per_text
def scan_columns_of(scan: PlanNode) -> Expressions:
    field = _FIELD.search(scan.text)
    head = parsed(scan, scan.text[: field.start() if field else None])
    lists = (each for item in head for each in item.walk() if each.form is Form.LIST)
    return next((each.operands for each in lists if each.column_ids), ())


def scan_filters_of(
    scan: PlanNode, kind: Literal["PartitionFilters", "DataFilters", "PushedFilters"]
) -> Expressions | None:
    """The metadata has them uncut."""
    text = scan.metadata.get(kind)
    if text is None:
        text = scan.text.partition(f" {kind}: ")[2]
        following = _FIELD.search(text)
        text = text[: following.start() if following else None]
    if text == "[]":
        return ()
    within = (each for item in parsed(scan, text) for each in item.walk())
    return next((each.operands for each in within if each.form is Form.LIST), None)


def file_column_types_of(scan: PlanNode) -> dict[str, str] | None:
    """By name, of the columns that it takes from the files themselves."""
    text = _read_schema_of(scan)
    if not (text.startswith("struct<") and text.endswith(">")) or "..." in text:
        return None
    depth, types = 0, {}
    for found in _SCHEMA_TOKEN.finditer(text):
        if found["name"] and depth == 1:
            types[found["name"]] = found["type"]
        depth += (found[0] == "<") - (found[0] == ">")
    return types


def nested_field_count_of(scan: PlanNode) -> int:
    """Of the fields that it reads within its columns."""
    fields = sum(bool(found["name"]) for found in _SCHEMA_TOKEN.finditer(_read_schema_of(scan)))
    return fields - len(file_column_types_of(scan) or ())


def _read_schema_of(scan: PlanNode) -> str:
    return scan.metadata.get("ReadSchema") or scan.text.partition(" ReadSchema: ")[2]


def column_types_under(top: PlanNode) -> dict[str, set[str]]:
    """By name, as far as the schemas of the files beneath it tell. Two tables may differ."""
    found: dict[str, set[str]] = {}
    for scan in (node for node in top.walk() if node.operator == SCAN):
        for name, type_name in (file_column_types_of(scan) or {}).items():
            found.setdefault(name, set()).add(type_name)
    return found


def reads_fixed_widths(top: PlanNode) -> bool:
    """Every source beneath it is known to give no strings or nested values."""
    schemas = (file_column_types_of(node) for node in top.walk() if node.kind is Kind.SOURCE)
    return all(each is not None and _VARIABLE_WIDTH.isdisjoint(each.values()) for each in schemas)


def partition_columns_of(scan: PlanNode) -> list[str]:
    """A scan lists them after the files' columns, so a long list does not show them."""
    in_files = file_column_types_of(scan)
    if in_files is None:
        return []
    names = (each.plain for each in scan_columns_of(scan) if each.own_id)
    return [name for name in names if name not in in_files and not name.startswith("_")]


def is_added_by_spark(scan_filter: Expression) -> bool:
    """A test of a column for NULL, or a filter that a join supplies as the query runs."""
    if scan_filter.function == "isnotnull":
        return all(each.form is Form.ATOM for each in scan_filter.operands)
    return scan_filter.function in ("might_contain", "dynamicpruningexpression")


def is_abandoned_pruning(scan_filter: Expression) -> bool:
    """What is left where Spark gave up dynamic partition pruning."""
    return scan_filter.text == "dynamicpruningexpression(true)"


def reads_listed_files(scan: PlanNode) -> bool:
    return "Location: " in scan.text


def file_index_of(scan: PlanNode) -> str:
    """The kind of index and its paths, to compare or search. Empty if the log lacks it."""
    return scan.metadata.get("Location", "")


def file_indexes_in(plan: Plan) -> Iterator[str]:
    """Of its scans that have one, in pre-order. It builds no nodes."""
    return filter(None, (metadata.get("Location") for metadata in plan.metadata.values()))


def likeness_at(plan: Plan, index: int) -> Hashable:
    """Equal for scans with the same text and the same kinds of metric. It builds no node."""
    return plan.outline, index, plan.texts[index]


def is_iceberg_scan(node: PlanNode) -> bool:
    return _ICEBERG_SCAN.search(node.text) is not None


def table_format_of(scan: PlanNode) -> Literal["delta", "hudi", "iceberg"] | None:
    """What keeps track of its files, which must then not be read or rewritten as plain ones."""
    described = f"{scan.text} {file_index_of(scan)}"
    if _HUDI_SCAN.search(described):
        return "hudi"
    if _DELTA_INDEX.search(described):
        return "delta"
    return "iceberg" if is_iceberg_scan(scan) else None


def merges_hudi_logs(scan: PlanNode) -> bool:
    return scan.kind is Kind.SOURCE and "MergeOnReadSnapshotRelation" in scan.text


def hudi_table_of(scan: PlanNode) -> str | None:
    """`None` for a table that is read by its path."""
    found = _TABLE_AFTER_RELATION.search(scan.text)
    return catalog_name(found[1]) if found else None


def reads_existing_rdd(scan: PlanNode) -> bool:
    return scan.name.startswith("Scan ExistingRDD")


def members_taken_from(column: Expression, expressions: Expressions) -> set[str] | None:
    """Such as `.city` and `[key]`. `None` if they use a nested column whole, or are cut short."""
    if any(each.is_partial for each in expressions):
        return None
    use = re.compile(rf"(isnotnull\()?{re.escape(column.text)}(?!\d)(\.\w+|\[[\w .-]+\])?")
    uses = [found for each in expressions for found in use.finditer(each.text)]
    if not all(found[1] or found[2] for found in uses):
        return None
    return {found[2] for found in uses if found[2]}


def reads_delta_log(scan: PlanNode) -> bool:
    """Or the state of a table that Delta works out from its log."""
    described = f"{scan.text} {file_index_of(scan)}"
    return any(sign.search(described) for sign in _DELTA_LOG)


def delta_version_of(scan: PlanNode) -> str | None:
    match = _DELTA_VERSION.search(f"{file_index_of(scan)} {scan.text}")
    return match[1] if match else None


def location_of(node: PlanNode) -> str | None:
    """The first path that a scan reads. The metadata has it uncut."""
    match = _LOCATION.search(f"Location: {node.metadata.get('Location')}") or _LOCATION.search(
        node.text
    )
    return match[1] if match else None


def jdbc_table_of(scan: PlanNode) -> str | None:
    """As the job spells it. `None` for a subquery."""
    found = _PLAIN_JDBC_TABLE.search(scan.text)
    return found[1] if found else None


def path_beside(scan: PlanNode, suffix: str) -> str | None:
    """For a copy of what it reads. `None` where that is a part of a table, or several paths."""
    table, path = relation_of(scan), location_of(scan)
    if not (table and path) or table.part or path.endswith("..."):
        return None
    return f"{path}_{suffix}" if reads_one_path(scan) else None


def reads_one_path(scan: PlanNode) -> bool:
    """False too where the plan does not count them."""
    return "(1 paths)" in file_index_of(scan) + scan.text


def relation_of(node: PlanNode) -> Relation | None:
    """The table that a scan reads, under a name that stays the same when AQE plans again."""
    if node.operator != SCAN:
        return None
    key = node.name, node.text, node.metadata.get("Location")
    if key not in node.parses:
        node.parses[key] = _parse_relation(node)
    return cast("Relation | None", node.parses[key])


def _parse_relation(node: PlanNode) -> Relation | None:
    if "JDBCRelation(" in node.text:
        table = _JDBC_TABLE.match(node.text.partition("JDBCRelation(")[2])
        return Relation("jdbc", re.sub('["`]', "", table[1]).lower()) if table else None
    if reads_delta_log(node):
        return None
    if scan := _FILE_SCAN.match(node.name) or _FILE_SCAN.match(node.text):
        is_delta = "PreparedDeltaFileIndex" in node.text + file_index_of(node)
        file_format = "delta" if is_delta else scan[1].lower()
        # A V2 scan has its path in place of a name. The metadata has that uncut.
        is_named = scan[2] and "/" not in scan[2]
        return _relation(file_format, scan[2] if is_named else location_of(node) or scan[2])
    if files := _V2_FILES.search(node.text):
        return _relation(files[1].lower(), location_of(node))
    if hive := _HIVE_TABLE.search(node.text):
        return _relation("hive", hive[1])
    if table := _V2_TABLE.search(node.text):
        name = next(filter(None, table.groups()))
        return _relation(_ICEBERG if is_iceberg_scan(node) else _CONNECTOR, name)
    return None


def source_of(node: PlanNode) -> Hashable:
    """Equal for two reads of one table, cache or RDD, whichever columns and rows they take."""
    if node.operator == CACHE_SCAN:
        leaves = (below for below in node.walk() if not below.children)
        return tuple(leaf.accumulator_ids for leaf in leaves)
    relation = relation_of(node)
    return (relation, location_of(node)) if relation else node.text


def _relation(file_format: str, name_or_path: str | None) -> Relation | None:
    """A path that Spark cut short could be any table's."""
    if not name_or_path or name_or_path.endswith("..."):
        return None
    if "/" in name_or_path:
        return Relation(file_format, *split_path(name_or_path))
    return Relation(file_format, catalog_name(name_or_path))
