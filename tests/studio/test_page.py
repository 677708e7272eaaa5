"""The five steps in a real Chromium. The tests share one studio, and each builds on the last."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from semaug import open_dataset
from semaug.live import Looks
from semaug.masks.marks_file import with_marks
from semaug.variants.vetoes import read_vetoes
from tests.support import studio, toy
from tests.support.browser import open_browser

pytestmark = pytest.mark.slow

GREEN_CUBE, LAST_PLACE = (25, 37), (36, 19)
ODD = "yellow $(touch x) ${oc.env:HOME} it's <b>, notes.txt"


class Page:
    def __init__(self, browser, address, session):
        self.browser, self.address, self.session = browser, address, session

    def open(self, place):
        self.browser.get("about:blank")
        self.browser.get(f"{self.address}#{place}")

    def all(self, selector):
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((one) => one.checkVisibility())"""
        return self.browser.execute_script(script, selector)

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def texts(self, selector):
        return [one.text for one in self.all(selector)]

    def until(self, condition, seconds=400):
        wait = WebDriverWait(self.browser, seconds, 0.2, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def says(self, selector, text):
        self.until(lambda: any(text in one for one in self.texts(selector)))

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def click_at(self, x, y):
        side = (screen := self.one("#screens .screen")).size["width"]
        offset = [side * ((one + 0.5) / toy.SIZE - 0.5) for one in (x, y)]
        ActionChains(self.browser).move_to_element_with_offset(screen, *offset).click().perform()

    def shows(self, selector, place, at, colour):
        """Whether one of these canvases has the colour near a pixel of the toy's frame."""
        script = """const [selector, place, x, y] = arguments;
            const canvas = document.querySelectorAll(selector)[place];
            const copy = new OffscreenCanvas(3, 3).getContext("2d");
            if (canvas?.width) copy.drawImage(canvas, -x * canvas.width, -y * canvas.height);
            return [...copy.getImageData(0, 0, 3, 3).data]"""
        seen = self.browser.execute_script(script, selector, place, *(np.array(at) / toy.SIZE))
        return np.abs(np.reshape(seen, (-1, 4))[:, :3] - colour).max(1).min() < 25


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    typed = f"data.path={studio.record(folder / 'takes')}", *studio.TOYS
    with pytest.MonkeyPatch.context() as monkeypatch:
        studio.use_home(monkeypatch, folder)
        with (
            open_browser(folder, "force-prefers-reduced-motion") as browser,
            studio.opened(folder, *typed) as session,
            session,
            studio.serving(session) as address,
        ):
            yield Page(browser, address, session)
            session.job.stop()


@pytest.fixture(autouse=True)
def no_complaints(page):
    """A script's error, or anything that the content security policy blocks, is logged."""
    yield
    log = [one["message"] for one in page.browser.get_log("browser")]
    assert [one for one in log if "status of 400" not in one] == []


def test_see_lists_the_least_sure_first_and_keeps_cameras_in_step(page):
    page.open("see/0")
    page.until(lambda: page.texts(".episode b")[:1] == ["0002.take"])
    page.one(".episode").click()
    page.says("#instruction", f"push the red cube {studio.MARKUP}")
    assert not page.browser.find_elements("id", "odd")

    page.one("#step").send_keys(Keys.END)
    page.says("#place", "step 7 of 7")
    mirrored = toy.SIZE - LAST_PLACE[0], LAST_PLACE[1]
    assert page.shows("#screens .frame", 0, LAST_PLACE, toy.COLOURS["red"])
    assert page.shows("#screens .frame", 1, mirrored, toy.COLOURS["red"])
    page.until(lambda: page.texts("#screens .labels span").count("table") == 2)
    page.press(" ")
    page.until(lambda: page.texts("#place") != ["step 7 of 7"])
    page.press(" ")
    assert page.texts("#play") == ["Play"]


def test_correct_saves_a_click_shows_it_in_other_episodes_and_undoes_it(page):
    def is_table(selector):
        return page.shows(f"{selector} .masks", 0, GREEN_CUBE, (230, 159, 0))

    def is_protected(selector):
        return page.shows(f"{selector} .masks", 0, GREEN_CUBE, (250, 250, 250))

    page.open("correct/0")
    page.one("#cameras button").click()
    page.until(lambda: is_table("#screens") and is_table("#others"))
    page.press("4")
    page.click_at(*GREEN_CUBE)
    page.until(lambda: is_protected("#screens") and is_protected("#others"))
    episodes = open_dataset("takes", format=studio.Takes())
    ((name, mark),) = with_marks(episodes, page.session.workspace.marks)[1].marks["front"].named
    assert (name.split()[0], mark.place) == ("protected", GREEN_CUBE)

    page.browser.refresh()
    page.says("#marks", "Protect this")
    page.one("#cameras button").click()
    page.press("z")
    page.says("#marks", "None yet")
    page.until(lambda: is_table("#screens"))
    assert not with_marks(episodes, page.session.workspace.marks)[1].marks


def test_try_shows_before_and_after_and_says_when_a_result_is_stale(page):
    page.open("try/0")
    page.one("[name=prompts]").send_keys(f"blue table\n{ODD}")
    page.one("#try").click()
    page.says("#trial-work", "Stop")
    page.until(lambda: page.texts("#results button") == ["blue table", ODD])
    page.one("#results button").click()
    page.says("#judgement", "The gate keeps this edit")
    page.says("#result dl", "push the red cube")
    page.until(lambda: page.shows("#result canvas", 2, (4, 44), toy.COLOURS["blue"]))
    assert page.shows("#result canvas", 0, (4, 44), (125, 125, 125))
    assert page.shows("#result canvas", 2, GREEN_CUBE, toy.COLOURS["blue"])

    for camera, x in enumerate([GREEN_CUBE[0], toy.SIZE - GREEN_CUBE[0]]):
        click = {"episode": 0, "camera": camera, "step": 0, "place": [x, 37], "meaning": "protect"}
        assert studio.ask(page.address, "marks", click).status == 200
    page.says("#judgement", "This result is out of date")
    page.one("#judgement button").click()
    page.until(lambda: len(page.all("#results .kept")) == 2)
    page.until(lambda: page.shows("#result canvas", 2, GREEN_CUBE, toy.COLOURS["green"]))
    assert len(page.all("#results button")) == 2


def test_try_says_why_an_edit_fits_no_episode(page):
    page.open("try/1")
    Select(page.one("[name=recipe]")).select_by_value("swap")
    page.one("#try").click()
    page.says("#toast", "Name the thing to replace")
    page.one("[name=source]").send_keys("banana")
    page.one("#try").click()
    page.says("#trial-work", "This edit doesn't fit 0001.take")
    page.one("[name=source]").send_keys(Keys.BACKSPACE * 6)
    Select(page.one("[name=recipe]")).select_by_value("viewpoint")
    page.until(lambda: page.session.plan.recipe == "viewpoint")
    assert not page.browser.find_element("name", "editor").is_displayed()
    Select(page.one("[name=recipe]")).select_by_value("background")
    page.until(lambda: page.session.plan.recipe == "background")
    assert page.session.plan.prompts == ["blue table", ODD]


def test_a_photo_is_uploaded_and_named_by_the_command(page, tmp_path):
    Image.new("RGB", (96, 64), "teal").save(photo := tmp_path / "my table.png")
    (text := tmp_path / "notes.jpg").write_text("no photo")
    page.open("try/1")
    page.one("#upload")
    page.browser.find_element("id", "file").send_keys(str(text))
    page.says("#toast", "can't be read as a photo")
    page.browser.find_element("id", "file").send_keys(str(photo))
    page.until(lambda: page.one("#photos img").get_property("naturalWidth") == 96)
    page.until(lambda: page.session.plan.photos)
    folder = Path(page.session.command.settings(page.session.plan)["augment"]["photos"])
    assert [path.read_bytes() for path in folder.iterdir()] == [photo.read_bytes()]
    page.one("#photos button").click()
    page.until(lambda: not page.session.plan.photos)


def test_approve_and_veto_from_the_keyboard(page):
    page.open("approve/0")
    page.one("#samples").click()
    page.until(lambda: len(page.all(".tile")) == 6 and page.one("#samples").is_enabled())
    file = page.session.workspace.vetoes
    file.write_text(f"{file.read_text()}# Typed by hand\n{'e' * 32} # elsewhere\n")

    def tile(name):
        return f".tile[aria-label='{name} as blue table']"

    page.one(tile("0001.take")).send_keys("a")
    page.one(tile("0000.take")).send_keys("v")
    assert page.browser.switch_to.active_element != page.one(tile("0000.take"))
    page.one(tile("0002.take")).send_keys(Keys.ENTER)
    page.says("dialog", studio.MARKUP)
    page.press("e", Keys.ESCAPE)
    page.says("#tally", "2 to judge · 1 approved · 3 vetoed")
    notes = ["0000.take as blue table", "all variants of 0002.take", "elsewhere"]
    assert sorted(read_vetoes(file).values()) == notes
    assert "# Typed by hand" in file.read_text()

    page.browser.refresh()
    page.says(tile("0001.take"), "Approved")
    page.says(tile("0002.take"), "Its episode is vetoed")
    Select(page.one("#filter")).select_by_value("vetoed")
    assert len(page.all(".tile")) == 3


def test_run_estimates_stops_resumes_and_keeps_the_vetoes_in_a_live_dataset(page):
    page.open("run/0")
    page.says("#kinds", "seconds")
    page.says("#basis", "3 of 3 training episodes")
    page.one("#folder").send_keys(Keys.CONTROL, "a", Keys.NULL, "takes/inside")
    page.says("#problem", "lies inside the dataset")
    assert not page.one("#start").is_enabled()
    page.one("#folder").send_keys(Keys.CONTROL, "a", Keys.NULL, "my ${live} one")
    page.says("#command", "{live} one")
    shown = page.one("#command code").get_property("textContent")
    page.one("#start").click()
    page.says("#job", "Writing the live dataset")
    process = Path(f"/proc/{page.session.job.status()['pid']}/cmdline").read_text().split("\0")
    assert process[process.index("semaug") : -1] == shlex.split(shown)

    page.one("#job .notice button").click()
    page.says("#job", "You stopped the job")
    page.one("#job .notice button").click()
    page.says("#job", "The live dataset is ready")
    looks = Looks("my ${live} one", format=studio.Takes())
    drawn = [{one.prompt for n in range(30) if (one := looks.pick(e, n))} for e in range(3)]
    assert drawn == [{ODD}, {"blue table", ODD}, set()]


def test_an_export_outlives_a_killed_studio_and_keeps_the_vetoes(page):
    typed = f"data.path={Path('takes').absolute()}", *studio.TOYS, "cache_dir=cache", "port=0"
    command = [sys.executable, "-m", "semaug", "studio", *typed]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as other:
        try:
            address = next(line.strip() for line in other.stdout if "http://" in line)
            assert studio.ask(address, "job", {"kind": "export", "folder": "mixed"}).status == 200
        finally:
            other.kill()
    page.open("run/0")
    page.says("#job", "Writing the export")
    os.kill(page.session.job.status()["pid"], 9)
    page.says("#job", "The job was interrupted")
    page.one("#job .notice button").click()
    page.says("#job", "The export is ready")

    made = [one.provenance for one in open_dataset("mixed") if one.provenance]
    edits = {(one["source"]["name"], one["edit"]["prompt"]) for one in made}
    assert "0001.take" in dict(edits)
    assert edits <= {("0000.take", ODD), ("0001.take", ODD), ("0001.take", "blue table")}
    studio.ask(page.address, "vetoes", {"line": "f" * 32, "note": "late"})
    page.says("#job", "Your vetoes have changed since this job started")
