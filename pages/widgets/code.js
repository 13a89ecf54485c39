// The browser's half of code.py. The text area's own text is invisible, and a coloured copy is drawn behind it.
// Streamlit drops a script in which a "less than" sign stands straight before a letter.
if (!window.assayCode) {
  window.assayCode = true;
  const BOX = '[class*="st-key-assay-code-"] textarea';
  // A line of more pieces than this is drawn in one colour, so that typing stays quick.
  const MOST_PIECES = 2000;
  const VARIABLE = /\{\{[^{}"\n]+\}\}/;
  const AT_VARIABLES = new RegExp(`(${VARIABLE.source})`);
  const NUMBER = /\b\d[\w.]*/;
  const words = (list) => new RegExp(`\\b(?:${list.replaceAll(" ", "|")})\\b`);

  // The first kind that matches wins. A string that isn't closed matches too, so nothing is read twice.
  const LANGUAGES = {
    python: {
      indent: "    ",
      opens: /[:([{]$/,
      kinds: {
        comment: /#.*/,
        string: /"""(?:\\[^]?|[^\\])*?(?:"""|$)|'''(?:\\[^]?|[^\\])*?(?:'''|$)|"(?:\\[^]?|[^"\\\n])*"?|'(?:\\[^]?|[^'\\\n])*'?/,
        keyword: words(
          "and as assert async await break class continue def del elif else except finally for from global if " +
            "import in is lambda nonlocal not or pass raise return try while with yield True False None",
        ),
        number: NUMBER,
        name: /\b[A-Za-z_]\w*(?=\()/,
      },
    },
    json: {
      indent: "  ",
      opens: /[[{]$/,
      kinds: { string: /"(?:\\.?|[^"\\\n])*"?/, variable: VARIABLE, keyword: words("true false null"), number: NUMBER },
    },
  };
  const languageOf = (box) => LANGUAGES[box.closest('[class*="st-key-assay-code-python"]') ? "python" : "json"];

  // Each line as a list of [text, kind].
  function read(text, { kinds }) {
    const lines = [[]];
    const add = (piece, kind) =>
      piece.split("\n").forEach((part, index) => {
        if (index) lines.push([]);
        if (part) lines.at(-1).push([part, kind]);
      });
    const any = new RegExp(Object.values(kinds).map(({ source }) => `(${source})`).join("|"), "g");
    const colon = /[ \t]*:/y;
    let end = 0;
    for (const found of text.matchAll(any)) {
      add(text.slice(end, found.index));
      end = colon.lastIndex = found.index + found[0].length;
      const kind = Object.keys(kinds)[found.slice(1).findIndex(Boolean)];
      if (kind === "string" && kinds.variable) {
        const own = colon.test(text) ? "name" : kind;
        found[0].split(AT_VARIABLES).forEach((part, index) => add(part, index % 2 ? "variable" : own));
      } else add(found[0], kind);
    }
    add(text.slice(end));
    return lines;
  }

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  const layers = new Map();
  const resizes = new ResizeObserver((changes) => changes.forEach(({ target }) => draw(target)));

  function attach(box) {
    const [numbers, text] = [element("div", ""), element("div", "")];
    const frames = [element("div", "assay-code-numbers", numbers), element("div", "assay-code-text", text)];
    const layer = element("div", "assay-code-layer", ...frames);
    layer.setAttribute("aria-hidden", "true");
    layer.translate = box.spellcheck = false;
    box.parentElement.append(layer);
    const show = (how) => (box.parentElement.dataset.assayCode = how);
    show("shown");
    box.addEventListener("compositionstart", () => show("composing"));
    box.addEventListener("compositionend", () => show("shown"));
    for (const change of ["input", "scroll"]) box.addEventListener(change, () => draw(box));
    box.addEventListener("keydown", indent);
    layers.set(box, { numbers, text });
    resizes.observe(box);
  }

  // Only the lines in view are drawn.
  function draw(box) {
    const layer = layers.get(box);
    if (!layer || !box.isConnected) return;
    if (layer.value !== box.value) {
      layer.value = box.value;
      layer.lines = read(box.value, languageOf(box));
      box.parentElement.style.setProperty("--gutter", `${Math.max(2, String(layer.lines.length).length) * 8 + 18}px`);
    }
    const style = getComputedStyle(box);
    const [height, padding] = [parseFloat(style.lineHeight), parseFloat(style.paddingTop)];
    const first = Math.max(0, Math.floor((box.scrollTop - padding) / height));
    const shown = layer.lines.slice(first, first + Math.ceil(box.clientHeight / height) + 1);
    const pieces = shown.map((line) =>
      line.length > MOST_PIECES
        ? [line.map(([text]) => text).join("")]
        : line.map(([text, kind]) => (kind ? element("span", kind, text) : text)),
    );
    layer.text.replaceChildren(...pieces.map((line) => element("div", "", ...line, "\n")));
    layer.numbers.textContent = shown.map((_line, index) => first + index + 1).join("\n");
    layer.numbers.style.marginTop = layer.text.style.marginTop = `${padding + first * height - box.scrollTop}px`;
    layer.text.style.marginLeft = `${padding - box.scrollLeft}px`;
    layer.numbers.parentElement.style.height = layer.text.parentElement.style.height = `${box.clientHeight}px`;
    layer.text.parentElement.style.width = `${box.clientWidth}px`;
  }

  // Tab indents and Enter keeps the indentation. Shift+Tab leaves the box, unless several lines are selected.
  function indent(event) {
    // Safari ends a composition before it reports the key that did so, with code 229.
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.keyCode === 229) return;
    const box = event.target;
    const { value, selectionStart: start, selectionEnd: end } = box;
    const { indent: step, opens } = languageOf(box);
    const line = value.slice(0, start).split("\n").pop();
    // As if typed, so that Undo and Streamlit both know of it.
    const type = (text) => {
      event.preventDefault();
      document.execCommand("insertText", false, text);
    };
    if (event.key === "Enter") type(`\n${line.match(/^[ \t]*/)[0]}${opens.test(line.trimEnd()) ? step : ""}`);
    if (event.key !== "Tab") return;
    if (start === end && !event.shiftKey) type(step);
    else if (!event.shiftKey || value.slice(start, end).includes("\n")) {
      const [from, to] = [start - line.length, value[end - 1] === "\n" ? end - 1 : end];
      const [old, put] = event.shiftKey ? [`^(?: {1,${step.length}}|\t)`, ""] : ["^(?=.)", step];
      const moved = value.slice(from, to).replace(new RegExp(old, "gm"), put);
      box.setSelectionRange(from, to);
      type(moved);
      box.setSelectionRange(from, from + moved.length);
    }
  }

  // Streamlit makes, refills and removes boxes without any event.
  function follow() {
    for (const box of layers.keys()) {
      if (box.isConnected) continue;
      layers.delete(box);
      resizes.unobserve(box);
    }
    for (const box of document.querySelectorAll(BOX)) {
      if (!layers.has(box)) attach(box);
      if (layers.get(box).value !== box.value) draw(box);
    }
  }
  new MutationObserver(follow).observe(document.body, { childList: true, characterData: true, subtree: true });
  follow();
}
