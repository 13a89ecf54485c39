"""A reader who follows a guide, in either language, and takes its screenshots or checks that they still hold."""

import io
import json
import os
import re
import time

from PIL import Image, ImageChops
from PIL.PngImagePlugin import PngInfo

from core.settings import ROOT
from core.translations import _
from tests.support.browser import PATIENCE_MS, Tab

GUIDES = ROOT / "docs" / "guides"
RETAKING = bool(os.environ.get("ASSAY_TEST_RETAKE"))

#: What a reader would look for on the page. Pixels would differ with the fonts of each machine.
_WORDS = """() => [...document.querySelectorAll('button, summary, label, h1, h2, h3, thead th, [role="tab"]')]
    .filter((each) => each.checkVisibility() && !each.closest('header, .st-key-bell, [data-testid="stToast"]'))
    .map((each) => {
        // An icon is the text of its name, and some change under the pointer.
        const copy = each.cloneNode(true);
        copy.querySelectorAll('[data-testid^="stIcon"], [data-testid="stExpanderIcon"], [role="img"]')
            .forEach((icon) => icon.remove());
        return copy.textContent;
    })"""


class Reader(Tab):
    """Labels are given in English, and looked for in the caller's language. Entering a field counts as a click."""

    def __init__(self, browser, app, language):
        super().__init__(browser, app, language, timezone_id="Asia/Shanghai")
        self.language, self.folder, self.clicks = language, GUIDES / language, 0

    def file(self, name):
        return self.folder / "files" / name

    def either(self, english, chinese):
        return chinese if self.language == "zh" else english

    def click(self, name, within=None):
        self.clicks += 1
        return super().click(_(name), within)

    def fill(self, label, text):
        self.clicks += 1
        return super().fill(_(label), text)

    def upload(self, *files):
        self.clicks += 1
        return super().upload(*files)

    def pick(self, name):
        self.clicks += 1
        return super().pick(_(name))

    def choose(self, label, option):
        self.clicks += 2
        return super().choose(_(label), _(option))

    def tick(self, label):
        """A check box, a switch or a folded section."""
        return self.press(self.page.get_by_text(_(label), exact=True).filter(visible=True).last)

    def go(self, role, name):
        """A tab, a link or an item of a menu."""
        return self.press(self.page.get_by_role(role, name=_(name)).filter(visible=True).first)

    def press(self, element):
        self.clicks += 1
        element.click()
        return self.idle()

    def sees(self, text):
        return super().sees(_(text))

    def picture(self, name, top=None):
        """Fail unless the stored screenshot has the words that the page has now. `top` is a text to scroll to."""
        path = self.folder / "images" / f"{name}.png"
        if RETAKING:
            self._retake(path, top)
        then, deadline = set(json.loads(Image.open(path).info["words"])), time.monotonic() + PATIENCE_MS / 1000
        while (changed := then ^ self._words()) and time.monotonic() < deadline:
            self.page.wait_for_timeout(200)
        assert not changed, f"{path.relative_to(ROOT)} is stale in {changed}. Run `make screenshots`."
        return self

    def _words(self):
        texts = (" ".join(re.sub(r"[\d.,%]+", "", text).split()) for text in self.page.evaluate(_WORDS))
        return set(filter(None, texts))

    def _retake(self, path, top):
        self.page.mouse.move(0, 0)
        self.page.add_style_tag(content='[data-testid="stToastContainer"] { visibility: hidden }')
        self.idle().page.wait_for_timeout(2000)
        main = self.page.get_by_role("main")
        first = main.get_by_text(_(top), exact=True).filter(visible=True) if top else main.get_by_role("heading")
        first.first.evaluate("(each) => { each.style.scrollMarginTop = '7rem'; each.scrollIntoView() }")
        self.page.wait_for_timeout(500)
        words = PngInfo()
        words.add_itxt("words", json.dumps(sorted(self._words()), ensure_ascii=False))
        shot = Image.open(io.BytesIO(self.page.screenshot())).convert("RGB")
        # Without the blank foot of a short page.
        filled = ImageChops.difference(shot, Image.new("RGB", shot.size, shot.getpixel((0, shot.height - 1)))).getbbox()
        shot = shot.crop((0, 0, shot.width, min(shot.height, filled[3] + 30)))
        path.parent.mkdir(exist_ok=True)
        shot.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True, pnginfo=words)
