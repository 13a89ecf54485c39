function (api, typing, canAdd, take) {
  /* A block from a spreadsheet fills cells from the focused one. `take` gets the cells to set, and what found no cell. */
  const MOST_ROWS = 5000;
  const MOST_CHARACTERS = 1000000;

  /* Excel quotes a cell only for a tab or line break in it, so other quotation marks are the cell's own. */
  function parse(text) {
    const [quoted, bare] = [/"([^"]*(?:""[^"]*)*)"(?=[\t\n]|$)/y, /[^\t\n]{0,}/y];
    const rows = [[]];
    for (let at = 0; at <= text.length; at += 1) {
      quoted.lastIndex = bare.lastIndex = at;
      const inner = quoted.exec(text);
      const found = inner && /[\t\n]|""/.test(inner[1]) ? inner : bare.exec(text);
      rows.at(-1).push(found === inner ? inner[1].replaceAll('""', '"') : found[0]);
      at += found[0].length;
      if (text[at] === "\n") rows.push([]);
    }
    return rows;
  }

  /* What the column stores for this text, or undefined if it takes none such. */
  function stored(column, text) {
    if (!column?.editable) return undefined;
    if (!column.choices) return text;
    const wanted = text.trim().toLowerCase();
    return Object.entries(column.choices).find((choice) => choice.some((word) => word.toLowerCase() === wanted))?.[0];
  }

  function fill(block, top, columns) {
    const room = api.getDisplayedRowCount() - top;
    const [cells, skipped] = [[], []];
    block.forEach((texts, down) => texts.forEach((text, across) => {
      const [column, row] = [columns[across], down < room && api.getDisplayedRowAtIndex(top + down)];
      const value = stored(column, text);
      const shown = row && column ? String(row.data[column.field] ?? "") : "";
      if (value === undefined && text.trim() && text !== shown && text !== column?.choices?.[shown]) skipped.push(text);
      if (value !== undefined && row) cells.push({ row: row, field: column.field, value: value });
    }));
    const below = block.slice(room).filter((texts) => texts.some((text) => text.trim()));
    const fields = columns.map((column) => (column.editable ? column.field : null));
    take(cells, skipped.length || below.length ? { skipped: skipped, below: below, fields: fields } : null);
  }

  document.addEventListener("paste", (paste) => {
    const text = paste.clipboardData.getData("text/plain").replace(/\r\n?/g, "\n").replace(/\n$/, "");
    const html = paste.clipboardData.getData("text/html");
    /* As in Excel, a cell that is being written in takes all of it. So do paragraphs from a web page or a document. */
    if (!text || typing.busy() || paste.target.closest?.(".ag-large-text")) return;
    if (html && !/<table/i.test(html) && !text.includes("\t") && paste.target.id === "typing") return;
    const focused = api.getDisplayedRowCount() ? api.getFocusedCell() : null;
    /* A spreadsheet's block has no cell for the thumbnails, so it passes over them. */
    const counts = (column) => column && (!column.attachments || column.field === focused?.column.getColId());
    const columns = api.getAllDisplayedColumns().map((column) => column.getColDef().context).filter(counts);
    if (!focused && (api.getDisplayedRowCount() || !canAdd())) return;
    const block = parse(text);
    if (focused && block.length === 1 && block[0].length === 1) {
      if (paste.target.id !== "typing") return;
      paste.preventDefault();
      return document.execCommand("insertText", false, block[0][0]);
    }
    paste.preventDefault();
    api.stopEditing(true);
    if (block.length > MOST_ROWS || text.length > MOST_CHARACTERS) return take([], { tooLarge: true });
    const first = columns.findIndex((column) => (focused ? column.field === focused.column.getColId() : column.editable));
    fill(block, focused?.rowIndex ?? 0, columns.slice(Math.max(first, 0)));
  }, true);
}
