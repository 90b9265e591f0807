// Videos in step, pictures that enlarge, and times in the reader's zone. Reports embed this file.
"use strict";
(() => {
  const videosOf = (element) => [...element.querySelectorAll("[data-in-step] video")];
  const partners = (video) => {
    const pair = video.closest?.("[data-in-step]");
    return pair ? videosOf(pair).filter((other) => other !== video) : [];
  };
  const play = (video) => video.play().catch(() => {});

  // The two videos differ in length. The shorter one holds its last frame while the other goes on.
  function follow({ target: leader, type }) {
    for (const other of partners(leader)) {
      const end = other.duration || Infinity;
      const over = leader.currentTime >= end - 0.05;
      const time = Math.min(leader.currentTime, end);
      // Being put at its own end is no wish of the viewer's, and must not drag the longer one back.
      if (leader.currentTime >= leader.duration - 0.05) continue;
      if (type === "ratechange") other.playbackRate = leader.playbackRate;
      else if (Math.abs(other.currentTime - time) > 0.25 && !leader.following) {
        other.following = true;
        other.currentTime = time;
      }
      if (type === "pause") other.pause();
      else if (!leader.paused && other.paused && !over) play(other);
    }
  }
  for (const type of ["play", "pause", "seeking", "ratechange"]) {
    document.addEventListener(type, follow, true);
  }
  document.addEventListener("seeked", ({ target }) => (target.following = false), true);

  function label({ target }) {
    const section = target.closest?.(".requirement");
    const button = section?.querySelector("[data-play]");
    if (!button) return;
    const playing = videosOf(section).some((video) => !video.paused);
    button.textContent = playing ? "Pause" : "Play before and after";
  }
  for (const type of ["play", "pause"]) document.addEventListener(type, label, true);

  function toggle(videos) {
    if (videos.some((video) => !video.paused)) return videos.forEach((video) => video.pause());
    if (videos.every((video) => video.ended)) videos.forEach((video) => (video.currentTime = 0));
    videos.filter((video) => !video.ended).forEach(play);
  }

  // A browser's controls cover the caption, so they show only while the video is being handled.
  function tuck(handled) {
    for (const video of document.querySelectorAll(".requirement:has([data-play]) .pair video")) {
      video.tabIndex = 0;
      video.controls = video === handled || video === document.fullscreenElement;
    }
  }
  for (const type of ["pointerover", "focusin"]) document.addEventListener(type, (e) => tuck(e.target));

  function enlarge(image) {
    const dialog = document.createElement("dialog");
    dialog.className = "zoom";
    dialog.append(image.cloneNode());
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  }

  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-play]")) toggle(videosOf(target.closest(".requirement")));
    const picture = target.closest("[data-zoom]");
    if (picture) enlarge(picture.querySelector("img"));
  });

  const UNITS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
  const FORMATS = { local: { dateStyle: "medium", timeStyle: "medium" }, clock: { timeStyle: "medium" } };
  function tellTimes(selector = "time[data-as]") {
    for (const element of document.querySelectorAll(selector)) {
      const date = new Date(element.dateTime);
      const seconds = Math.max(1, (Date.now() - date) / 1000);
      const [size, unit] = UNITS.find(([size]) => seconds >= size);
      const format = FORMATS[seconds > 43200 ? "local" : element.dataset.as];
      element.textContent =
        element.dataset.as === "age" ? `${Math.floor(seconds / size)} ${unit}` : date.toLocaleString([], format);
    }
  }
  // A long value scrolls, and on a page its first lines are the menu and not what changed.
  function showChanges() {
    for (const value of document.querySelectorAll(".value:has(mark):not([data-placed])")) {
      const box = value.getBoundingClientRect();
      const mark = value.querySelector("mark").getBoundingClientRect();
      if (!box.height) continue;
      if (mark.top > box.top + box.height / 2) value.scrollTop = mark.top - box.top - 24;
      value.dataset.placed = "";
    }
  }
  document.addEventListener("toggle", showChanges, true);

  const refresh = () => (tellTimes(), tuck(null), showChanges());
  refresh();
  setInterval(tellTimes, 5000, "time[data-as=age]");
  document.addEventListener("htmx:afterSwap", refresh);
})();
