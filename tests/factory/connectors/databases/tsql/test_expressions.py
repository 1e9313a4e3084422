"""Each expression has the value that Microsoft's reference gives it, or its error's number."""

import pytest

VALUES = {
    # Exact numbers
    "IIF(0.10 + 0.20 = 0.30, 1, 0)": 1,
    "1.0 / 3": "0.333333",
    "2.0 / 3": "0.666666",
    "1 / 3.0000000": "0.333333333",
    "CAST(1 AS decimal(38,10)) / 3": "0.3333333333",
    "1.5 * 2.25": "3.375",
    "12345678901234567890.12 + 0.01": "12345678901234567890.13",
    "-7 % 3": -1,
    "-7.5 % 2": "-1.5",
    "100 / -100 * 10": 0,
    "2 + 3 & 4": 4,
    "6 | 1 * 2 - 1": 5,
    "2147483648 / 2": "1073741824.000000",
    "$12.345 * 2": "24.6900",
    "CAST(1 AS money) / 3": "0.3333",
    "ROUND(2.5, 0)": "3.0",
    "ROUND(1234, -2)": 1200,
    "ROUND(2.5e0, 0)": 3.0,
    "CEILING(-1.5)": "-1",
    "FLOOR(1.5e0)": 1.0,
    "POWER(2, 0.5)": 1,
    "POWER(2.0, 0.5)": "1.4",
    "ABS(-1234567890123456789012345678901234.5)": "1234567890123456789012345678901234.5",
    "LOG(8, 2)": 3.0,
    # Conversions
    "IIF('007' = 7, 1, 0)": 1,
    "'1' + 1": 2,
    "CAST('' AS int)": 0,
    "CAST(123 AS varchar(2))": "*",
    "CAST(1234567e0 AS varchar(20))": "1.23457e+006",
    "CONVERT(varchar(20), $1234.5, 1)": "1,234.50",
    "CAST(CAST(0.1 AS real) AS float)": 0.10000000149011612,
    "CAST(0.1 AS real)": 0.1,
    "CAST(258 AS binary(2))": b"\x01\x02",
    "CAST(0x0102 AS int)": 258,
    "CAST(N'é' AS varbinary(4))": b"\xe9\x00",
    "CONVERT(varbinary(4), '0x0A0B', 1)": b"\x0a\x0b",
    "CAST(CAST('6f9619ff-8b86-d011-b42d-00c04fc964ff' AS uniqueidentifier) AS char(36))": (
        "6F9619FF-8B86-D011-B42D-00C04FC964FF"
    ),
    "TRY_CAST('1.5' AS int)": None,
    "TRY_CONVERT(date, '2027-02-30')": None,
    "ISNUMERIC('$1,000') + ISNUMERIC('1e5') + ISNUMERIC('x') + ISNUMERIC('')": 2,
    "ISDATE('2027-02-29') + ISDATE('20270228')": 1,
    "LEN(CAST(REPLICATE('x', 40) AS varchar))": 30,
    "ISNULL(CAST(NULL AS char(3)), 'a') + '|'": "a  |",
    # Text
    "IIF('a' = 'A ', 1, 0)": 1,
    "IIF(N'É' = N'é', 1, 0) + IIF(N'é' = N'e', 2, 0)": 1,
    "IIF(N'é' = N'E' COLLATE Latin1_General_CI_AI, 1, 0)": 1,
    "IIF('a' < 'B' AND '_' < '0' AND '9' < 'a' AND 'a' < 'a b', 1, 0)": 1,
    "IIF('a' > 'B' COLLATE Latin1_General_BIN, 1, 0)": 1,
    "IIF('ab ' LIKE 'ab', 1, 0) + IIF(N'ab ' LIKE N'ab', 2, 0)": 1,
    "IIF('Bern' LIKE '[a-c]_r%', 1, 0) + IIF('Bern' NOT LIKE '[^a-c]%', 2, 0)": 3,
    "IIF('a*' LIKE 'a' + '*', 1, 0) + IIF('ab' LIKE 'a' + '*', 2, 0)": 1,
    "IIF(REPLICATE('a', 5000) LIKE '%a%a%a%a%a%a%a%a%b', 1, 0)": 0,
    "IIF('aba' LIKE 'ab%ba', 1, 0)": 0,
    "PATINDEX('%[0-9]%', 'ab1c') * 10 + PATINDEX('b%', 'abc')": 30,
    "LEN(N'😀')": 2,
    "REVERSE(REVERSE(N'a😀'))": "a😀",
    "DATALENGTH(N'ab') + DATALENGTH('ab ')": 7,
    "LEN(REPLICATE('ab', 5000))": 8000,
    "LEN(REPLICATE(CAST('ab' AS varchar(max)), 5000))": 10000,
    "LEN(REPLICATE('a', 5000) + REPLICATE('b', 5000))": 8000,
    "SUBSTRING('abc', 0, 2)": "a",
    "RIGHT('abc', 5)": "abc",
    "STUFF('abc', 2, 1, NULL)": "ac",
    "TRIM('x' FROM 'XaxbX')": "axb",
    "TRIM(LEADING '0' FROM '0010')": "10",
    "TRANSLATE('aBc', 'ab', 'xy')": "xyc",
    "CONCAT(1.50, '|', NULL, CAST('20270601' AS date))": "1.50|2027-06-01",
    "CONCAT_WS(',', 'a', NULL, 'b')": "a,b",
    "STR(123.456, 6, 1)": " 123.5",
    "PARSENAME('a.b.[c d]', 1) + PARSENAME('a.b.c', 3)": "c da",
    "QUOTENAME('it''s', '''')": "'it''s'",
    "STRING_ESCAPE('a/\"', 'json')": 'a\\/\\"',
    "FORMATMESSAGE('%s has %03d', 'it', 7)": "it has 007",
    "CONVERT(varchar(8), HASHBYTES('MD5', 'a'), 2)": "0CC175B9",
    "CONVERT(varchar(8), HASHBYTES('MD5', N'a'), 2)": "4144E195",
    "CAST(DECRYPTBYPASSPHRASE('p', ENCRYPTBYPASSPHRASE('p', N'x')) AS nvarchar(9))": "x",
    "DECRYPTBYPASSPHRASE('q', ENCRYPTBYPASSPHRASE('p', 'x'))": None,
    "FORMAT(1234.5, '#,##0.00')": "1,234.50",
    "FORMAT(7, '000') + FORMAT(7, 'D2') + FORMAT(0.5, '0%')": "0070750%",
    " + ".join(["'a'"] * 600): "a" * 600,
    # Dates
    "CAST('9/1/2027 12:56:00 AM' AS datetime)": "2027-09-01 00:56:00",
    "CAST('1 September 2027 3PM' AS datetime)": "2027-09-01 15:00:00",
    "CAST('Sep  1 2027  3:04PM' AS datetime)": "2027-09-01 15:04:00",
    "CAST('01-Sep-27' AS date)": "2027-09-01",
    "CAST('2027-01-01 23:59:59.999' AS datetime)": "2027-01-02 00:00:00",
    "CAST('2027-01-01 00:00:00.002' AS datetime)": "2027-01-01 00:00:00.003",
    "CAST(CAST('2027-01-01 00:00:00.003' AS datetime) AS datetime2)": "2027-01-01 00:00:00.0033333",
    "CAST('2027-01-01 10:00:00.55' AS datetime2(1))": "2027-01-01 10:00:00.6",
    "CAST('10:00:00:5' AS time)": "10:00:00.005",
    "CONVERT(datetime, '02.01.27', 4)": "2027-01-02 00:00:00",
    "CONVERT(varchar(30), CAST('2027-01-02 03:04:05.5' AS datetime), 113)": (
        "02 Jan 2027 03:04:05:500"
    ),
    "CAST('2027-01-02' AS datetime) + 1.5": "2027-01-03 12:00:00",
    "DATEADD(day, DATEDIFF(day, 0, '2027-01-02 10:00'), 0)": "2027-01-02 00:00:00",
    "DATEADD(ms, -3, CAST('2027-01-02' AS datetime))": "2027-01-01 23:59:59.997",
    "DATEDIFF(hour, '2027-01-01 00:00 +02:00', '2027-01-01 00:00 +00:00')": 2,
    "DATEDIFF(quarter, '2027-03-31', '2027-04-01')": 1,
    "DATEPART(iso_week, '2027-01-01')": 53,
    "DATETRUNC(quarter, CAST('2027-05-05' AS date))": "2027-04-01",
    "EOMONTH('2028-01-31', 1)": "2028-02-29",
    "DATETIME2FROMPARTS(2027, 1, 2, 3, 4, 5, 6, 2)": "2027-01-02 03:04:05.06",
    "CAST('2027-07-01' AS datetime2) AT TIME ZONE 'UTC' AT TIME ZONE 'Romance Standard Time'": (
        "2027-07-01 02:00:00 +02:00"
    ),
    "FORMAT(CAST('2027-01-02 03:04:05.1234567' AS datetime2), 'ss.fffffff')": "05.1234567",
    "FORMAT(CAST('13:04' AS time), 'hh:mm')": None,
    "FORMAT(CAST('13:04' AS time), 'hh\\:mm')": "13:04",
    # Nulls and choices
    "CASE WHEN NULL = NULL THEN 1 WHEN 1 NOT IN (2, NULL) THEN 2 ELSE 3 END": 3,
    "CASE WHEN 1 = 1 THEN 1 ELSE 1 / 0 END": 1,
    "CASE WHEN 1 = 1 THEN 1 ELSE (SELECT 1 / 0) END": 1,
    "CASE 'a' WHEN 'A' THEN 1.5 ELSE 10 END": "1.5",
    "IIF(NULL IS NOT DISTINCT FROM NULL, 1, 0)": 1,
    "IIF(2 > ALL (SELECT 1 UNION SELECT NULL), 1, 0) + IIF(2 > ANY (SELECT 1), 2, 0)": 2,
    "IIF(1 !< 1 AND NOT 2 NOT BETWEEN 1 AND 3, 1, 0)": 1,
    "NULLIF('a', 'A')": None,
    "GREATEST(1, NULL, 2.5)": "2.5",
    "CHOOSE(2, 'a', 'b')": "b",
    # JSON
    "JSON_VALUE('{\"a\": [1.50, true]}', '$.a[0]')": "1.50",
    "JSON_QUERY('{\"a\": [1,  2]}', '$.a')": "[1,  2]",
    "JSON_MODIFY('{\"a\":1}', '$.b', JSON_QUERY('[1]'))": '{"a":1,"b":[1]}',
    "JSON_MODIFY('{\"a\":1}', '$.a', '[1]')": '{"a":"[1]"}',
    "JSON_OBJECT('a': 1, 'b': NULL, 'c': JSON_ARRAY(1, NULL, 'x'))": '{"a":1,"b":null,"c":[1,"x"]}',
    "ISJSON('1') + ISJSON('[1]') * 2 + ISJSON('[NaN]') * 4": 2,
    # The code page of varchar
    "'Łódź €5 日本😀'": "Lódz €5 ????",
    "CAST(N'Đur \uff21' AS varchar(9))": "Ður A",
    "CAST(N'日本' COLLATE Latin1_General_100_CI_AS_UTF8 AS varchar(9))": "日本",
    "ASCII(CHAR(129))": 129,
    # Cultures
    "PARSE('1,234.50' AS decimal(9,2))": "1234.50",
    "PARSE('-1.234,5 €' AS money USING 'de-DE')": "-1234.5000",
    "PARSE('($3)' AS money)": "-3.0000",
    "TRY_PARSE('1.5' AS int)": None,
    "TRY_PARSE('' AS int)": None,
    "TRY_PARSE('3000000000' AS int)": None,
    "PARSE('1e3' AS float)": 1000.0,
    "PARSE('Friday, 5 March 2027' AS date)": "2027-03-05",
    "PARSE('05/03/2027 1:30 PM' AS datetime2 USING 'en-GB')": "2027-03-05 13:30:00",
    "TRY_PARSE('31/12/2027' AS date)": None,
    "TRY_PARSE('soon' AS date)": None,
    "FORMAT(-1234.5, 'N', 'de-DE') + FORMAT(2, ' 0.0', 'de-DE')": "-1.234,50 2,0",
    "FORMAT(-1234.5, 'C', 'en-GB')": "-£1,234.50",
    "FORMAT(255, 'X4')": "00FF",
    # Others
    "SOUNDEX('Ashcraft') + SOUNDEX('pfister') + SOUNDEX('Tymczak')": "A261P236T522",
    "SOUNDEX('1')": "0000",
    "CAST(DECOMPRESS(COMPRESS(N'é')) AS nvarchar(9))": "é",
    "DATE_BUCKET(week, 1, CAST('2020-04-15 21:22:11' AS datetime2))": "2020-04-13 00:00:00",
    "DATE_BUCKET(month, 5, CAST('1899-12-31' AS date))": "1899-08-01",
    "DATE_BUCKET(month, 1, CAST('2027-03-09' AS date), CAST('2027-01-10' AS date))": "2027-02-10",
    "SQL_VARIANT_PROPERTY(1.5 * 2.25, 'Scale')": 3,
    "SQL_VARIANT_PROPERTY(1 + $1, 'BaseType')": "money",
}
ERRORS = {
    "PARSE('x' AS int)": 9819,
    "DECOMPRESS(0x01)": 9826,
    "2147483647 + 1": 8115,
    "CAST(255 AS tinyint) + CAST(1 AS tinyint)": 8115,
    "CAST(1000 AS decimal(4,2))": 8115,
    "ROUND(9.5, 0)": 8115,
    "1.0 / 0": 8134,
    "CAST('1.5' AS int)": 245,
    "CAST('' AS decimal)": 8114,
    "'a' + 1": 245,
    "CAST('2027-01-01T00:00:00.1234567' AS datetime)": 241,
    "CAST('13/01/2027' AS date)": 241,
    "CAST('1700-01-01' AS datetime)": 242,
    "CAST('2027-01-01' AS date) + 1": 402,
    "DATEADD(hour, 1, CAST('2027-01-01' AS date))": 9810,
    "DATEDIFF(ms, '2000-01-01', '2027-01-01')": 535,
    "LEFT('a', -1)": 537,
    "SQRT(-1)": 537,
    "JSON_VALUE('{', '$.a')": 13609,
    "JSON_VALUE('{}', 'strict $.a')": 13608,
    "(SELECT 1 UNION SELECT 2)": 512,
    "1 > 0": 102,
    "LEN('a', 'b')": 174,
}
REFUSED = {
    "CHECKSUM('a')": "CHECKSUM",
    "DIFFERENCE('a', 'b')": "the function DIFFERENCE",
    "'π'": "'π' in a varchar",
    "TRY_PARSE('5 März 2027' AS date USING 'de-DE')": "PARSE of",
    "'a' COLLATE Japanese_CI_AS": "the collation japanese_ci_as",
    "CAST(1 AS sql_variant)": "sql_variant",
    "FORMAT(1.5, 'N', 'fr-FR')": "fr-FR",
    "CONVERT(varchar, GETDATE(), 130)": "style 130",
    "@@VERSION": "@@VERSION",
    "'a' || 'b'": "syntax",
}


@pytest.mark.parametrize("expression", VALUES, ids=lambda text: text[:60])
def test_a_value(tsql, expression):
    [(found,)] = tsql.rows(f"SELECT {expression}")
    assert (found, type(found)) == (VALUES[expression], type(VALUES[expression]))


@pytest.mark.parametrize("expression", ERRORS)
def test_an_error(tsql, expression):
    assert tsql.error(f"SELECT {expression}").number == ERRORS[expression]


@pytest.mark.parametrize("expression", REFUSED)
def test_a_refusal_names_the_feature_and_the_line(tsql, expression):
    error = tsql.error(f"PRINT 1\n\nSELECT {expression}")
    assert error.code == "NotSupported"
    assert REFUSED[expression] in error.what
    assert "at line 3" in error.message
