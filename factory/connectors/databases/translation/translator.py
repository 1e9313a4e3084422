"""One statement, from the SQL of a definition to the SQL of the database that stands in."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from factory.connectors.databases import types
from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.results import typed
from factory.connectors.databases.session import Result, ScriptOutput, Table
from factory.connectors.databases.translation import system
from factory.connectors.databases.translation.inference import (
    Inference,
    common_table,
    function_name,
)
from factory.connectors.databases.translation.parsing import parse
from factory.connectors.databases.translation.rewriting import Rewriter
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.state import SYSTEM, Slot
from factory.connectors.rows.base import Column

UNTRANSLATABLE: dict[type[exp.Expr], str] = {
    exp.Command: "the syntax",
    exp.OpenJSON: "OPENJSON",
    exp.Pivot: "PIVOT or UNPIVOT",
}


class Translator:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.session, self.frame = engine, engine.session, engine.state.frame
        self.rewriter = Rewriter(engine.session)
        self.schema = self.frame.schema  # of the procedure or the view that the statement is in
        self._found: dict[Name, Table | None] = {}

    def parse(self, text: str) -> exp.Expr:
        return parse(text, self.session.written_in).copy()

    def name(self, node: exp.Expr) -> Name:
        if isinstance(node.this, exp.Parameter):
            return self.frame.table(variable_name(node.this))  # type: ignore[no-any-return]
        if node.this.args.get("temporary") or node.this.args.get("global_"):
            return Name("", f"#{node.name}", temporary=True)
        self.session.require_own(
            name := Name(node.text("db"), node.name, database=node.text("catalog"))
        )
        return self.engine.in_scope(name, self.schema)

    def find(self, node: exp.Table) -> Table | None:
        if not isinstance(node.this, exp.Identifier | exp.Parameter):
            return None
        name = self.name(node)
        if name not in self._found:
            view = self._system_view(name)
            self._found[name] = view or self.session.find(name)
        return self._found[name]

    def _system_view(self, name: Name) -> Table | None:
        query = self.session.written_in == "tsql" and system.view(name, self.session.dialect)
        if not query:
            return None
        names: list[str] = []
        self.session.run(
            f"SELECT * FROM ({query}) v LIMIT 0", ScriptOutput(lambda r: names.extend(r.names))
        )
        return Table(f"({query})", [Column(each, types.UNDECLARED) for each in names])

    def value(self, text: str) -> Any:
        [[found]] = self.rows(self.parse(f"SELECT ({text})"))
        return found

    def rows(self, query: exp.Expr) -> list[Any]:
        rows: list[Any] = []
        self.run(
            query, ScriptOutput(lambda result: rows.extend(r for b in result.batches for r in b))
        )
        return rows

    def run(self, tree: exp.Expr, outcome: ScriptOutput) -> None:
        sql, columns = self.translate(tree)

        def on_result(result: Result) -> None:
            outcome.on_result(typed(self.session, result, columns))

        own = replace(outcome, on_result=on_result)
        self.session.run(sql, own)
        outcome.records_affected = own.records_affected

    def sql(self, tree: exp.Expr) -> str:
        return self.translate(tree)[0]

    def translate(self, tree: exp.Expr) -> tuple[str, list[Column]]:
        """The SQL, and for a query the columns that it gives, as far as they can be told."""
        root = exp.Paren(this=tree.copy())
        _from_the_leaves(root, self._prepare)
        _name_results(root.this)
        inference = Inference(self.find, self.session.written_in)
        for node in reversed(list(root.walk())):
            inference.type_of(node)
            if isinstance(node, exp.Column) and (column := inference.column(node)):
                node.meta["name"] = column.name
            elif isinstance(node, exp.Table):
                node.meta["common"] = common_table(node) is not None
        columns = inference.output(root.this)
        _from_the_leaves(root, self._finish)
        return self.rewriter.sql(root.this), columns

    def _prepare(self, node: exp.Expr) -> exp.Expr | None:
        _refuse_untranslatable(node)
        match node:
            case exp.Parameter() if not isinstance(node.parent, exp.Parameter | exp.Table):
                return self._variable(variable_name(node))
            case exp.National():
                return exp.Literal.string(node.name)
            case exp.Table():
                node.set("hints", None)
                common = common_table(node)
                if common and common.parent and common is node.find_ancestor(exp.CTE):
                    common.parent.set("recursive", True)
            case exp.Select():
                node.set("options", None)
            case exp.EQ() if isinstance(node.parent, exp.Select) and node.this.is_string:
                is_selected = node.arg_key == "expressions" and self.rewriter.from_tsql
                return exp.alias_(node.expression, node.this.name) if is_selected else None
            case exp.Subquery() | exp.Values() if node.alias_column_names:
                return self._with_named_columns(node)
            case exp.Func():
                return self._about_the_database(node)
        return None

    def _variable(self, name: str) -> exp.Expr:
        kind, read = SYSTEM.get(name.lower(), (None, None))
        if name.lower() == "@@identity":
            raise Untranslatable(name)
        slot = Slot(kind, read(self.engine.state)) if kind and read else self.frame.variable(name)
        variable = slot.variable()
        return self.rewriter.constant(variable.value, variable.column.type)

    def _about_the_database(self, node: exp.Func) -> exp.Expr | None:
        function, first = function_name(node), next(node.iter_expressions(), None)
        if f"{function.lower()}()" in SYSTEM and function != "SCOPE_IDENTITY":
            return self._variable(f"{function}()")
        if function in ("DB_NAME", "CURRENT_USER") and self.session.dialect == "sqlite":
            return exp.Literal.string("headrace")
        if function in ("SCHEMA_ID", "SCHEMA_NAME", "CURRENT_SCHEMA") and self.rewriter.from_tsql:
            return first or exp.Literal.string("dbo")
        if function != "OBJECT_ID" or first is None:
            return None
        written = first.name if first.is_string else self.rows(exp.select(first.copy()))[0][0]
        name = Name.parse(written or "")
        exists = name.name and (self.session.find(name) or self.engine.definitions.routine(name))
        return self.rewriter.constant(name.key if exists else None, "VARCHAR")

    def _with_named_columns(self, node: exp.Expr) -> exp.Expr | None:
        """`(...) AS s (a, b)`, which only PostgreSQL reads."""
        names, alias = node.args["alias"].columns, node.args["alias"].this
        if isinstance(node, exp.Values):
            rows = [exp.Select(expressions=row.expressions) for row in node.expressions]
            first, query = (
                rows[0],
                rows[0] if len(rows) == 1 else exp.union(*rows, distinct=False, copy=False),
            )
        else:
            query = node.this
            first = next(query.find_all(exp.Select, bfs=False))
        selected = zip(first.expressions, names, strict=False)
        first.set(
            "expressions", [exp.Alias(this=each.unalias(), alias=name) for each, name in selected]
        )
        return exp.Subquery(
            this=query, alias=exp.TableAlias(this=alias), joins=node.args.get("joins")
        )

    def _finish(self, node: exp.Expr) -> exp.Expr | str | None:
        match node:
            case exp.Identifier():
                return self._identifier(node)
            case exp.Column():
                node.set("db", None)
                node.set("catalog", None)
            case exp.Table():
                self._table(node)
            case _:
                return self.rewriter.rewrite(node)
        return None

    def _identifier(self, node: exp.Identifier) -> exp.Expr | None:
        """Spelled as it was defined, since PostgreSQL minds letter case and SQL Server does not."""
        parent, name = node.parent, node.name
        if isinstance(parent, exp.Table | exp.Anonymous) or parent is None:
            return None
        if node.arg_key == "table" or (
            isinstance(parent, exp.TableAlias) and node.arg_key == "this"
        ):
            name = name.lower()
        elif "name" in parent.meta:
            name = parent.meta["name"]
        elif isinstance(parent, exp.Column) and not node.quoted:
            return None
        return self._quoted(name)

    def _quoted(self, name: str) -> exp.Expr:
        if self.session.dialect == "sqlite":  # whose quotes here are not the ones sqlglot uses
            return exp.Var(this=self.session.quote(name))
        return exp.Identifier(this=name, quoted=True)

    def _table(self, node: exp.Table) -> None:
        if node.meta.get("common"):
            node.set("this", self._quoted(node.name.lower()))
        elif isinstance(node.this, exp.Identifier | exp.Parameter):
            table, bare = self.find(node), self._quoted(node.name.lower())
            sql = table.sql if table else self.session.place(self.name(node))
            # Columns may be qualified by the name as it was written.
            deleting = isinstance(node.parent, exp.Delete) and self.session.dialect == "mysql"
            if (
                not node.alias
                and not deleting
                and not isinstance(node.parent, exp.Schema | exp.Insert)
            ):
                node.set("alias", exp.TableAlias(this=bare))
            for key, value in {"this": exp.Var(this=sql), "db": None, "catalog": None}.items():
                node.set(key, value)


def variable_name(node: exp.Expr) -> str:
    return f"@{variable_name(node.this)}" if isinstance(node, exp.Parameter) else node.name


def _from_the_leaves(root: exp.Expr, change: Callable[[exp.Expr], exp.Expr | str | None]) -> None:
    for node in reversed(list(root.walk())[1:]):
        parent, key, index = node.parent, node.arg_key, node.index
        replacement = change(node)
        if replacement is not None and parent and key:
            new = exp.Var(this=replacement) if isinstance(replacement, str) else replacement
            if "type" in node.meta:
                new.meta["type"] = node.meta["type"]
            parent.set(key, new, index)


def _refuse_untranslatable(node: exp.Expr) -> None:
    if node.args.get("for_"):
        raise Untranslatable("FOR JSON or FOR XML")
    if what := UNTRANSLATABLE.get(type(node)):
        raise Untranslatable(what)
    if isinstance(node, exp.LimitOptions) and (
        node.args.get("percent") or node.args.get("with_ties")
    ):
        raise Untranslatable("TOP with PERCENT or WITH TIES")


def _name_results(tree: exp.Expr) -> None:
    """A computed column has no name in SQL Server, and its translated text would be a poor one."""
    while isinstance(tree, exp.SetOperation | exp.Subquery):
        tree = tree.this
    for number, node in enumerate(tree.expressions if isinstance(tree, exp.Select) else [], 1):
        if not isinstance(node, exp.Alias | exp.Column | exp.Star):
            node.replace(exp.alias_(node.copy(), f"Column{number}"))
