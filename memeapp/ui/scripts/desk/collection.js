// The Collection tab. Its state lies in the browser's history, so Back and reloading keep it.

const FILTERS = {
  ...{ words: '', shows: '', only: '', decision: 'undecided', sort: 'risk', least: 0 },
  ...{ ascending: false, fold: true, like: null, original: null, template: null, theme: null },
};
const START = {
  ...{ id: null, part: 'queue', page: 0, filters: FILTERS, unfocused: null, study: {} },
  ...{ reviewing: false, meme: null, code: null, category: null, teaching: false },
};
const [BUSY_POLL, IDLE_POLL, TYPING_PAUSE] = [1000, 10_000, 200]; // milliseconds
const root = find('.m-desk');

let place = START;
let counted; // the counts that the view was drawn for
let awaited; // the collection whose run this page started or watched
let [statusTurn, viewTurn] = [0, 0];
let statusTimer, viewTimer, viewing;

function complain(error) {
  fill(find('#desk-message'), error ? note(error.message) : '');
  if (error) find('#desk-message').scrollIntoView({ block: 'nearest' });
}

/** Keeps something in the current entry of the history, without acting on it. */
function remember(changes) {
  place = { ...place, ...changes };
  history.replaceState({ ...history.state, desk: place }, '');
}

function go(changes) {
  const next = { ...place, ...changes };
  history.pushState({ ...history.state, desk: next }, '');
  complain(null);
  arrive(next);
}

function arrive(next) {
  const before = place;
  place = next;
  if (next.id !== before.id) {
    for (const id of ['title', 'run', 'counts', 'view']) fill(find(`#desk-${id}`), '');
    find('#desk-add').open = !next.id;
  }
  root.classList.toggle('m-open', Boolean(next.id));
  find('#desk-browse').hidden = next.reviewing;
  next.reviewing ? beginReview(next.id, next.filters, next.meme) : endReview();
  showControls();
  refreshStatus();
  refreshView();
}

function showControls() {
  for (const control of findAll('[data-filter]')) {
    const value = place.filters[control.dataset.filter];
    if (control.type === 'checkbox') control.checked = value;
    else if (control.value !== String(value)) control.value = value;
  }
  for (const name of ['sort', 'ascending']) {
    find(`[data-filter=${name}]`).disabled = Boolean(place.filters.like || place.filters.shows);
  }
  for (const button of findAll('.m-tab')) {
    button.ariaCurrent = String(button.dataset.part === place.part);
  }
  for (const each of findAll('[data-on]')) {
    each.hidden = !each.dataset.on.split(' ').includes(place.part);
  }
  const isChanged = (name) => place.filters[name] !== FILTERS[name];
  find('#desk-more').open ||= place.part === 'shares' || ['least', 'fold', 'ascending'].some(isChanged);
  showWhere();
}

function offer(choices) {
  for (const [name, titles] of Object.entries(choices)) {
    const options = Object.entries(titles).map(([value, title]) => new Option(title, value));
    const menu = find(`[data-filter=${name}]`);
    fill(menu, options.map((option) => option.outerHTML).join(''));
    menu.value = place.filters[name];
  }
}

function refreshSoon() {
  clearTimeout(statusTimer);
  statusTimer = setTimeout(refreshStatus, 250);
}

async function refreshStatus() {
  const [asked, { id }] = [++statusTurn, place];
  clearTimeout(statusTimer);
  if (!root.offsetParent) return; // nobody is looking, and a visitor's collection may expire
  let pause = IDLE_POLL;
  try {
    const status = await ask(id ? `desk/${id}/state` : 'desk');
    if (asked !== statusTurn) return;
    if (root.dataset.offline) complain(null);
    delete root.dataset.offline;
    find('#desk-local').hidden = !status.local;
    for (const [region, html] of Object.entries(status.regions)) fill(find(`#${region}`), html);
    if (status.running) [pause, awaited] = [BUSY_POLL, id];
    else if (id && id === awaited && !place.reviewing) tellOutcome();
    if (id) noticeCounts(status), refreshOpinions();
  } catch (error) {
    if (asked !== statusTurn) return;
    if (id && [404, 410].includes(error.status)) {
      remember({ ...START, id });
      arrive(START);
      remember({});
    } else root.dataset.offline = 'true';
    complain(error);
  }
  if (asked === statusTurn) statusTimer = setTimeout(refreshStatus, pause);
}

/** Its remarks name the files that could not be used. Later they are a click away. */
function tellOutcome() {
  awaited = null;
  find('#desk-run details')?.toggleAttribute('open', true);
}

function noticeCounts({ counts, choices, running, regions }) {
  offer(choices);
  const now = place.id + JSON.stringify([counts, running || regions['desk-run']]);
  if (counted?.startsWith(place.id) && counted !== now && !viewing && place.part !== 'coding') refreshView();
  if (!viewing || !counted?.startsWith(place.id)) counted = now;
}

