"use strict";
const find = document.getElementById("find");
const outcome = document.getElementById("outcome");
const items = [...document.querySelectorAll("[data-outcome]")];
const texts = new Map();
const alike = { worse: "fail", better: "pass" };

function textOf(item) {
  if (!texts.has(item)) {
    // A heading such as a grader's name says what the rows under it are about.
    const heading = item.closest(".outline")?.querySelector("h2")?.textContent ?? "";
    texts.set(item, `${heading} ${item.textContent}`.toLowerCase());
  }
  return texts.get(item);
}

function filter() {
  const words = find.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const item of items) {
    const own = alike[item.dataset.outcome] || item.dataset.outcome;
    item.hidden = (outcome.value && own && own !== outcome.value) || !words.every((word) => textOf(item).includes(word));
  }
  for (const section of document.querySelectorAll("section:has([data-outcome]):not(:has(> .left-out, > .plot))")) {
    section.hidden = !section.querySelector("[data-outcome]:not([hidden])");
  }
  const shown = items.filter((item) => !item.hidden).length;
  document.getElementById("count").value = shown < items.length ? `${shown} of ${items.length} shown` : "";
}

function open(id) {
  const run = document.getElementById(id);
  if (!run || !run.matches("details")) return;
  run.hidden = run.closest("section").hidden = false;
  run.open = true;
  run.scrollIntoView();
  run.querySelector("summary").focus({ preventScroll: true });
}

find.addEventListener("input", filter);
outcome.addEventListener("change", filter);
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link) setTimeout(open, 0, link.hash.slice(1));
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== find) {
    event.preventDefault();
    find.focus();
  }
});
document.getElementById("filters").hidden = !items.length;
open(location.hash.slice(1));
