// The form that adds files to a collection. All that it was given goes into one job.

const UPLOADS_AT_ONCE = 4;
let chosen = []; // {file, name}
let job = newKey(); // the same until it has started, so that a second click repeats nothing
let fresh = newKey(); // the collection that the form would make
let starting = false;
let listing = Promise.resolve(); // of dropped folders

function newKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, '0')).join('');
}

function choose(more) {
  chosen = chosen.concat(more);
  const names = chosen.slice(0, 5).map((each) => each.name);
  const rest = chosen.length > 5 ? ` and ${(chosen.length - 5).toLocaleString()} more` : '';
  find('#desk-chosen').textContent = names.join(', ') + rest;
  find('[data-do=forget]').hidden = !chosen.length;
}

function forgetFiles() {
  [chosen, job] = [[], newKey()];
  choose([]);
}

async function filesIn(entry) {
  const name = entry.fullPath.replace(/^\//, '');
  if (entry.isFile) return [{ file: await new Promise((...both) => entry.file(...both)), name }];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await new Promise((...both) => reader.readEntries(...both))).length; ) {
    found.push(...(await Promise.all(some.map(filesIn))));
  }
  return found.flat();
}

async function uploadAll(id) {
  const waiting = chosen.filter((each) => each.sentTo !== id + job);
  const total = waiting.length;
  const work = async () => {
    for (let each; (each = waiting.shift()); ) {
      find('#desk-chosen').textContent =
        `Uploading ${total - waiting.length} of ${total}. Keep the page open until the run starts.`;
      const address = `desk/${id}/files?job=${job}&name=${encodeURIComponent(each.name)}`;
      await ask(address, { method: 'PUT', body: each.file }).catch((error) => {
        waiting.length = 0;
        throw new Error(`${each.name}: ${error.message}`);
      });
      each.sentTo = id + job;
    }
  };
  const ends = await Promise.allSettled(Array.from({ length: UPLOADS_AT_ONCE }, work));
  choose([]);
  const failed = ends.find((end) => end.reason);
  if (failed) throw failed.reason;
  if (chosen.some((each) => each.sentTo !== id + job)) await uploadAll(id); // dropped meanwhile
}

/** Starts the job, in a new collection if there is no `id`. Returns the collection's. */
async function startJob(id) {
  await listing;
  let path = find('#desk-path').value.trim();
  if (!path && !chosen.length) throw new Error('Add pictures, videos, ZIP archives, result files or a table of posts.');
  if (!id) {
    const first = (path || chosen[0].name.split('/')[0]).split(/[\\/]/).filter(Boolean).pop();
    const name = find('#desk-name').value.trim() || (first ?? '').slice(0, 120).trim() || 'Memes';
    const made = await post(`desk/${fresh}/new`, { name, path });
    id = made.id;
    if (made.linked) path = '';
  }
  await uploadAll(id);
  const starts = { job, path, settings: props.value, dates: find('#desk-dates').value };
  if (path || chosen.length) await post(`desk/${id}/start`, starts);
  fresh = newKey();
  forgetFiles();
  find('#desk-path').value = find('#desk-name').value = '';
  return id;
}

on('change', '#desk-add input[type=file]', (input) => {
  choose([...input.files].map((file) => ({ file, name: file.name })));
  input.value = '';
});
onDrop(find('.m-desk'), (dropped) => {
  const items = [...dropped.items].filter((item) => item.kind === 'file');
  find('#desk-add').open = true;
  find('#desk-add').scrollIntoView({ block: 'nearest' });
  const lists = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : [{ file, name: file.name }];
  });
  listing = Promise.all([listing, ...lists])
    .then(([, ...found]) => choose(found.flat()))
    .catch((error) => complain(new Error(`A dropped folder cannot be read: ${error.message}`)));
});
