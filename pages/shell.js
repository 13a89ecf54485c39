if (!window.assayShell) {
  window.assayShell = true;

  // Streamlit ignores a click on the open page's menu item. From deeper in that page, it should lead to its start.
  const toStart = (click) => {
    const item = click.target.closest?.('[data-testid="stTopNavLink"][aria-current="page"]');
    if (!item || !location.search || click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    click.stopPropagation();
    history.pushState(null, "", location.pathname);
    dispatchEvent(new PopStateEvent("popstate"));
  };
  document.addEventListener("click", toStart, true);

  // Streamlit moves to another page in two steps, the query and then the path. Back must not stop between them.
  const push = history.pushState.bind(history);
  let halfway = false;
  history.pushState = (state, title, url) => {
    const { pathname, search } = new URL(url, location.href);
    const replaces = search === location.search && (halfway || pathname === location.pathname);
    halfway = !replaces && pathname === location.pathname;
    replaces ? history.replaceState(state, title, url) : push(state, title, url);
  };
  for (const act of ["pointerdown", "keydown", "popstate"]) addEventListener(act, () => (halfway = false), true);

  // A tab whose sign-in has ended can't connect again, and Streamlit would show the refusal as raw JSON.
  setInterval(async () => {
    const app = document.querySelector("[data-test-connection-state]");
    if (!app || app.dataset.testConnectionState === "CONNECTED") return;
    const reply = await fetch(location.href, { method: "HEAD", redirect: "manual" }).catch(() => null);
    if (reply?.type === "opaqueredirect") location.reload();
  }, 1000);
}
