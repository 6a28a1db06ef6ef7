"""Draws the READMEs' pictures from a made-up store: `PYTHONPATH=tests python -m browser.screenshots docs/images`.

They were drawn with the fonts Inter and Noto Sans CJK, and pngquant makes them small.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import demo
from browser.driving import chromium, signed_link
from web.serving import serving

PICTURES = {
    "en": ("en-GB", "Why is the export an hour off in summer?"),
    "zh": ("zh-CN", "夏令时期间导出为什么差一小时？"),
}
WIDTH, RULES = 1200, 5


def draw(browser, scratch, language, picture):
    locale, prompt = PICTURES[language]
    demo.fill(scratch / "store", scratch / "tide-table", language)
    with serving(scratch / "store") as server, browser.new_context(locale=locale, device_scale_factor=1.5) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.set_viewport_size({"width": WIDTH, "height": 1600})
        page.goto(signed_link(server, workspace=demo.WORKSPACE))
        page.locator(".trial textarea").fill(prompt)
        page.locator(".trial .primary").click()
        for part in (".urgent", ".pack pre", ".outcome pre"):
            page.wait_for_selector(part)
        page.evaluate("document.activeElement.blur()")
        last = page.locator("#rules .item").nth(RULES - 1).bounding_box()
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"]})
    subprocess.run(["pngquant", "--force", "--nofs", "--strip", "--output", picture, picture], check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chromium(scratch) as browser:
        for language in PICTURES:
            draw(browser, Path(scratch, language), language, Path(sys.argv[1], f"page-{language}.png"))
