"use strict";
// Without this script the page shows every story and every step, one below the other.
document.documentElement.classList.add("scripted");

const all = (root, selector) => [...root.querySelectorAll(selector)];
let story = null;
let step = 0;
let left = { scroll: 0, focus: null };

function reveal(element, scroller) {
  const inner = element.getBoundingClientRect();
  const outer = scroller.getBoundingClientRect();
  const beyond = (low, high, from, to) => (low < from ? low - from : Math.max(high - to, 0));
  scroller.scrollLeft += element.tagName === "TR" ? 0
    : beyond(inner.left, inner.right, outer.left + 70, outer.right - 30);
  scroller.scrollTop += beyond(inner.top, inner.bottom, outer.top + 36, outer.bottom - 4);
}

function markLines(taken) {
  for (const line of all(story, "[data-line]")) {
    const times = taken?.[line.dataset.line];
    line.classList.toggle("taken", Boolean(times));
    line.querySelector(".times").textContent = times ? `${times}×` : "";
  }
  all(story, ".source").forEach((source, index) => {
    source.open = index === 0 || Boolean(source.querySelector(".taken"));
  });
  const remark = story.querySelector(".traced");
  if (!remark) return;
  remark.textContent = taken === null ? "this step was not traced"
    : Object.keys(taken).length ? "with the lines taken in this step, and how often"
    : "none of it runs in this step";
}

function show(wanted, remember = true) {
  const panels = all(story, ".step");
  if (!panels.length) return;
  step = Math.max(0, Math.min(wanted, panels.length - 1));
  panels.forEach((panel, index) => panel.classList.toggle("current", index === step));
  for (const target of all(story, ".target")) {
    const current = Number(target.dataset.step) === step;
    target.classList.toggle("current", current);
    if (current && target.getClientRects().length) reveal(target, story.querySelector(".run"));
  }
  const slider = story.querySelector("[type=range]");
  if (slider) {
    slider.value = step;
    slider.setAttribute("aria-valuetext", panels[step].querySelector("h3").textContent);
  }
  markLines(JSON.parse(panels[step].dataset.taken));
  if (remember) history.replaceState(null, "", `#${story.id}/${step + 1}`);
}

function go(way) {
  const last = all(story, ".step").length - 1;
  const next = step === last && story.dataset.loop ? Number(story.dataset.loop) : step + 1;
  show({ first: 0, back: step - 1, next, last }[way]);
}

function route() {
  const overview = document.getElementById("overview");
  const [name, number] = location.hash.slice(1).split("/");
  const before = story;
  story = all(document, ".story").find((each) => each.id === name || !overview) ?? null;
  before?.classList.remove("open");
  story?.classList.add("open");
  if (overview) overview.hidden = Boolean(story);
  if (story) {
    show(Number.parseInt(number) - 1 >= 0 ? Number.parseInt(number) - 1
      : Number(story.dataset.opening), false);
    story.querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  } else if (before) {
    left.focus?.focus({ preventScroll: true });
    scrollTo(0, left.scroll);
  }
}

function filter() {
  const words = document.getElementById("search").value.toLowerCase().split(/\s+/);
  const mark = document.getElementById("marks").value;
  for (const row of all(document, "[data-marks]")) {
    const text = row.dataset.words.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word))
      || (mark !== "" && !row.dataset.marks.split(" ").includes(mark));
  }
  const groups = all(document, ".group");
  for (const group of groups) group.hidden = !group.querySelector("[data-marks]:not([hidden])");
  document.getElementById("nothing").hidden = groups.some((group) => !group.hidden);
}

addEventListener("click", (event) => {
  const link = event.target.closest("#overview a");
  if (link) left = { scroll: scrollY, focus: link };
  const target = event.target.closest("[data-step], [data-go]");
  if (target?.dataset.go) go(target.dataset.go);
  else if (target) show(Number(target.dataset.step));
});

addEventListener("input", (event) => {
  if (event.target.type === "range") show(Number(event.target.value));
  else filter();
});

addEventListener("keydown", (event) => {
  if (!story || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const way = { ArrowLeft: "back", ArrowRight: "next", Home: "first", End: "last" }[event.key];
  const link = { Escape: ".home", p: "[rel=prev]", n: "[rel=next]" }[event.key];
  if (way) {
    event.preventDefault();
    go(way);
  } else if (link) story.querySelector(link)?.click();
});

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("DOMContentLoaded", route);
