// The browser's half of keystrokes.py: text goes to the server as it is typed, and again until the server has it.
(route) => {
  if (window.assayForms) return;
  const GAP_MS = 250;
  const waiting = (window.assayForms = new Map());
  let busy = false;
  let count = 0;

  async function post(key, typed) {
    const body = JSON.stringify([key, ...typed]);
    // A browser refuses to send much more than this from a page that is closing.
    const reply = await fetch(route, { method: "POST", body, keepalive: body.length < 20000 }).catch(() => null);
    const again = !reply || reply.status === 401 || reply.status >= 500;
    if (!again && waiting.get(key) === typed) waiting.delete(key);
  }

  async function send() {
    if (busy) return;
    busy = true;
    while (waiting.size) {
      for (const [key, typed] of [...waiting]) await post(key, typed);
      await new Promise((resume) => setTimeout(resume, GAP_MS));
    }
    busy = false;
  }
  const sendAtOnce = () => waiting.forEach((typed, key) => post(key, typed));

  document.addEventListener("input", ({ target }) => {
    const isText = target.closest?.('[data-testid="stTextInput"], [data-testid="stTextArea"]') && target.type !== "password";
    const isNumber = target.closest?.('[data-testid="stNumberInput"]');
    const key = (isText || isNumber) && target.closest('[class*="st-key-form-"]')?.className.match(/st-key-(form-[0-9a-f-]+)/)?.[1];
    if (!key) return;
    const value = isText ? target.value : target.value.trim() ? Number(target.value) : null;
    waiting.set(key, [value, ++count]);
    send();
  }, true);
  document.addEventListener("focusout", sendAtOnce, true);
  for (const leaving of ["beforeunload", "pagehide", "popstate"]) addEventListener(leaving, sendAtOnce, true);
}
