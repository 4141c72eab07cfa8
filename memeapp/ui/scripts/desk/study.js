// The Shares and Validation pages. The server draws them, from what `place.study` holds.

const askStudy = ({ part, filters, study }) => ['study', { part, filters, study }];
const studyViews = { shares: askStudy, validation: askStudy, coding: askStudy };
const CODING_KEYS = { arrowleft: 'back', arrowright: 'next', escape: 'close' };
let isCoding = false; // until the next meme is on show, so that no key answers for an unseen one

async function chooseStudy(changes) {
  remember({ study: { ...place.study, ...changes } });
  await refreshView();
}

async function codeAt(at) {
  await chooseStudy({ place: at });
  find('#study-coding')?.focus({ preventScroll: true });
}

async function answerQuestion(button) {
  if (isCoding || viewing) return;
  const [sheet, groups] = [find('#study-coding'), findAll('[data-question]')];
  const group = button.closest('[data-question]');
  const pressed = (each) => each.querySelector('[aria-pressed=true]')?.dataset.coded;
  for (const other of group.querySelectorAll('button')) other.ariaPressed = String(other === button);
  const next = groups[groups.indexOf(group) + 1] ?? groups.find((each) => !pressed(each));
  for (const each of groups) each.ariaCurrent = String(each === (next ?? group));
  if (!groups.every(pressed)) return;
  const answers = Object.fromEntries(groups.map((each) => [each.dataset.question, pressed(each)]));
  const coding = { coder: place.study.coder, meme: Number(sheet.dataset.meme), answers };
  isCoding = true;
  try {
    await post(`desk/${place.id}/coded`, coding);
    complain(null);
    if (!next && place.part === 'coding') await codeAt(null);
  } catch (error) {
    throw new Error(`Your answer was not saved. ${error.message}`);
  } finally {
    isCoding = false;
  }
}

const codingPlace = () => Number(find('#study-coding').dataset.place);
const studyActions = {
  back: () => codeAt(codingPlace() - 1),
  next: () => codeAt(codingPlace() + 1),
  close: () => go({ part: 'validation' }),
  import: () => find('#study-sheets').click(),
  async forget({ coder }) {
    if (!confirm(`Remove every answer of ${coder}? This cannot be undone.`)) return;
    await post(`desk/${place.id}/forget-coder`, { name: coder });
    await refreshView();
  },
  async table() {
    const { id, part, filters, study } = place;
    const { csv } = await post(`desk/${id}/study`, { part, filters, study, as_csv: true });
    const href = URL.createObjectURL(new Blob([csv], { type: 'text/csv' }));
    Object.assign(document.createElement('a'), { href, download: 'shares.csv' }).click();
  },
};

attempt('click', '[data-study-do]', ({ dataset }) => studyActions[dataset.studyDo](dataset));
attempt('click', '[data-coded]', answerQuestion);
attempt('change', '[data-study]', async ({ dataset, value }) => {
  await chooseStudy({ [dataset.study]: value });
  find(`[data-study=${dataset.study}]`)?.focus();
});
attempt('submit', '#study-draw', async (form, event) => {
  event.preventDefault();
  const given = new FormData(form);
  const [size, seed] = [given.get('size'), given.get('seed') || null];
  await post(`desk/${place.id}/draw`, { size, seed, verdicts: given.getAll('verdicts') });
  complain(null);
  await refreshView();
});
on('submit', '#study-begin', (form, event) => {
  event.preventDefault();
  go({ part: 'coding', study: { ...place.study, coder: form.elements.coder.value, place: null } });
});
attempt('change', '#study-sheets', async (input) => {
  const [files, told] = [[...input.files], []];
  input.value = '';
  for (const file of files) {
    const address = `desk/${place.id}/sheet?name=${encodeURIComponent(file.name)}`;
    told.push(...(await ask(address, { method: 'PUT', body: file }).catch((e) => [e.message])));
  }
  await refreshView();
  complain(new Error(told.join(' ')));
});
document.addEventListener('keydown', (event) => {
  const sheet = find('#study-coding');
  if (!sheet?.offsetParent || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isTaken(event)) return;
  const key = event.key === '/' ? '?' : event.key.toLowerCase();
  const answers = [...sheet.querySelectorAll('[aria-current=true] [data-coded]')];
  const button =
    answers.find((each) => each.dataset.key === key) ??
    sheet.querySelector(`[data-study-do=${CODING_KEYS[key]}]`);
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) button.click();
});
