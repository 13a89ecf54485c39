// The timeline scrolls by itself. For each new result, start it at the turn that is annotated, or else at the top.
if (!window.assayTimeline) {
  const SETTLE_MS = 1500;
  const shown = (window.assayTimeline = { box: null, result: null, since: 0 });

  // Streamlit draws a page piece by piece, so this follows it for a moment, unless the reader takes over.
  function follow() {
    const marker = document.getElementById("assay-timeline");
    const box = document.querySelector(".st-key-timeline");
    if (!marker || !box) return;
    if (marker.dataset.result !== shown.result || box !== shown.box) {
      Object.assign(shown, { box, result: marker.dataset.result, since: Date.now() });
    }
    if (Date.now() - shown.since > SETTLE_MS) return;
    const turn = box.querySelector(".st-key-turn-own");
    if (!turn) return box.scrollTo(0, 0);
    const room = Math.min(box.clientHeight, window.innerHeight - box.getBoundingClientRect().top);
    const { top, height } = turn.getBoundingClientRect();
    box.scrollTop += top - box.getBoundingClientRect().top - Math.max(room - height - 16, 0);
  }

  new MutationObserver(() => requestAnimationFrame(follow)).observe(document.body, { childList: true, subtree: true });
  for (const name of ["wheel", "pointerdown", "touchstart"]) {
    window.addEventListener(name, () => (shown.since = 0), { capture: true, passive: true });
  }
  follow();
}
