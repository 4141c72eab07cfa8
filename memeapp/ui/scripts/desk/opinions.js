// A collection's second opinions. The panel is there only if the owner has named a model.

const opinions = find('#desk-opinions');
let opinionsTimer;
let opinionsTurn = 0;
let opinionsSeen; // the collection and its progress, as last shown

async function refreshOpinions() {
  const [asked, { id }] = [++opinionsTurn, place];
  clearTimeout(opinionsTimer);
  if (!opinions || !id) return;
  if (!opinionsSeen?.startsWith(id)) fill(find('#opinions-progress'), '');
  const state = await ask(`desk/${id}/opinions`).catch(() => null); // the status tells of faults
  if (!state || asked !== opinionsTurn) return;
  fill(find('#opinions-form'), state.form);
  fill(find('#opinions-progress'), state.progress);
  find('#opinions-form').hidden = state.running;
  const isNews = opinionsSeen?.startsWith(id) && opinionsSeen !== id + state.progress;
  opinionsSeen = id + state.progress;
  if (isNews && !state.running && ['queue', 'charts'].includes(place.part)) refreshView();
  if (isNews && !state.running) refreshSoon();
  if (state.running && opinions.offsetParent) opinionsTimer = setTimeout(refreshStatus, 1000);
}

async function changeOpinions(path, body) {
  complain(null);
  await post(`desk/${place.id}/${path}`, body).catch(complain);
  await refreshOpinions();
}

on('submit', '#opinions-form form', (form, event) => {
  event.preventDefault();
  const { percent, minutes } = form.elements;
  changeOpinions('opinions', { percent: percent.value, minutes: minutes.value || null });
});
on('click', '#opinions-stop', () => changeOpinions('opinions/stop', {}));
