from tests.support.browser import browser, console_errors, page

__all__ = ["browser", "console_errors", "page"]
