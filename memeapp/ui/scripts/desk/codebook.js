// The Themes and Codebook pages. The open label, like the page, lies in the desk's `place`.

let lesson = { key: null }; // what was skipped and can be undone, while one label is taught
let answering = false; // until the next meme is shown, so that no key labels an unseen one
let sweeping = null; // the latest words on an apply or a rescore

function lessonAt({ id, code }) {
  const key = `${id} ${code}`;
  if (lesson.key !== key) lesson = { key, passed: [], steps: [] };
  return lesson;
}

/** The route and the request that draw each of these pages. */
const codebookViews = {
  themes: () => ['themes', {}],
  codebook: ({ code, category, page, teaching }) =>
    code && teaching
      ? ['codebook/teach', { code, passed: lessonAt(place).passed, shown: taught() }]
      : ['codebook', { code, category, page }],
};

const taught = () => Number(find('[data-teaching]')?.dataset.teaching) || null;

/** Keeps a form or a button from being used again until its work is done. */
async function whileBusy(control, work) {
  const buttons = control.matches('button') ? [control] : [...control.querySelectorAll('button')];
  complain(null);
  for (const button of buttons) button.disabled = true;
  try {
    return await work();
  } finally {
    for (const button of buttons) button.disabled = false;
  }
}

function onForm(selector, handle) {
  attempt('submit', selector, (form, event) => {
    event.preventDefault();
    return whileBusy(form, () => handle(Object.fromEntries(new FormData(form)), form));
  });
}

function tell(words) {
  const line = find('[data-progress]');
  if (line) line.textContent = words;
}

async function sweep(route, name, verb) {
  if (sweeping) throw new Error(`Wait for the work in hand. ${sweeping}`);
  const { id } = place;
  let [done, step] = [0, { after: 0 }];
  try {
    tell((sweeping = 'Starting…'));
    while (step.after !== null) {
      step = await post(`desk/${id}/codebook/${route}`, { name, after: step.after });
      done += step.done;
      sweeping = `${verb} ${done.toLocaleString()} of ${step.total.toLocaleString()}`;
      if (id === place.id) tell(`${sweeping}. Keep this page open…`);
    }
    if (id !== place.id) return;
    await refreshStatus();
    await refreshView();
    tell(`${sweeping}.${done < step.total ? ` Left as they were: ${step.left}.` : ''}`);
  } finally {
    sweeping = null;
  }
}

async function takeTurn(turn, remembered) {
  if (answering) return;
  const [{ id, code }, mine] = [place, lessonAt(place)];
  answering = true;
  complain(null);
  try {
    const { html } = await post(`desk/${id}/codebook/teach`, { code, passed: mine.passed, ...turn });
    remembered(mine);
    if (mine !== lessonAt(place) || !place.teaching || place.part !== 'codebook') return;
    viewTurn += 1;
    viewing = false;
    find('#desk-view').ariaBusy = 'false';
    show(find('#desk-view'), html);
    find('[data-teaching]').ariaBusy = 'true';
    await find('[data-teaching] img')?.decode().catch(() => {});
  } finally {
    answering = false;
    find('[data-teaching]')?.setAttribute('aria-busy', 'false');
  }
}

const teachingActions = {
  start: () => {
    go({ teaching: true });
    find('#desk-browse').scrollIntoView({ block: 'start' });
  },
  stop: () => go({ teaching: false, page: 0 }),
  skip: () => {
    const passed = [...lessonAt(place).passed, taught()];
    return takeTurn({ passed }, (mine) => (mine.passed = passed));
  },
  undo: () => {
    const meme = lessonAt(place).steps.at(-1);
    if (!meme) throw new Error('There is nothing to undo.');
    return takeTurn({ meme, answer: null, shown: meme }, (mine) => mine.steps.pop());
  },
};

attempt('click', '[data-teach]', ({ dataset }) => teachingActions[dataset.teach]());
attempt('click', '[data-answer]', ({ dataset: { answer } }) => {
  const meme = taught();
  return takeTurn({ meme, answer }, (mine) => mine.steps.push(meme));
});
document.addEventListener('keydown', (event) => {
  const panel = find('[data-teaching]');
  if (!panel?.offsetParent || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (isTaken(event)) return;
  const letter = event.key === 'Escape' ? 'esc' : event.key.toLowerCase();
  [...panel.querySelectorAll('[data-letter]')].find((key) => key.dataset.letter === letter)?.click();
});

on('click', '[data-code]', ({ dataset }) => {
  go({ code: dataset.code || null, category: null, teaching: false, page: 0 });
});
on('click', '[data-category]', ({ dataset }) => go({ category: dataset.category, page: 0 }));
onForm('[data-define]', async (fields, form) => {
  const replaces = 'replaces' in form.dataset;
  const { code } = await post(`desk/${place.id}/codebook/define`, { ...fields, replaces });
  go({ code, category: null, teaching: false, page: 0 });
});
attempt('click', '[data-remove-code]', (button) =>
  whileBusy(button, async () => {
    await post(`desk/${place.id}/codebook/remove`, { name: place.code });
    go({ code: null, page: 0 });
  }),
);
attempt('click', '[data-apply]', (button) =>
  whileBusy(button, () => sweep('apply', place.code, 'Applied to')),
);
onForm('[data-rescore]', ({ name }) => sweep('rescore', name, 'Rescored'));
onForm('[data-bundle]', async ({ name }) => {
  await post(`desk/${place.id}/codebook/bundle`, { name });
  await refreshView();
  tell(`Made "${name}". Reload the page to choose it as the method under One meme.`);
});
onForm('[data-themes]', async ({ count }) => {
  await post(`desk/${place.id}/themes`, { find: true, count: count ? Number(count) : null });
  await refreshView();
});
attempt('click', '[data-pull]', async (button, event) => {
  event.preventDefault();
  const box = button.closest('[data-lack]');
  const offer = box.innerHTML;
  try {
    await followDownload((html) => fill(box, html), button.dataset.pull);
  } catch (error) {
    fill(box, offer);
    throw error;
  }
  box.remove(); // and what was typed beside it stays
  if (place.part === 'queue') await refreshView();
});
addEventListener('beforeunload', (event) => sweeping && event.preventDefault());
