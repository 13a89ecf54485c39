function (ready, typingIn, pastingIn) {
  /* The browser's half of grid.py. It is sent as one line, so it needs its semicolons and block comments. */
  const api = ready.api;
  let state = null;
  let pending = [];
  let opened = null;
  let columnsDrawn = "";
  let timer = null;
  let burst = null;
  let offline = false;
  let shown = [];
  let pasting = false;
  const typing = typingIn(api, draw);
  pastingIn(api, typing, () => Boolean(state?.adds), pasted);
  const badge = document.body.appendChild(document.createElement("div"));
  badge.id = "saving";

  const unique = () => Array.from(crypto.getRandomValues(new Uint32Array(4))).join("-");
  const blankAsNull = (value) => (value === undefined || value === "" ? null : value);
  const post = (type, more) => window.parent.postMessage({ isStreamlitMessage: true, type: type, ...more }, "*");

  const stored = () => JSON.parse(sessionStorage.getItem("grid:" + state.key) ?? "[]");

  /* Another person's edits stay where they are, until that person is back. */
  function keep() {
    badge.textContent = pending.length ? state.texts.saving : "";
    sessionStorage.setItem("grid:" + state.key, JSON.stringify([...stored().filter((edit) => edit.owner !== state.owner), ...pending]));
  }

  function send(patience) {
    const sorted = api.getColumnState().find((column) => column.sort);
    const value = {
      nonce: unique(),
      edits: pending,
      opened: opened,
      selected: api.getSelectedRows().map((row) => row.id),
      selectionRound: state.selectionRound,
      sort: sorted ? { field: sorted.colId, descending: sorted.sort === "desc" } : null,
    };
    post("streamlit:setComponentValue", { value: value, dataType: "json" });
    opened = null;
    clearTimeout(burst);
    burst = null;
    clearTimeout(timer);
    timer = setTimeout(() => pending.length && send(Math.min(patience * 2, 16000)), patience);
  }
  const sendNow = () => state && send(4000);

  function record(change) {
    const field = change.colDef.field;
    const edit = { id: unique(), owner: state.owner, row: change.data.id, field: field, old: blankAsNull(change.oldValue), new: blankAsNull(change.newValue) };
    if (String(edit.old ?? "") === String(edit.new ?? "")) return false;
    change.data[field] = edit.new;
    pending.push(edit);
    if (pasting) return true;
    keep();
    /* Each sending redraws the page, so a burst of edits goes in a few. */
    if (pending.length === 1) sendNow();
    else burst = burst ?? setTimeout(sendNow, 800);
    return true;
  }

  function pasted(cells, rest) {
    pasting = true;
    cells.forEach((cell) => cell.row.setDataValue(cell.field, cell.value));
    pasting = false;
    if (rest) pending.push({ id: unique(), owner: state.owner, rest: { ...rest, more: state.more } });
    keep();
    if (pending.length) sendNow();
  }

  class Attachments {
    init(cell) {
      this.line = Object.assign(document.createElement("div"), { className: "attachments" });
      (cell.value ?? []).forEach((item) => {
        const file = { textContent: item.name, ...(item.url ? { href: item.url, target: "_blank", rel: "noopener noreferrer" } : {}) };
        const image = { src: item.thumbnail, alt: item.name, onclick: () => window.parent.assayEnlarge(item.url, item.name) };
        this.line.appendChild(Object.assign(document.createElement(item.thumbnail ? "img" : "a"), { title: item.name }, item.thumbnail ? image : file));
      });
    }
    getGui() { return this.line; }
    refresh() { return false; }
  }

  function definition(column) {
    const label = (value) => (column.choices ? column.choices[value ?? ""] ?? value : value) ?? "";
    const editor = column.choices
      ? {
          cellEditor: "agSelectCellEditor", cellEditorParams: { values: Object.keys(column.choices) }, singleClickEdit: true,
          /* For a value that isn't listed, the list would choose its first, and save that when it closes. */
          valueGetter: (cell) => cell.data[column.field] ?? "",
        }
      : column.long
        ? { cellEditor: "agLargeTextCellEditor", cellEditorPopup: true, cellEditorParams: { maxLength: 1e9, rows: 6, cols: 60 } }
        : { cellEditor: "agTextCellEditor" };
    /* A one-line box would drop the line breaks of a value that has some. */
    const roomy = { component: "agLargeTextCellEditor", popup: true, params: { maxLength: 1e9, rows: 6, cols: 60 } };
    return {
      context: column, colId: column.field, field: column.field, headerName: column.header, headerTooltip: column.header,
      editable: column.editable, sortable: column.sortable, comparator: () => 0, cellDataType: false,
      initialPinned: column.pinned ? "left" : null, initialWidth: column.width ?? undefined,
      initialFlex: column.width ? undefined : 1, minWidth: column.width ? 50 : 170,
      headerClass: [column.editable ? "editable" : "", column.numeric ? "ag-right-aligned-header" : ""].filter(Boolean),
      cellClass: [column.opens ? "opens" : "", column.numeric ? "number" : "", column.editable ? (column.choices ? "picked" : "typed") : ""].filter(Boolean),
      cellClassRules: Object.fromEntries(["good", "bad", "muted"].map((tone) => [tone, (cell) => (column.tones ?? {})[cell.value] === tone])),
      valueSetter: record, valueFormatter: (cell) => String(label(cell.value)).slice(0, 400),
      tooltipValueGetter: (cell) => (String(cell.value ?? "").length > 16 ? String(cell.value).slice(0, 1500) : null),
      onCellClicked: (cell) => { if (column.opens) { opened = { id: unique(), row: cell.data.id }; sendNow(); } },
      cellEditorSelector: (cell) => (/[\r\n]/.test(cell.value ?? "") ? roomy : undefined),
      ...editor,
      ...(column.attachments ? { cellRenderer: Attachments, valueFormatter: () => "", tooltipValueGetter: () => null } : {}),
    };
  }

  function draw() {
    /* New rows would close an open editor, so they wait for it. */
    if (!state || api.getEditingCells().length || typing.busy()) return;
    const columns = JSON.stringify(state.columns);
    if (columns !== columnsDrawn) {
      columnsDrawn = columns;
      api.setGridOption("columnDefs", state.columns.map(definition));
    }
    const rows = state.rows.map((row) => {
      const wanted = { ...row };
      pending.filter((edit) => edit.row === row.id).forEach((edit) => { wanted[edit.field] = edit.new; });
      const drawn = api.getRowNode(row.id);
      return drawn && JSON.stringify(drawn.data) === JSON.stringify(wanted) ? drawn.data : wanted;
    });
    const focused = document.hasFocus() && document.activeElement.closest(".ag-cell");
    const at = focused && { row: focused.closest(".ag-row").getAttribute("row-id"), field: focused.getAttribute("col-id") };
    const index = at && api.getRowNode(at.row)?.rowIndex;
    api.setGridOption("rowData", rows);
    /* The grid would keep the focus at its index, where another row may now stand. */
    const moved = at && api.getRowNode(at.row);
    if (moved && moved.rowIndex !== index) api.setFocusedCell(moved.rowIndex, at.field);
    if (at && !moved) { api.clearFocusedCell(); document.activeElement.blur(); }
    if (rows.length && !rows.some((row) => shown.includes(row.id))) api.ensureIndexVisible(0);
    shown = rows.map((row) => row.id);
  }

  function paint(theme) {
    const colours = {
      "--ag-background-color": theme.backgroundColor, "--ag-foreground-color": theme.textColor,
      "--ag-accent-color": theme.primaryColor, "--ag-header-background-color": theme.secondaryBackgroundColor,
      "--ag-font-family": theme.font, "--ag-browser-color-scheme": theme.base,
      "--good": theme.base === "dark" ? "#5eead4" : "#0f766e", "--bad": theme.base === "dark" ? "#fca5a5" : "#b91c1c",
    };
    Object.entries(colours).forEach(([name, value]) => document.body.style.setProperty(name, value));
  }

  /* A frame doesn't inherit the fonts that its page has loaded. */
  const fonts = [...window.parent.document.styleSheets].filter((sheet) => sheet.href?.startsWith(location.origin)).flatMap((sheet) =>
    [...sheet.cssRules].filter((rule) => rule.type === CSSRule.FONT_FACE_RULE).map((rule) =>
      rule.cssText.replace(/url\("([^"]+)"\)/g, (whole, path) => `url("${new URL(path, sheet.href)}")`)));

  document.head.appendChild(document.createElement("style")).textContent = [
    ...fonts,
    "body { --ag-font-size: 14px; --ag-data-font-size: 14px; --ag-header-font-size: 14px; --ag-cell-horizontal-padding: 10px; }",
    ".ag-root-wrapper, .ag-header, .ag-cell, .ag-popup, .ag-tooltip, .ag-popup textarea, #saving { font-family: var(--ag-font-family); }",
    ".ag-cell { display: flex; align-items: center; } .ag-cell-wrapper { width: 100%; }",
    ".ag-cell:not(.ag-cell-inline-editing) .ag-cell-value { white-space: pre-line; overflow-wrap: anywhere; line-height: 17px; display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; }",
    ".number { text-align: right; font-variant-numeric: tabular-nums; } .good { color: var(--good); } .bad { color: var(--bad); } .muted { opacity: 0.65; }",
    ".opens { color: var(--good); cursor: pointer; } .opens:hover { text-decoration: underline; }",
    ".editable .ag-header-cell-text::after { content: ' ✎'; opacity: 0.6; } .ag-tooltip { max-width: 520px; white-space: pre-wrap; }",
    "#typing { position: absolute; inset: 0; width: 100%; height: 100%; box-sizing: border-box; padding: 2px 9px; border: 0; outline: 0; resize: none; font: inherit; line-height: 17px; color: var(--ag-foreground-color); background: var(--ag-background-color); opacity: 0; pointer-events: none; } #typing.shown { opacity: 1; pointer-events: auto; }",
    ".attachments { display: flex; align-items: center; gap: 4px; overflow-x: auto; scrollbar-width: none; white-space: nowrap; } .attachments a { color: var(--good); } .attachments img { flex: none; width: 48px; height: 32px; object-fit: cover; border: 1px solid #8885; border-radius: 3px; cursor: zoom-in; }",
    "#empty::after { content: var(--empty); }",
    "#saving { position: fixed; right: 18px; bottom: 18px; font-size: 12px; color: var(--ag-foreground-color); }",
  ].join(" ");

  window.addEventListener("message", (message) => {
    if (message.source !== window.parent || message.data.type !== "streamlit:render") return;
    const before = state;
    const next = message.data.args.pro_assets[0].assay;
    const arrived = before?.owner !== next.owner;
    /* What is half typed is still the last person's. */
    if (before && arrived) finish();
    state = next;
    document.documentElement.lang = state.language;
    window.frameElement.dataset.grid = state.key;
    if (arrived) pending = stored().filter((edit) => edit.owner === state.owner);
    pending = pending.filter((edit) => !state.acknowledged.includes(edit.id));
    keep();
    paint(message.data.theme);
    document.body.style.setProperty("--empty", JSON.stringify(state.texts.empty));
    post("streamlit:setFrameHeight", { height: message.data.args.height });
    draw();
    if (before && before.selectionRound !== state.selectionRound) api.deselectAll();
    if (!before && state.sort) api.applyColumnState({ state: [{ colId: state.sort[0], sort: state.sort[1] ? "desc" : "asc" }] });
    if (arrived && (pending.length || state.hasSelection)) sendNow();
    /* Streamlit disables the page while it has no connection. */
    if (offline && !message.data.disabled && pending.length) sendNow();
    offline = message.data.disabled;
  });
  api.addEventListener("cellEditingStopped", draw);
  api.addEventListener("selectionChanged", sendNow);
  api.addEventListener("sortChanged", () => { sendNow(); if (shown.length) api.ensureIndexVisible(0); });
  api.addEventListener("cellEditingStarted", (cell) => {
    const list = document.querySelector(".ag-cell-inline-editing .ag-picker-field-wrapper");
    if (list && cell.event && cell.event.type === "click") list.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
  });
  const finish = () => { typing.finish(); api.stopEditing(); if (burst) sendNow(); };
  window.addEventListener("blur", finish);
  window.addEventListener("pagehide", finish);
  window.addEventListener("beforeunload", (leaving) => {
    finish();
    if (pending.length) leaving.preventDefault();
  });
  /* The first render came before this listener did, so ask for it again. */
  post("streamlit:componentReady", { apiVersion: 1 });
}
