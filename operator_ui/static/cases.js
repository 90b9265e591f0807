// Keys, notices and live updates. A click or a key must only ever rule the case that was meant.
"use strict";
(() => {
  const STEADY_MS = 600;
  const byId = (id) => document.getElementById(id);
  const cases = () => [...document.querySelectorAll("[data-case]")];
  const chosen = () => document.querySelector("[data-case].chosen");
  let steadyAt = 0;
  let ruled = null;
  let before = null;

  function choose(element, focus) {
    chosen()?.classList.remove("chosen");
    element?.classList.add("chosen");
    if (!element || !focus) return;
    element.focus({ preventScroll: true });
    const box = element.previousElementSibling?.matches("[data-case]") ? element : element.parentElement;
    box.scrollIntoView({ block: "nearest" });
  }

  function tell(text) {
    const notice = document.createElement("div");
    notice.className = "notice doubt";
    notice.dataset.close = "";
    notice.textContent = text;
    byId("notice").replaceChildren(notice);
    fade();
  }

  function fade() {
    const notice = document.querySelector(".notice:not(.bad)");
    if (notice) setTimeout(() => notice.remove(), 10000);
  }

  document.addEventListener("focusin", ({ target }) => {
    const inside = target.closest("[data-case]");
    if (inside) choose(inside);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      event.target.closest("[data-case]")?.focus();
      document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = false));
    }
    if (event.ctrlKey || event.metaKey || event.altKey || !/^[a-z]$/.test(event.key)) return;
    if (event.target.closest("input, textarea, select, dialog, .menu[open]")) return;
    const all = cases();
    const current = chosen();
    const step = { j: 1, k: -1 }[event.key];
    if (step) return choose(current ? all[all.indexOf(current) + step] ?? current : all[0], true);
    // A held key, or a second press, would fall on a case that nobody has read yet.
    if (!current || event.repeat || performance.now() < steadyAt) return;
    event.preventDefault();
    if (event.key === "e") current.querySelector("textarea")?.focus();
    else if (event.key === "o") current.parentElement.querySelector("[data-open]")?.click();
    else if (onScreen(current)) current.querySelector(`[aria-keyshortcuts="${event.key}"]`)?.click();
    else choose(current, true);
  });

  function onScreen(element) {
    const box = element.getBoundingClientRect();
    return box.bottom > 0 && box.top < innerHeight;
  }

  document.addEventListener("click", (event) => {
    const { target } = event;
    target.closest("[data-close]")?.closest(".notice, .live-view").remove();
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
    const note = target.closest("[data-needs-note]")?.form.elements.note;
    if (note && !note.value.trim()) {
      event.preventDefault();
      event.stopPropagation();
      note.focus();
      tell("Done overrides what the gate found. Write your reason first.");
    }
  }, true);

  // Searching keeps the address current, so that a reload or a copied link shows the same runs.
  document.addEventListener("input", ({ target }) => {
    const form = target.closest("form[role=search]");
    if (form) history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
  });

  document.addEventListener("htmx:beforeRequest", ({ detail }) => {
    const inside = detail.elt.closest("[data-case]");
    if (inside && detail.target.id === "notice") ruled = inside.id;
  });

  document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
    if (xhr.status) byId("offline").hidden = ![502, 504].includes(xhr.status);
    if (xhr.status === 200 && elt.matches(".menu form")) {
      elt.reset();
      elt.parentElement.open = false;
    }
    if (xhr.status >= 400 && xhr.status !== 409) ruled = null;
  });
  document.addEventListener("htmx:sendError", () => (byId("offline").hidden = false));

  const places = () => new Map(cases().map((c) => [c.id, `${c.dataset.case} ${c.offsetTop}`]));

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.target.id !== "watched" || !detail.shouldSwap) return;
    const current = chosen();
    const open = [...document.querySelectorAll("details[id][open]")].map((details) => details.id);
    const index = cases().indexOf(current);
    const acted = byId("notice").childElementCount > 0;
    before = { id: current?.id, revision: current?.dataset.case, index, open, acted, places: places() };
  });

  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target.id === "notice") fade();
    if (target.id !== "watched" || !before) return;
    const was = before;
    const all = cases();
    const same = byId(was.id);
    before = null;
    for (const id of was.open) byId(id)?.setAttribute("open", "");
    const now = places();
    const moved = all.some((c) => was.places.has(c.id) && was.places.get(c.id) !== now.get(c.id));
    if (moved || [...was.places.keys()].some((id) => !now.has(id)) || !was.places.size) steady();
    if (!was.id) choose(was.places.size ? null : all[0]);
    else if (same?.dataset.case === was.revision) choose(same);
    else if (was.id === ruled) choose(same ?? all[Math.min(was.index, all.length - 1)], true);
    else if (!was.acted) tell(`The case that you were on has just ${same ? "changed" : "been settled"}.`);
    if (!was.id || same?.dataset.case !== was.revision) ruled = null;
    const waiting = byId("waiting").hidden ? "" : `(${byId("waiting").textContent}) `;
    if (!document.querySelector(".run")) document.title = `${waiting}Queue · Donegate`;
  });

  // When cases move, another one's button can slide under a pointer that is about to click.
  function steady() {
    steadyAt = performance.now() + STEADY_MS;
    const watched = byId("watched");
    watched.classList.add("moving");
    setTimeout(() => watched.classList.remove("moving"), STEADY_MS);
  }

  choose(cases()[0]);
  fade();
})();
