"""SQL functions that each database spells in its own way."""

from typing import Any

from sqlalchemy import ColumnElement, Float, Text, literal_column
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

RARE = 0.01  # as a share of rows


class JsonText(FunctionElement[str]):
    """The text of a column that holds a user's JSON as bytes."""

    type = Text()
    inherit_cache = True


@compiles(JsonText)
def _by_casting(element: JsonText, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST({compiler.process(element.clauses, **options)} AS TEXT)"


@compiles(JsonText, "postgresql")
def _by_converting(element: JsonText, compiler: SQLCompiler, **options: Any) -> str:
    return f"convert_from({compiler.process(element.clauses, **options)}, 'UTF8')"


@compiles(JsonText, "mysql")
def _as_characters(element: JsonText, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST({compiler.process(element.clauses, **options)} AS CHAR)"


class Folded(FunctionElement[str]):
    """Text for LIKE to match with lower-case ASCII, whatever its own case. It costs far less than ILIKE."""

    type = Text()
    inherit_cache = True


@compiles(Folded)
def _in_lower_case(element: Folded, compiler: SQLCompiler, **options: Any) -> str:
    return f"lower({compiler.process(element.clauses, **options)})"


@compiles(Folded, "postgresql")
def _without_a_locale(element: Folded, compiler: SQLCompiler, **options: Any) -> str:
    return f'lower({compiler.process(element.clauses, **options)} COLLATE "C")'


@compiles(Folded, "sqlite")
def _as_it_is(element: Folded, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


class SecondsBetween(FunctionElement[float]):
    type = Float()
    inherit_cache = True


@compiles(SecondsBetween)
def _in_standard_sql(element: SecondsBetween, compiler: SQLCompiler, **options: Any) -> str:
    start, end = (compiler.process(clause, **options) for clause in element.clauses)
    return f"CAST(EXTRACT(EPOCH FROM {end} - {start}) AS DOUBLE PRECISION)"


@compiles(SecondsBetween, "sqlite")
def _in_sqlite(element: SecondsBetween, compiler: SQLCompiler, **options: Any) -> str:
    start, end = (compiler.process(clause, **options) for clause in element.clauses)
    return f"round((julianday({end}) - julianday({start})) * 86400, 3)"


@compiles(SecondsBetween, "mysql")
def _in_mysql(element: SecondsBetween, compiler: SQLCompiler, **options: Any) -> str:
    return f"(TIMESTAMPDIFF(MICROSECOND, {compiler.process(element.clauses, **options)}) / 1e6)"


class Likelihood(FunctionElement[bool]):
    """A condition, with the share of rows that meet it. Only SQLite needs telling: it keeps no statistics."""

    inherit_cache = True

    def __init__(self, condition: ColumnElement[bool], share: float) -> None:
        super().__init__(condition, literal_column(repr(share)))


@compiles(Likelihood)
def _unhinted(element: Likelihood, compiler: SQLCompiler, **options: Any) -> str:
    condition, _ = element.clauses
    return f"({compiler.process(condition, **options)})"


@compiles(Likelihood, "sqlite")
def _hinted(element: Likelihood, compiler: SQLCompiler, **options: Any) -> str:
    return f"likelihood({compiler.process(element.clauses, **options)})"


class Leading(FunctionElement[bool]):
    """A condition whose rows are to be found first, and joined one by one. It is passed off as rare."""

    inherit_cache = True


@compiles(Leading)
def _as_rare(element: Leading, compiler: SQLCompiler, **options: Any) -> str:
    (condition,) = element.clauses
    return compiler.process(Likelihood(condition, RARE), **options)


@compiles(Leading, "postgresql")
def _beyond_statistics(element: Leading, compiler: SQLCompiler, **options: Any) -> str:
    """Its guess for an equality that it knows nothing about is one row in 200."""
    condition = compiler.process(element.clauses, **options)
    return f"(({condition}) AND CAST(({condition}) AS INTEGER) = 1)"


class Unindexed(FunctionElement[str]):
    """A column of text that SQLite is to compare row by row. The others judge that by their statistics."""

    type = Text()
    inherit_cache = True


@compiles(Unindexed)
def _bare(element: Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


@compiles(Unindexed, "sqlite")
def _as_an_expression(element: Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    return f"+{compiler.process(element.clauses, **options)}"


class JsonSet(FunctionElement[str]):
    """A group's values as the text of a JSON array, in which they may repeat. MySQL would cut a GROUP_CONCAT short."""

    type = Text()
    inherit_cache = True


@compiles(JsonSet)
def _by_grouping(element: JsonSet, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_group_array(DISTINCT {compiler.process(element.clauses, **options)})"


@compiles(JsonSet, "postgresql")
def _by_aggregating(element: JsonSet, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST(json_agg(DISTINCT {compiler.process(element.clauses, **options)}) AS TEXT)"


@compiles(JsonSet, "mysql")
def _with_repeats(element: JsonSet, compiler: SQLCompiler, **options: Any) -> str:
    return f"JSON_ARRAYAGG({compiler.process(element.clauses, **options)})"