async function refreshView() {
  const [asked, { id, part, filters, page }] = [++viewTurn, place];
  const region = find('#desk-view');
  viewing = false;
  if (!id || place.reviewing) return;
  viewing = region.ariaBusy = 'true';
  await saving;
  const asking = codebookViews[part] ?? studyViews[part];
  const [route, body] = asking?.(place) ?? ['view', { part, filters, page }];
  const view = await post(`desk/${id}/${route}`, body).catch((error) => ({
    html: note(error.message),
  }));
  if (asked !== viewTurn) return;
  show(region, view.html);
  viewing = false;
  region.ariaBusy = 'false';
}

async function change(what, name) {
  const { id } = place;
  await post(`desk/${id}/change`, { do: what, name });
  if (id !== place.id) return;
  what === 'delete' ? go(START) : await refreshStatus();
}

async function start() {
  if (starting) return;
  starting = find('[data-do=start]').disabled = true;
  try {
    const id = (awaited = await startJob(place.id));
    find('#desk-add').open = false;
    id === place.id ? await refreshStatus() : go({ ...START, id });
  } finally {
    starting = find('[data-do=start]').disabled = false;
  }
}

async function download(button) {
  button.disabled = true;
  try {
    const made = await post(`desk/${place.id}/download`, { file: button.dataset.file });
    Object.assign(document.createElement('a'), { href: made.address, download: '' }).click();
    complain(made.remarks.length ? new Error(made.remarks.join(' ')) : null);
  } finally {
    button.disabled = find('#desk-downloads').open = false;
  }
}

const toggle = (selector) => () => {
  find(selector).hidden = !find(selector).hidden;
  find(`${selector} input`)?.select();
};
const actions = {
  start,
  choose: () => find('#desk-add input[type=file]').click(),
  forget: forgetFiles,
  shelf: () => go(START),
  review: () => go({ reviewing: true, meme: null }),
  unfocus: () => go({ filters: place.unfocused ?? FILTERS, unfocused: null, page: 0 }),
  'ask-rename': toggle('#desk-rename'),
  'ask-delete': toggle('#desk-delete'),
};

/** Like `on`, for what may fail. */
function attempt(type, selector, handle) {
  on(type, selector, async (...given) => {
    try {
      await handle(...given);
    } catch (error) {
      complain(error);
    }
  });
}

attempt('click', '[data-do]', ({ dataset }) => {
  complain(null);
  return (actions[dataset.do] ?? change)(dataset.do);
});
attempt('keydown', '#desk-path, #desk-name', (_, { key }) => key === 'Enter' && start());
attempt('submit', '#desk-rename', (form, event) => {
  event.preventDefault();
  form.hidden = true;
  return change('rename', form.querySelector('input').value);
});
attempt('click', '[data-file]', download);
attempt('click', '[data-unlabel]', async ({ dataset }) => {
  await post(`desk/${place.id}/unlabel`, { correction: dataset.unlabel, label: dataset.name });
  await refreshView();
});
on('click', '[data-collection]', ({ dataset }) => go({ ...START, id: dataset.collection }));
on('click', '[data-part]', ({ dataset }) => go({ part: dataset.part, page: 0, teaching: false }));
on('click', '[data-open]', ({ dataset }) => go({ reviewing: true, meme: Number(dataset.open) }));
on('click', '[data-page]', ({ dataset }) => {
  go({ page: Number(dataset.page) });
  find('#desk-browse').scrollIntoView({ block: 'start' });
});
// A group is shown whole: the filters are put aside until the user comes back from it.
on('click', '[data-focus]', ({ dataset: { focus, key } }) => {
  const filters = { ...FILTERS, decision: '', fold: focus === 'like', [focus]: Number(key) };
  const unfocused = place.unfocused ?? place.filters;
  go({ part: 'queue', page: 0, reviewing: false, meme: null, filters, unfocused });
});
on('input', '[data-filter]', (control) => {
  const { type, checked, value } = control;
  const least = Math.min(1, Math.max(0, Number(value) || 0));
  const given = type === 'checkbox' ? checked : type === 'number' ? least : value;
  place = { ...place, page: 0, filters: { ...place.filters, [control.dataset.filter]: given } };
  if (type === 'search') showControls();
  clearTimeout(viewTimer);
  viewTimer = setTimeout(() => (remember({}), refreshView()), type === 'search' ? TYPING_PAUSE : 0);
});
// A picture that is not at hand gives way to the reason.
element.addEventListener(
  'error',
  async ({ target }) => {
    if (target.tagName !== 'IMG') return;
    const missing = Object.assign(document.createElement('span'), { className: 'm-missing' });
    target.replaceWith(missing);
    missing.textContent = await ask(target.src).catch((error) => error.message);
  },
  true,
);

const saved = () => ({ ...START, ...history.state?.desk });
addEventListener('popstate', () => {
  if (JSON.stringify(saved()) !== JSON.stringify(place)) arrive(saved());
});

let shown = false;
new ResizeObserver(() => {
  if (shown === Boolean(root.offsetParent)) return;
  shown = !shown;
  history.replaceState({ ...history.state, deskShown: shown }, '');
  if (shown) refreshStatus(), refreshView();
}).observe(root);
arrive(saved());
