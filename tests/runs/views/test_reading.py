import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from factory.models import Mock
from runs.models import PipelineRun
from runs.views import grid
from tests.support.build import activity, fail, pipeline, wait
from tests.support.engine import run_pipeline
from tests.support.pages import text, texts, tree

ROWS = "//tr[starts-with(@id, 'row-')]/td[1]"
PIPELINE = "/factories/shop/pipelines/main/"


def each(items, *body, **more):
    return activity("Each", "ForEach", items=items, activities=list(body or [wait("w")]), **more)


def page_of(run):
    return f"/factories/shop/runs/{run.run_id}/"


def mock(factory, name, **output):
    Mock.objects.create(factory=factory, pipeline_key="main", activity_key=name, output=output)


@pytest.mark.parametrize(
    ("items", "labels"),
    [
        (["<b>", 0, None, "", "x" * 99], ["<b>", "0", "null", "#4", "x" * 59 + "…"]),
        ([{"id": 1, "schema": "dbo", "TABLE_NAME": x} for x in "ab"], ["a", "b"]),
        ([{"name": "same", "region": x} for x in "ew"], ["e", "w"]),
        ([{"password": "open-sesame", "n": 1}, {"password": "open-up"}], ["1", "#2"]),
        ([[1, 2], {"a": [1]}], ["[1, 2]", '{"a": [1]}']),
    ],
)
def test_a_loops_rows_are_named_by_their_items(factory, operator, items, labels):
    run = run_pipeline(pipeline(factory, each(items)))
    assert texts(operator.get(page_of(run)), ROWS)[1:] == [f"w {label}" for label in labels]


def test_a_filtered_row_in_a_branch_has_its_loops_item_and_an_until_keeps_numbers(
    factory, operator
):
    branch = activity("If", "IfCondition", expression="@true", ifTrueActivities=[wait("w")])
    until = activity("Until", "Until", expression="@true", activities=[wait("u")])
    page = page_of(run_pipeline(pipeline(factory, each(["a", "b"], branch), until)))
    assert texts(operator.get(page, {"activity": "w"}), ROWS) == ["w a", "w b"]
    assert texts(operator.get(page), ROWS) == ["Each", "If a", "w", "If b", "w", "Until", "u #1"]


@pytest.mark.parametrize(
    "items",
    ["@body('Vault').list", "@variables('copy')", "@split(pipeline().parameters.key, '-')"],
)
def test_secure_items_keep_their_numbers(factory, operator, items):
    mock(factory, "vault", list=["sesame"])
    main = pipeline(
        factory,
        activity("Vault", "WebActivity", policy={"secureOutput": True}),
        activity("Set", "SetVariable", "Vault", variableName="copy", value="@body('Vault').list"),
        each(items, after="Set"),
        parameters={"key": {"type": "SecureString"}},
        variables={"copy": {"type": "Array"}},
    )
    page = page_of(run_pipeline(main, key="sesame-seed"))
    assert "w #1" in texts(operator.get(page), ROWS)
    assert "sesame" not in operator.get(page).text + operator.get(f"{page}activity/?name=w").text


def test_a_copys_row_has_its_counts(factory, operator):
    mock(factory, "rows", rowsRead=1200, rowsCopied=1198, rowsSkipped=2, filesRead=1)
    mock(factory, "files", filesRead=3, filesWritten=3, filesSkipped=0)
    mock(factory, "quiet", rowsCopied=7)
    quiet = activity("Quiet", "Copy", policy={"secureOutput": True})
    run = run_pipeline(
        pipeline(factory, activity("Rows", "Copy"), activity("Files", "Copy"), quiet)
    )
    assert texts(operator.get(page_of(run)), "//tr[starts-with(@id, 'counts-')]") == [
        "1,200 rows read, 1,198 copied, 2 skipped · 1 file read",
        "3 files read, 3 written",
    ]


def test_more_rows_take_no_more_queries(factory, operator):
    mock(factory, "load", rowsCopied=1)
    counts = []
    for size in (1, 10):
        run = run_pipeline(pipeline(factory, each(list(range(size)), activity("Load", "Copy"))))
        operator.get(page_of(run))
        with CaptureQueriesContext(connection) as queries:
            operator.get(page_of(run))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def cells(page):
    rows = tree(page).xpath("//*[@id='run-grid']//tbody/tr")
    return {
        " ".join(row[0].text_content().split()): [
            "".join(x.get("class")[5:] + " " + x.text_content() for x in cell).strip()
            for cell in row[1:]
        ]
        for row in rows
    }


def test_the_grid_has_each_activity_in_each_usual_run(factory, operator):
    run_pipeline(pipeline(factory, fail("Old")))
    loop = each("@pipeline().parameters.waits", wait("w", "@item()"))
    main = pipeline(
        factory, loop, wait("End", after="Each"), parameters={"waits": {"type": "Array"}}
    )
    _, _, debug = (run_pipeline(main, waits=waits) for waits in ([0, 0], [0, -1, 0], [0]))
    PipelineRun.objects.filter(pk=debug.pk).update(is_debug=True)
    page = operator.get(PIPELINE)
    assert cells(page) == {
        "Each": ["", "good", "bad"],
        "w": ["", "good 2/2", "bad 1/3"],
        "End": ["", "good", "idle"],
        "Old no longer here": ["bad", "", ""],
    }
    (link,) = tree(page).xpath("//a[starts-with(@title, 'w: Failed, 1/3')]/@href")
    assert "iteration 2" in text(operator.get(link))


def test_long_runs_are_counted_one_at_a_time_and_once(factory, operator, monkeypatch):
    monkeypatch.setattr(grid, "QUICK_TO_COUNT", 3)
    main = pipeline(factory, each("@range(0, 5)"))
    for _ in range(2):
        run_pipeline(main)
    assert cells(operator.get(PIPELINE)) == {"Each": ["good"] * 2, "w": ["idle …", "good 5/5"]}
    assert cells(operator.get(PIPELINE))["w"] == ["good 5/5"] * 2
    with CaptureQueriesContext(connection) as queries:
        operator.get(PIPELINE)
    assert not [each for each in queries if "runs_activityrun" in each["sql"]]
