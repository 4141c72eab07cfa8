// Comes before each tab's own script. Gradio supplies `element`, `props`, `watch` and `trigger`.

const find = (selector) => element.querySelector(selector);
const findAll = (selector) => [...element.querySelectorAll(selector)];

/** The server's JSON answer. Any failure throws an error whose message is for the user. */
async function ask(path, options = {}) {
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new Error('The app does not answer. It may have stopped, or the network is down.');
  }
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer !== undefined) return answer;
  const message =
    response.status === 401
      ? 'You are signed out. Reload the page to sign in.'
      : (answer?.error?.message ?? `The server answered with status ${response.status}.`);
  throw Object.assign(new Error(message), { status: response.status });
}

/** Calls `handle` with the nearest element that matches, for events from within one. */
function on(type, selector, handle) {
  element.addEventListener(type, (event) => {
    const target = event.target.closest(selector);
    if (target) handle(target, event);
  });
}

/** Takes files that are dropped anywhere while `region` is on show; else they replace the page. */
function onDrop(region, handle) {
  for (const type of ['dragover', 'drop']) {
    document.addEventListener(type, (event) => {
      if (!region.offsetParent || !event.dataTransfer.types.includes('Files')) return;
      event.preventDefault();
      if (type === 'drop') handle(event.dataTransfer);
    });
  }
}

/** Whether a key belongs to the control that has the focus, and so is no shortcut. */
const isTaken = ({ target, key }) =>
  target.matches('input:not([type=checkbox]), select, textarea') ||
  (target.matches('video') && key.startsWith('Arrow'));

/** A player that has loaded nothing yet would go on showing its poster. */
function seek(player, button) {
  if (!player) return;
  player.preload = 'auto';
  player.currentTime = Number(button.dataset.seek);
}

const filled = new WeakMap();

/** Leaves an unchanged region alone, so that a video plays on and a control keeps the focus. */
function fill(region, html) {
  if (filled.get(region) === html) return;
  filled.set(region, html);
  region.innerHTML = html;
}

function note(text) {
  const paragraph = Object.assign(document.createElement('p'), { className: 'm-note' });
  paragraph.textContent = text;
  return paragraph.outerHTML;
}

/** Shows the owner's download until it has ended, after starting one if `name` is given. */
async function followDownload(show, name) {
  if (name) await ask(`models/download?name=${encodeURIComponent(name)}`, { method: 'POST' });
  for (let seen = Boolean(name); ; seen = true) {
    const progress = await ask('models/progress');
    if (seen && progress.error) throw new Error(progress.error);
    if (!progress.running) return seen;
    show(progress.html);
    await new Promise((resume) => setTimeout(resume, 500));
  }
}
