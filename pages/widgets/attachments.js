if (!window.assayEnlarge) {
  const box = document.body.appendChild(document.createElement("dialog"));
  box.id = "assay-enlarged";
  // A dialog of Streamlit's makes all that is outside it inert, but for this.
  box.dataset.reactAriaTopLayer = "true";
  window.assayEnlarge = (url, name) => {
    box.replaceChildren(Object.assign(new Image(), { src: url, alt: name }));
    box.showModal();
  };
  addEventListener("popstate", () => box.close());

  // While it is open, no click or key may reach the dialog or the shortcuts behind it.
  const guard = (event) => {
    const opener = event.type === "click" && !box.open && event.target.closest?.("[data-assay-enlarge]");
    if (opener) window.assayEnlarge(opener.dataset.assayEnlarge, opener.title);
    if (!box.open) return;
    event.stopImmediatePropagation();
    if (!opener && (event.type === "click" || event.key === "Escape")) {
      event.preventDefault();
      box.close();
    }
  };
  for (const kind of ["pointerdown", "pointerup", "mousedown", "mouseup", "click", "keydown"]) addEventListener(kind, guard, true);

  // A pasted picture goes to the picker nearest to the focus. Excel copies a cell as both text and a picture.
  addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    if (!files.length || (types.includes("text/plain") && event.target.matches?.("input, textarea"))) return;
    const picker = '[class*="st-key-assay-attach-"] input[type="file"]';
    let around = event.target;
    while (around && !around.querySelector(picker)) around = around.parentElement;
    const input = around && [...around.querySelectorAll(picker)].pop();
    if (!input) return;
    event.preventDefault();
    input.files = files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
