import pytest


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. It fails on any console message, script error or dialog, and on any other request."""
    page, troubles, file = browser.new_page(), [], tmp_path / "shown.html"
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))
    page.on("request", lambda request: request.url == file.as_uri() or troubles.append(request.url))

    def show(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert not troubles
