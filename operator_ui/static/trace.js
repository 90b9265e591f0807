// Opens the trace viewer in its own origin, which has no session, and hands it one trace.
"use strict";
(() => {
  const origin = document.currentScript.dataset.viewer;
  const opened = new WeakMap();

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-trace]");
    const viewer = link && open(`${origin}/trace-viewer/index.html`);
    if (!viewer) return;
    event.preventDefault();
    opened.set(viewer, link.dataset.trace);
  });

  addEventListener("message", async ({ source, data }) => {
    if (!opened.has(source) || data?.method !== "ready") return;
    const reply = await fetch(opened.get(source));
    if (!reply.ok || reply.redirected) return source.close(), location.reload();
    source.postMessage({ method: "load", params: { trace: await reply.blob() } }, origin);
  });
})();
