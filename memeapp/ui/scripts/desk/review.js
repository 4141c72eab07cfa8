// Review by keyboard. The next memes are fetched ahead, so a key shows one at once, and the
// decisions are saved behind it, strictly in order. One that fails brings its meme back.

const AHEAD = 2;
const RENEWAL = 30_000; // milliseconds; the server lets a claim go after two minutes
const KEYS = {
  ...{ k: 'keep', r: 'remove', e: 'escalate', b: 'block', u: 'undo', n: 'note' },
  ...{ g: 'reposts', l: 'labels', arrowleft: 'back', arrowright: 'next', escape: 'close' },
};
const DONE = { keep: 'Kept', remove: 'Removed', escalate: 'Escalated', block: 'Blocked' };
const seat = newKey();
const panel = find('#desk-review');
const label = labelsForm(find('#desk-labels'));

let review = null;
let saving = Promise.resolve();
let unsaved = 0;

function inTurn(work) {
  const done = saving.then(work);
  saving = done.catch(() => {});
  return done;
}

const say = (text) => (find('#desk-said').textContent = text);
const heldBy = (mine) => [mine.current, ...mine.ahead].filter(Boolean).map((sheet) => sheet.id);

function beginReview(id, filters, meme) {
  endReview();
  // `trail` has the memes that were shown, and `at` the place in it. `steps` can be undone.
  const lists = { trail: [], ahead: [], steps: [], decided: new Set() };
  review = { id, filters, after: meme, at: -1, current: null, ...lists };
  panel.hidden = false;
  say('');
  meme ? revisit(review, meme) : advance(review);
  panel.focus({ preventScroll: true });
  panel.scrollIntoView({ block: 'start' });
}

function endReview() {
  const ended = review;
  review = null;
  panel.hidden = true;
  fill(find('#desk-sheet'), ''); // or its video would play on
  if (ended) inTurn(() => post(`desk/${ended.id}/hold`, { seat })).catch(() => {});
}

function present(mine, sheet, instead = '') {
  mine.current = sheet;
  if (mine !== review) return;
  fill(find('#desk-sheet'), ''); // or an equal sheet would keep its box as the user left it
  show(find('#desk-sheet'), sheet?.html ?? `<p class="m-empty">${instead}</p>`);
  find('#desk-note').value = '';
  if (find('#desk-reposts')) {
    find('#desk-reposts').checked = mine.filters.fold && !mine.filters.original;
  }
  label(sheet && { collection: mine.id, meme: sheet.id }, `${mine.id} ${sheet?.id}`);
  if (!panel.contains(document.activeElement)) panel.focus({ preventScroll: true });
  if (find('#desk-sheet').getBoundingClientRect().top < 0) panel.scrollIntoView({ block: 'start' });
  if (sheet) remember({ meme: sheet.id });
}

/** Shows a meme as it stands now, once all that was decided before is saved. */
function revisit(mine, meme) {
  if (!mine.trail.includes(meme)) mine.trail.push(meme);
  mine.at = mine.trail.lastIndexOf(meme);
  present(mine, null, 'Opening…');
  return inTurn(async () => {
    const held = heldBy(mine);
    const sheet = await post(`desk/${mine.id}/open`, { seat, meme, held });
    if (mine.trail[mine.at] === meme && !mine.current) present(mine, sheet);
    await fetchAhead(mine);
  }).catch(complain);
}

function advance(mine) {
  if (mine.at + 1 < mine.trail.length) return revisit(mine, mine.trail[mine.at + 1]);
  mine.at = mine.trail.length;
  const takeNext = (instead) => {
    if (mine.at < mine.trail.length) return;
    const sheet = mine.ahead.shift();
    if (sheet) mine.trail.push(sheet.id);
    present(mine, sheet, instead);
  };
  takeNext('Looking for the next meme…');
  return inTurn(async () => {
    await fetchAhead(mine);
    takeNext('Nothing is left in this queue, except what you passed or others have open.');
  }).catch(complain);
}

