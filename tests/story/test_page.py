"""The page in a real browser, from a file."""

import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from schedproof.explain.html import picture, verify_page
from schedproof.explain.story.telling import story_of
from schedproof.inputs import BadInput
from schedproof.kernel.findings import Run, Verdict
from schedproof.kernel.replay.judge import judge
from schedproof.project.runner.results import Result, Verification, Weakening
from schedspec.policies import first_fit
from schedspec.wording import Wording
from specimens import Door, T, crashes_at_three, hold_and_wait, pool, run_of, shop, starving_run

MARKUP = "</script></style><img src=x onerror=alert(1)>&amp;\"'"
CONTRAST = """() => {
  const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const light = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    const box = element.tagName === "text" && element.previousElementSibling;
    if (box?.tagName === "rect" && element.parentNode.tagName === "g") {
      return getComputedStyle(box).fill;
    }
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  return [...document.querySelectorAll("main *")]
    .filter((e) => e.getClientRects().length && [...e.childNodes].some((n) => n.data?.trim()))
    .map((e) => {
      const style = getComputedStyle(e);
      const [a, b] = [light(e.tagName === "text" ? style.fill : style.color), light(behind(e))];
      return Math.max(a / b, b / a);
    });
}"""


def told(machine, property, run):
    return story_of(machine, judge(machine, property, run))


def result(subject, property, verdict, expected=None, story=None, **more):
    fields = {"engine": "explore", "scope": "8 GPUs, at most 4 live jobs"} | more
    return Result(
        subject=subject,
        property=property,
        verdict=verdict,
        expected=expected or verdict,
        story=story.to_json() if story else "",
        **fields,
    )


@pytest.fixture(scope="module")
def stories():
    fit, crashing = pool(first_fit), pool(crashes_at_three)
    ring = pool(hold_and_wait, 4, 3, (3, 4), (1,), (0, 1), partial_grants=True)
    wording = Wording(
        sentence=lambda c: MARKUP,
        event=lambda *step: MARKUP,
        state=lambda state: {MARKUP: MARKUP},
        job=lambda ticket: MARKUP,
        waits_for=lambda state: [(MARKUP, "<b>")],
    )
    rude = replace(shop(True), wording=wording)
    events = (Door.ENTER, Door.ENTER, Door.SERVE)
    return {
        "fit": told(fit, "no-starvation", starving_run(fit)),
        "crash": told(crashing, "no-crash", run_of(crashing, [(1, 1)] * 3 + [T])),
        "ring": told(ring, "deadlock-free", run_of(ring, [(3, 1), (3, 1), T, (4, 1, 1), T])),
        "rude": told(rude, "fair", Run(rude.initial, events, 1)),
    }


