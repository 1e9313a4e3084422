"""What `make run` does: the one end-to-end test of `make test`."""

import re
import shutil

import pytest
import requests

from tests.support.product import running_product, wait_for


@pytest.mark.quick
@pytest.mark.database
def test_a_first_start_serves_the_demo_and_runs_it(tmp_path):
    with running_product(tmp_path) as product:
        lake = product.storage / "demo/lake"
        product.serve("--demo", "--workers", 2)
        shutil.copy(lake / "samples/dairy-0001.csv", lake / "landing/deliveries")
        wait_for((lake / "archive/deliveries/dairy-0001.csv").exists)
        wait_for(lambda: product.query("demo", PipelineName="plan_orders", Status="Succeeded"))
        wait_for(lambda: product.query("demo", PipelineName="load_hour", Status="Succeeded"))
        with requests.Session() as session:
            page = session.get(product.sign_in_link, timeout=60)
            assets = re.findall(r'"(/static/[^"]+)"', page.text)

            assert "Pipeline runs" in page.text
            assert assets
            assert all(session.get(product.url + path, timeout=60).ok for path in assets)
    assert '"Wheat flour",85' in (lake / "reports/orders/Mill.csv").read_text()
    assert "Traceback" not in product.log
