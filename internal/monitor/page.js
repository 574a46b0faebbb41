"use strict";
// Swaps in a fresh copy of the page, which keeps the reader's place where a reload would not.
async function refresh() {
  if (!document.hidden && getSelection().isCollapsed) {
    let main = null;
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      main = response.ok ? fresh.querySelector("main") : null;
      if (main) {
        document.title = fresh.title;
        document.querySelector("main").replaceWith(main);
      }
    } catch {
      // The banner says so.
    }
    document.getElementById("offline").hidden = main !== null;
    document.body.className = main ? "fresh" : "stale";
  }
  setTimeout(refresh, 2000);
}
setTimeout(refresh, 2000);
