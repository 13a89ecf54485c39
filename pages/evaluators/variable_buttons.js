// Streamlit can't tell where the cursor is, so a variable is inserted here, as if it had been typed.
if (!window.assayVariableButtons) {
  window.assayVariableButtons = true;
  const chip = (event) => event.target.closest?.("[data-assay-insert]");
  document.addEventListener("mousedown", (event) => chip(event) && event.preventDefault());
  document.addEventListener("click", (event) => {
    const box = chip(event)?.closest('[class*="st-key-assay-variables"]').querySelector("textarea");
    if (!box) return;
    if (document.activeElement !== box && box.selectionEnd === 0) box.selectionStart = box.value.length;
    box.focus();
    document.execCommand("insertText", false, chip(event).dataset.assayInsert);
  });
}