@pytest.fixture(scope="module")
def address(stories, tmp_path_factory):
    results = (
        result("models/fit.toml", "capacity", Verdict.PROVED, scope="any number of GPUs"),
        result("models/fit.toml", "no-starvation", Verdict.VIOLATED, Verdict.HOLDS, stories["fit"]),
        result("models/crash.toml", "no-crash", Verdict.VIOLATED, story=stories["crash"]),
        result("models/crash.toml", "capacity", Verdict.UNKNOWN, reason="runs are cut short"),
        result("models/ring.toml", "deadlock-free", Verdict.VIOLATED, story=stories["ring"]),
        result("models/ring.toml", "capacity", Verdict.TESTED, warnings=("no job waited",)),
        result(MARKUP, MARKUP, Verdict.VIOLATED, story=stories["rude"], scope=MARKUP, claim=MARKUP),
        result("proofs/fair.py", "conserves", Verdict.HOLDS, engine="prove", claim="wfq-conserves"),
    )
    path = tmp_path_factory.mktemp("page") / "report.html"
    outcome = Verification(results=results, errors=(BadInput("models/bad.toml", MARKUP, 3),))
    path.write_text(verify_page(outcome), encoding="utf-8")
    return path.as_uri()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, address):
    page, noise = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", noise.append)
    page.on("request", lambda request: request.url == address or noise.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert not noise


def shown(page, selector):
    return page.locator(f"{selector} >> visible=true").all_inner_texts()


def test_the_matrix_gives_each_verdict_its_scope_and_filters(page):
    row = page.locator("tr", has_text="fit.toml").first.inner_text()
    assert "proved: any number of GPUs" in row and "violated: 8 GPUs" in row
    assert "expected holds" in row and "bad.toml:3" in shown(page, ".attention")[0]
    page.select_option("#marks", "unexpected")
    assert len(shown(page, ".matrix tbody tr")) == 1
    page.select_option("#marks", "")
    page.fill("#search", "WFQ-conserves")
    assert shown(page, ".group h2") == ["Theorems"]
    page.fill("#search", "no such thing")
    assert shown(page, "#nothing") and not shown(page, ".group")


def test_the_keyboard_steps_through_a_run_and_round_its_loop(page):
    page.locator(".matrix a.violated").first.press("Enter")
    page.wait_for_selector(".story.open")
    assert shown(page, ".step h3")[0].startswith("Tick 2") and not shown(page, "#overview")
    assert (
        page.locator(".open .current .graph").get_attribute("aria-label") == "B waits for C and D."
    )
    assert any("if job.need <= free" in line for line in shown(page, ".taken"))
    page.keyboard.press("ArrowRight")
    assert "D arrives" in shown(page, ".step")[0] and not shown(page, ".taken")
    page.keyboard.press("Home")
    assert "A arrives" in shown(page, ".step")[0]
    page.locator(".open .wide [data-step='3']").click()
    assert page.url.endswith("#fit.no-starvation/4")
    page.reload()
    assert shown(page, ".step h3")[0].startswith("Tick 1")
    page.keyboard.press("n")
    page.wait_for_selector("[id='crash.no-crash'].open")
    assert "9 // (3 - len(view.jobs))" in shown(page, ".taken.blamed")[0]
    page.keyboard.press("Escape")
    page.wait_for_selector("#overview")
    assert not shown(page, ".story")


def test_users_text_stays_text(page):
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
    page.get_by_role("link", name=f"{MARKUP}: {MARKUP}").click()
    page.wait_for_selector(".story.open")
    assert shown(page, ".sentence") == [MARKUP] and MARKUP in shown(page, ".events th")


@pytest.mark.slow
def test_it_is_legible_and_fits_light_and_dark_wide_and_narrow(page, address):
    for scheme, width in (("light", 1280), ("dark", 1280), ("light", 360), ("dark", 360)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        for place in ("overview", "fit.no-starvation", "crash.no-crash", "ring.deadlock-free"):
            page.goto(f"{address}#{place}")
            page.wait_for_selector(f"[id='{place}']")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            contrasts = page.evaluate(CONTRAST)
            assert len(contrasts) > 30 and min(contrasts) >= 4.5, (scheme, place)


def test_without_scripts_every_step_is_there_to_read(browser, address, stories):
    page = browser.new_page(java_script_enabled=False)
    page.goto(address)
    assert len(shown(page, ".step")) == sum(len(story.steps) for story in stories.values())
    assert not shown(page, ".controls")
    page.close()


def test_every_picture_is_well_formed_and_has_its_sentence(stories):
    for story in stories.values():
        assert ElementTree.fromstring(picture(story))[0].text == story.sentence


def test_a_guarantee_that_weakens_is_on_the_page():
    holds = result("m.toml", "capacity", Verdict.HOLDS)
    weaker = Weakening("m.toml", "capacity", "it was proved", ())
    page = verify_page(Verification(results=(holds,), weakenings=(weaker,)))
    assert "Everything is as expected" not in page and "capacity: it was proved" in page


def test_a_run_that_checks_nothing_is_no_pass():
    assert "Everything is as expected" not in verify_page(Verification())
