"""MERGE, as the inserts, updates and deletes that it stands for."""

from typing import TypeVar
from uuid import uuid4

from sqlglot import exp

from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.session import ScriptOutput
from factory.connectors.databases.translation import schema
from factory.connectors.databases.translation.changes import bare, delete, insert, update
from factory.connectors.databases.translation.translator import Translator

Statement = TypeVar("Statement", bound=exp.Expr)


def merge(translator: Translator, tree: exp.Merge, outcome: ScriptOutput) -> None:
    """New rows are set aside first and inserted last, so that each clause sees the old table."""
    if tree.args.get("returning"):
        raise Untranslatable("MERGE with OUTPUT")
    steps = _Merge(translator, tree)
    with translator.session.transaction():
        steps.refuse_double_matches()
        new_rows = [
            steps.set_aside(*clause) for clause in steps.clauses(matched=False, source=False)
        ]
        for matched in (False, True):
            for action, condition in steps.clauses(matched=matched, source=not matched):
                steps.change(action, condition, outcome, matched=matched)
        for columns, aside in new_rows:
            into = (
                exp.Schema(this=bare(tree.this), expressions=columns)
                if columns
                else bare(tree.this)
            )
            insert(
                translator, exp.Insert(this=into, expression=exp.select("*").from_(aside)), outcome
            )
            schema.drop_table(translator.session, translator.name(aside))


class _Merge:
    def __init__(self, translator: Translator, tree: exp.Merge) -> None:
        self.translator = translator
        self.tree = tree
        self.target, self.source, self.on = tree.this, tree.args["using"], tree.args["on"]

    def clauses(self, *, matched: bool, source: bool) -> list[tuple[exp.Expr, exp.Expr]]:
        """Each action, deletes first, and the condition under which it is the one to apply."""
        found, earlier = [], list[exp.Expr]()
        for when in self.tree.args["whens"].expressions:
            if (bool(when.args["matched"]), bool(when.args.get("source"))) == (matched, source):
                own = when.args.get("condition") or exp.condition("1 = 1")
                found.append((when.args["then"], exp.and_(own, *earlier)))
                earlier.append(exp.case().when(own, "1").else_("0").eq(0))
        return sorted(found, key=lambda clause: isinstance(clause[0], exp.Update))

    def refuse_double_matches(self) -> None:
        row_id = self.translator.session.row_id
        if row_id and any(
            isinstance(a, exp.Update) for a, _ in self.clauses(matched=True, source=False)
        ):
            query = (
                exp.select("1")
                .from_(self._joined())
                .group_by(exp.column(row_id, self.target.alias_or_name))
            )
            if self.translator.rows(self._with(query.having("COUNT(*) > 1").limit(1))):
                raise SqlError("MERGE would update a row twice: several source rows match it.")

    def set_aside(self, action: exp.Expr, condition: exp.Expr) -> tuple[list[exp.Expr], exp.Table]:
        aside = exp.Table(this=exp.Identifier(this=uuid4().hex, temporary=True))
        cells = [
            exp.alias_(cell, f"value{n}") for n, cell in enumerate(action.expression.expressions)
        ]
        query = (
            exp.select(*cells)
            .from_(self.source.copy())
            .where(condition, self._unmatched(self.target))
        )
        schema.select_into(
            self.translator, self._with(query), self.translator.name(aside), ScriptOutput()
        )
        return [column.copy() for column in action.this.expressions] if action.this else [], aside

    def change(
        self, action: exp.Expr, condition: exp.Expr, outcome: ScriptOutput, *, matched: bool
    ) -> None:
        joined = self._joined() if matched else self.target.copy()
        where = exp.Where(
            this=condition if matched else exp.and_(condition, self._unmatched(self.source))
        )
        named = exp.table_(self.target.alias_or_name)
        if isinstance(action, exp.Update):
            changes = [change.copy() for change in action.expressions]
            updating = exp.Update(
                this=named, expressions=changes, from_=exp.From(this=joined), where=where
            )
            update(self.translator, self._with(updating), outcome)
        else:
            delete(
                self.translator,
                self._with(exp.Delete(tables=[named], this=joined, where=where)),
                outcome,
            )

    def _joined(self) -> exp.Expr:
        joined: exp.Expr = self.target.copy()
        joined.set("joins", [exp.Join(this=self.source.copy(), on=self.on.copy())])
        return joined

    def _unmatched(self, other: exp.Expr) -> exp.Expr:
        return exp.not_(exp.Exists(this=exp.select("1").from_(other.copy()).where(self.on.copy())))

    def _with(self, statement: Statement) -> Statement:
        if common := self.tree.args.get("with_"):
            statement.set("with_", common.copy())
        return statement