async function fetchAhead(mine) {
  const count = AHEAD + !mine.current - mine.ahead.length;
  if (mine !== review || count < 1) return;
  const { filters, after } = mine;
  const isFresh = ['', 'undecided'].includes(filters.decision);
  const passed = mine.trail.filter((meme) => !(isFresh && mine.decided.has(meme)));
  const asking = { seat, filters, after, count, passed, held: heldBy(mine) };
  for (const sheet of await post(`desk/${mine.id}/next`, asking)) {
    new Image().src = `desk/${mine.id}/memes/${sheet.id}/picture?size=1000`;
    mine.ahead.push(sheet);
  }
}

function decide(mine, decision) {
  const sheet = mine.current;
  if (!sheet || (decision === 'block' && !find('[data-blocks]'))) return;
  const [note, reposts] = [find('#desk-note').value, Boolean(find('#desk-reposts')?.checked)];
  const deciding = { meme: sheet.id, seen: sheet.step, decision, note, reposts };
  unsaved += 1;
  complain(null);
  say('Saving…');
  inTurn(async () => {
    try {
      const { step, covered } = await post(`desk/${mine.id}/decide`, deciding);
      mine.steps.push(step);
      mine.decided.add(sheet.id);
      if (covered && !mine.filters.fold) mine.ahead = []; // some may be its reposts
      const others = covered ? `, with ${covered} more` : '';
      if (unsaved === 1) say(`${DONE[decision]} ${sheet.name ?? 'a text'}${others}.`);
      refreshSoon();
    } catch (error) {
      say('');
      complain(new Error(`Your decision on ${sheet.name} was not saved. ${error.message}`));
      const restore = () => mine.current?.id === sheet.id && (find('#desk-note').value = note);
      revisit(mine, sheet.id).then(() => {
        if (!mine.current && mine.trail[mine.at] === sheet.id) present(mine, sheet);
        restore();
      });
    } finally {
      unsaved -= 1;
    }
  });
  advance(mine);
}

function undo(mine) {
  present(mine, null, 'Undoing…');
  inTurn(async () => {
    const step = mine.steps.at(-1);
    const stay = () => (mine.at < mine.trail.length ? revisit(mine, mine.trail[mine.at]) : advance(mine));
    try {
      const undone = step && (await post(`desk/${mine.id}/undo`, { step }));
      say(step ? 'Undone.' : 'There is nothing to undo.');
      mine.steps.pop();
      mine.decided.delete(undone?.meme);
      undone ? revisit(mine, undone.meme) : stay();
      refreshSoon();
    } catch (error) {
      if (error.status === 400) mine.steps.pop();
      complain(error);
      stay();
    }
  });
}

function press(name) {
  if (name in DONE) return decide(review, name);
  const actions = {
    next: () => advance(review),
    back: () => review.at > 0 && revisit(review, review.trail[review.at - 1]),
    undo: () => undo(review),
    note: () => find('#desk-note').focus(),
    reposts: () => find('#desk-reposts')?.click(),
    labels: () => (find('#desk-labels').open ^= true),
    close: () => go({ reviewing: false, meme: null }),
  };
  actions[name]();
}

on('click', '[data-key-for]', (button) => {
  panel.focus({ preventScroll: true });
  press(button.dataset.keyFor);
});
on('click', '#desk-sheet [data-seek]', (button) => seek(find('#desk-sheet video'), button));
on('click', '[data-to-screen]', ({ dataset }) => {
  trigger('click', { collection: review.id, meme: dataset.toScreen });
});
document.addEventListener('keydown', (event) => {
  if (!review || !panel.offsetParent || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isTaken(event)) {
    const leaves = event.key === 'Escape' || (event.key === 'Enter' && event.target.id === 'desk-note');
    if (leaves) panel.focus({ preventScroll: true });
    return;
  }
  const name = KEYS[event.key.toLowerCase()];
  if (!name) return;
  event.preventDefault();
  if (!event.repeat) press(name); // a key that is held down must not decide on unseen memes
});
setInterval(() => {
  const mine = review;
  if (!mine) return;
  inTurn(async () => {
    const taken = await post(`desk/${mine.id}/hold`, { seat, held: heldBy(mine) });
    mine.ahead = mine.ahead.filter((sheet) => !taken.includes(sheet.id));
  }).catch(() => {});
}, RENEWAL);
addEventListener('beforeunload', (event) => (unsaved || starting) && event.preventDefault());
addEventListener('pagehide', () => {
  if (review) post(`desk/${review.id}/hold`, { seat }, { keepalive: true }).catch(() => {});
});
