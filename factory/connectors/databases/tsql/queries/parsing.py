"""Queries and expressions as sqlglot's trees. Every function stays a plain call."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from sqlglot import Dialect, ParseError, TokenType, exp
from sqlglot.parsers.tsql import TSQLParser
from sqlglot.tokenizer_core import Token

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.words import Word, Words, joined

_TOKENIZER = Dialect.get_or_raise("tsql").tokenizer_class
# sqlglot's other keywords belong to other dialects, and are names in T-SQL.
_KEYWORDS = {
    word: _TOKENIZER.KEYWORDS[word]
    for word in (
        *"ALL AND ANY APPLY AS ASC BETWEEN CASE COLLATE CROSS CUBE DESC DISTINCT ELSE END".split(),  # noqa: SIM905
        *"ESCAPE EXCEPT EXISTS FETCH FIRST FOR FROM FULL HAVING IN INNER INTERSECT INTO IS".split(),  # noqa: SIM905
        *"JOIN JSON LEFT LIKE NEXT NOT NULL OFFSET ON OPTION OR OUTER OVER PERCENT PIVOT".split(),  # noqa: SIM905
        *"RANGE RIGHT ROLLUP ROW ROWS SELECT SOME THEN TOP UNION UNPIVOT VALUES WHEN WHERE".split(),  # noqa: SIM905
        *("WITH", "XML", "GROUP BY", "GROUPING SETS", "ORDER BY", "PARTITION BY"),
        *("<=", ">=", "<>", "!="),
    )
}
_MARKS = {"!<": TokenType.GTE, "!>": TokenType.LTE, **_TOKENIZER.SINGLE_TOKENS, **_KEYWORDS}
_KINDS = {
    "binary": TokenType.HEX_STRING,
    "money": TokenType.NUMBER,
    "number": TokenType.NUMBER,
    "quoted": TokenType.IDENTIFIER,
    "string": TokenType.STRING,
}
_AFTER_TYPE = (",", ")", "AS", "COLLATE", "USING")
_OPERATORS: dict[str, type[exp.Expr]] = {
    "+=": exp.Add, "-=": exp.Sub, "*=": exp.Mul, "/=": exp.Div, "%=": exp.Mod,
    "&=": exp.BitwiseAnd, "|=": exp.BitwiseOr, "^=": exp.BitwiseXor,
}  # fmt: skip


def _token(word: Word, text: str) -> Token:
    kind = _KINDS.get(word.kind) or _MARKS.get(text.upper() if word.key else "", TokenType.VAR)
    if word.kind == "string" and word.text[0] != "'":
        kind = TokenType.NATIONAL_STRING
    elif word.kind == "mark" and kind is TokenType.VAR:
        kind = TokenType.UNKNOWN
    return Token(kind, text[2:] if word.kind == "binary" else text, word.line)


def _tokens(words: Words) -> list[Token]:
    tokens: list[Token] = []
    for before, word in zip((None, *words), words, strict=False):
        if before and (pair := f"{before.key} {word.key}") in _KEYWORDS:
            tokens[-1] = _token(before, pair)
        else:
            tokens.append(_token(word, word.value))
    return tokens


def _call(name: str, read: Callable[["_Parser"], list[Any]]) -> Any:
    return lambda parser: exp.Anonymous(this=name, expressions=read(parser))


class _Parser(TSQLParser):
    FUNCTIONS = {}
    FUNCTION_PARSERS = {
        **{name: _call(name, lambda self: self.cast()) for name in ("CAST", "TRY_CAST")},
        **{
            name: _call(name, lambda self: self.convert())
            for name in ("CONVERT", "TRY_CONVERT", "IDENTITY")
        },
        **{name: _call(name, lambda self: self.parse_as()) for name in ("PARSE", "TRY_PARSE")},
        "JSON_ARRAY": _call("JSON_ARRAY", lambda self: self.json_members("ABSENT")),
        "JSON_OBJECT": _call("JSON_OBJECT", lambda self: self.json_members("NULL")),
        "OPENJSON": lambda self: self.open_json(),
        "TRIM": lambda self: self.trim(),
    }
    NO_PAREN_FUNCTION_PARSERS = {
        key: TSQLParser.NO_PAREN_FUNCTION_PARSERS[key] for key in ("ANY", "CASE", "NEXT")
    }
    # In T-SQL, these rank with + and -. So does the sign: 6 / -2 * 3 is 6 / -(2 * 3).
    BITWISE = {}
    TERM = {**TSQLParser.TERM, **TSQLParser.BITWISE}  # type: ignore[dict-item]
    UNARY_PARSERS = {
        **TSQLParser.UNARY_PARSERS,
        TokenType.DASH: lambda self: exp.Neg(this=self._parse_factor()),
        TokenType.PLUS: lambda self: self._parse_factor(),
    }

    def _parse_types(self, *_: Any, **__: Any) -> None:
        """Types stand only where `written_type` reads them."""

    def _parse_projections(self) -> tuple[list[exp.Expr], None]:
        return self._parse_csv(self.projection), None

    def projection(self) -> exp.Expr | None:
        """`name = value` names a column, and `@name += value` assigns."""
        name, operator = self._curr, self._next
        is_compound = operator.token_type is TokenType.UNKNOWN and operator.text in _OPERATORS
        if not (is_compound or operator.token_type is TokenType.EQ):
            return self._parse_expression()
        self._advance(2)
        if not (value := self._parse_assignment()):
            self.raise_error("")
        alias = exp.Identifier(this=name.text, quoted=name.token_type is not TokenType.VAR)
        if is_compound:
            value = _OPERATORS[operator.text](this=exp.Column(this=alias.copy()), expression=value)
        return exp.Alias(this=value, alias=alias)

    def written_type(self) -> exp.Var:
        parts, depth = [], 0
        while self._curr and (depth or self._curr.text.upper() not in _AFTER_TYPE):
            if self._curr.token_type in (TokenType.STRING, TokenType.NATIONAL_STRING):
                break
            depth += (self._curr.text == "(") - (self._curr.text == ")")
            is_quoted = self._curr.token_type is TokenType.IDENTIFIER
            parts.append(
                f"[{self._curr.text.replace(']', ']]')}]" if is_quoted else self._curr.text
            )
            self._advance()
        return exp.Var(this=" ".join(parts))

    def cast(self) -> list[Any]:
        value = self._parse_assignment()
        if not (value and self._match(TokenType.ALIAS)):
            self.raise_error("")
        return [self.written_type(), value]

    def parse_as(self) -> list[Any]:
        return self.cast() + ([self._parse_assignment()] if self._match_text_seq("USING") else [])

    def convert(self) -> list[Any]:
        kind = self.written_type()
        self._match(TokenType.COMMA)
        return [kind, *self._parse_csv(self._parse_assignment)]

    def trim(self) -> exp.Expr:
        side = self._match_texts(("LEADING", "TRAILING", "BOTH")) and self._prev.text.upper()
        given = [self._parse_bitwise()]
        if self._match(TokenType.FROM):
            given.insert(0, self._parse_bitwise())
        name = {"LEADING": "LTRIM", "TRAILING": "RTRIM"}.get(str(side), "TRIM")
        return exp.Anonymous(this=name, expressions=given)

    def json_members(self, nulls: str) -> list[Any]:
        found = []
        while (member := self._parse_bitwise()) is not None:
            found.append(member)
            if not self._match_set((TokenType.COMMA, TokenType.COLON)):
                break
        for word in ("ABSENT", "NULL"):
            nulls = word if self._match_text_seq(word, "ON", "NULL") else nulls
        return [exp.Var(this=nulls), *found]

    def open_json(self) -> exp.Expr:
        call = exp.Anonymous(this="OPENJSON", expressions=self._parse_csv(self._parse_assignment))
        if self._next.token_type is TokenType.WITH:
            self._advance(2)
            self._match_l_paren()
            call.meta["columns"] = self._parse_csv(self.json_column)
        return call

    def json_column(self) -> Any:
        name, kind, path = self._parse_id_var(), self.written_type(), self._parse_string()
        is_json = bool(self._match_pair(TokenType.ALIAS, TokenType.JSON))
        return name and (name.name, kind.name, path and path.name, is_json)

    def _parse_column_ops(self, this: exp.Expr | None) -> exp.Expr | None:
        """Before a method, sqlglot would take a subquery's columns for parts of a name."""
        if isinstance(this, exp.Subquery) and self._match(TokenType.DOT):
            return exp.Dot(this=this, expression=self._parse_function())
        return super()._parse_column_ops(this)

    def _parse_pivot_aggregation(self) -> exp.Expr | None:
        return self._parse_function()

    def _parse_id_var(self, *arguments: Any, **options: Any) -> exp.Expr | None:
        """Here, # is part of a name."""
        return super(TSQLParser, self)._parse_id_var(*arguments, **options)

    def _parse_table_parts(self, *arguments: Any, **options: Any) -> Any:
        return super(TSQLParser, self)._parse_table_parts(*arguments, **options)

    def _warn_unsupported(self) -> None:
        self.raise_error("")


@lru_cache(maxsize=512)
def query(words: Words) -> exp.Expr:
    """The tree is shared, so nothing may change it."""
    parser = _Parser(dialect="tsql")
    try:
        [tree] = parser.parse(_tokens(words), "")
    except (ParseError, ValueError):
        token = parser._curr or parser._prev
        raise Untranslatable(f"the syntax near '{token.text[:60]}'", line=token.line) from None
    if not isinstance(tree, exp.Query):
        raise Untranslatable("this kind of statement")
    return tree


def expression(words: Words) -> exp.Expr:
    tree = query(joined("SELECT 1 WHERE", words))
    if {key for key, part in tree.args.items() if part} != {"expressions", "where"}:
        raise Untranslatable("this expression")
    return tree.args["where"].this  # type: ignore[no-any-return]


def only(node: exp.Expr, *known: str) -> None:
    """Refuses a part that would otherwise be passed over."""
    for key, part in node.args.items():
        if part and key not in known:
            shown = part[0] if isinstance(part, list) else part
            raise unknown(shown if isinstance(shown, exp.Expr) else node)


def unknown(node: exp.Expr) -> Untranslatable:
    return Untranslatable(f"'{node.sql('tsql')[:80].strip() or node.key}'")
