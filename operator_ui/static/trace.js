// Hands the trace to the viewer, which runs in another origin and can fetch no evidence itself.
"use strict";
(() => {
  const viewer = document.getElementById("viewer");
  if (!viewer) return;
  const { origin } = new URL(viewer.dataset.src);
  const stuck = document.getElementById("stuck");
  const timer = setTimeout(() => (stuck.hidden = false), 15000);
  addEventListener("message", async (event) => {
    if (event.source !== viewer.contentWindow || event.data?.method !== "ready") return;
    const reply = await fetch(viewer.dataset.trace);
    if (!reply.ok || reply.redirected) return location.reload();
    viewer.contentWindow.postMessage({ method: "load", params: { trace: await reply.blob() } }, origin);
    clearTimeout(timer);
    stuck.hidden = true;
  });
  viewer.src = viewer.dataset.src;
})();
