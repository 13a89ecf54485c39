// The browser's half of keys.py. Presses that reach the server together lose their order, so early ones stop here.
if (!window.assayKeys) {
  const PATIENCE_MS = 8000;
  const keys = (window.assayKeys = { turn: null, at: 0, timer: null });
  const notice = () => document.getElementById("assay-keys");
  const shown = Object.assign(document.createElement("div"), { id: "assay-early", role: "status" });
  const unanswered = () => (notice()?.dataset.turn ?? keys.turn) === keys.turn && PATIENCE_MS > Date.now() - keys.at;
  // A result is drawn from the top down, so for a moment the buttons may be those of the one before.
  const halfDrawn = () => [...document.querySelectorAll('[class*="st-key-key-"]')].some(
    (button) => button.className.match(/st-key-key-\w+-(\d+)/)?.[1] !== notice()?.dataset.result);

  function refuse(event) {
    event.stopImmediatePropagation();
    // Outside the page's own elements, which the next case replaces.
    document.body.appendChild(shown).textContent = notice()?.textContent ?? shown.textContent;
    clearTimeout(keys.timer);
    keys.timer = setTimeout(() => shown.remove(), 4000);
  }

  window.addEventListener("click", (event) => {
    if (!event.target.closest?.('[class*="st-key-key-"] button:enabled')) return;
    if (unanswered() || halfDrawn()) return refuse(event);
    Object.assign(keys, { turn: notice()?.dataset.turn, at: Date.now() });
  }, true);

  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.isComposing && event.target.closest?.(".st-key-annotation-form")) event.target.blur();
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest?.("input, textarea, [role=dialog], [role=listbox]")) return;
    const shortcut = event.key.startsWith("Arrow") ? event.key.slice(5) : event.key.toUpperCase();
    const button = /^\w+$/.test(shortcut) && document.querySelector(`[class*="st-key-key-${shortcut}-"] button:enabled`);
    if (!button) return;
    event.stopImmediatePropagation();
    event.preventDefault();
    if (!event.repeat) button.click();
  }, true);
}
