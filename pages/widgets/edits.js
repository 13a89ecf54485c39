// The browser's half of the courier in edits.py. A grid keeps its unsaved edits in sessionStorage.
export default function ({ data, setStateValue }) {
  const stored = (key) => JSON.parse(sessionStorage.getItem("grid:" + key) ?? "[]");
  const queueOf = (key) => stored(key).filter((edit) => edit.owner === data.owner);
  const drawn = (key) => [...document.querySelectorAll("iframe")].some((frame) => frame.dataset.grid === key);
  for (const key of data.grids.filter((key) => !drawn(key))) {
    const waiting = stored(key).filter((edit) => !data.acknowledged.includes(edit.id));
    sessionStorage.setItem("grid:" + key, JSON.stringify(waiting));
  }

  const courier = (window.assayCourier ??= { sentAt: 0 });
  courier.waiting = () => data.grids.filter((key) => queueOf(key).length);
  courier.left = () => courier.waiting().filter((key) => !drawn(key));
  courier.send = () => {
    const keys = courier.left();
    if (!keys.length || Date.now() - courier.sentAt < 4000) return;
    courier.sentAt = Date.now();
    setStateValue("queues", { ...Object.fromEntries(keys.map((key) => [key, queueOf(key)])), "": [courier.sentAt] });
  };
  if (!courier.timer) {
    courier.timer = setInterval(() => courier.send(), 300);
    window.addEventListener("beforeunload", (leaving) => courier.left().length && leaving.preventDefault());
    holdClicks(courier);
  }
}

// A click on a button also ends an edit, and Streamlit may drop either for the other. So the click waits its turn.
function holdClicks(courier) {
  const holderOf = (event) => event.target.closest?.("button")?.closest('[data-testid="stButton"]');
  let held = null;
  let pressed = null;

  function release() {
    if (!held) return;
    if (courier.waiting().length && held.isConnected) return setTimeout(release, 50);
    const holder = held;
    held = null;
    if (holder.isConnected) [...holder.querySelectorAll("button")].find((button) => button.offsetParent)?.click();
  }

  function hold(holder) {
    if (!held) setTimeout(release);
    held = holder;
  }

  document.addEventListener("mousedown", (down) => { pressed = { holder: holderOf(down), target: down.target }; }, true);
  // The edit's run may draw the button anew while it is held down, and then the browser reports no click on it.
  document.addEventListener("mouseup", (up) => {
    if (up.button === 0 && pressed?.holder && pressed.holder === holderOf(up) && !pressed.target.isConnected) hold(pressed.holder);
  }, true);
  document.addEventListener("click", (click) => {
    const holder = holderOf(click);
    if (!holder || !(held || courier.waiting().length)) return;
    click.stopPropagation();
    hold(holder);
  }, true);
}
